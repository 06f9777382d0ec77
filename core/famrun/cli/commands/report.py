"""`famrun report`."""

from collections import Counter
from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.episodes import print_list
from famrun.cli.summaries import print_summaries, summaries_json
from famrun.cli.terminal import emit_json, say
from famrun.common.files import write_atomically
from famrun.common.workers import usable_cores
from famrun.reports.gathering import gather
from famrun.reports.report import report_html


@click.command("report")
@options.stored_paths
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The HTML page to write.",
)
@options.jobs
@options.force
@options.budget
@options.verbose
@options.as_json
def command(
    paths: tuple[Path, ...],
    out: Path,
    jobs: int | None,
    force: bool,
    budget: int,
    verbose: bool,
    as_json: bool,
) -> None:
    """Replay records, and write one page that compares their subjects.

    A PATH is a record, an Inspect log, or a folder of either. The page needs no network.

    \b
    Example:
      famrun report runs logs --out report.html
    """
    catalog = options.catalog_with_warnings()
    report = gather(paths, catalog, budget=budget, jobs=jobs or usable_cores())
    summaries = report.tally.summaries()
    write_atomically(out, report_html(report, summaries, catalog), force=force)
    if as_json:
        failed = [{"path": path, "reason": fault.reason} for path, fault in report.faults]
        emit_json({"ok": not failed, "failed": failed, **summaries_json(summaries)})
    else:
        print_summaries(summaries)
        causes = [f"{count:,} unscored: {cause}" for cause, count in report.unscored.items()]
        aborted = Counter(row["aborted"] for row in report.rows if row["aborted"])
        causes += [f"{count:,} aborted: {cause}" for cause, count in aborted.most_common()]
        print_list(causes, verbose=verbose)
        print_list([f"{path} fails replay: {fault}" for path, fault in report.faults], verbose=True)
        say("", f"Wrote {out}")
    click.get_current_context().exit(1 if report.faults else 0)
