"""`famrun replay`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import attrs
import click

from famrun.cli import options
from famrun.cli.terminal import paragraph, say, warn, write_all
from famrun.common.errors import FamrunError, brief
from famrun.common.strict_json import JSONObject
from famrun.common.text import json_list
from famrun.reports.documents import criteria_json, verdict_json
from famrun.scoring.scorer import Scorer
from famrun.scoring.stored import BAD_INPUT, Replayed, replay
from famrun.spec.loaded import Catalog
from famrun.spec.result import Fault, Reason
from famrun.spec.scoring import Criteria


@click.command("replay")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--head", metavar="HASH", help="The last link that the record must have.")
@click.option("-v", "--verbose", is_flag=True, help="Also list each record that passes.")
@options.as_json
def command(paths: tuple[Path, ...], head: str | None, verbose: bool, as_json: bool) -> None:
    """Check that records are faithful, by recomputing them.

    A PATH is a record or a folder of them. This judges the record, not the subject: a faithful
    record of bad play passes.

    \b
    Example:
      famrun replay runs
    """
    if head is not None:
        head = head.strip().lower()
        if not re.fullmatch("[0-9a-f]{64}", head):
            raise FamrunError(f"--head {brief(head)} is not a hash. Give all 64 hex digits.")
    catalog = options.catalog_with_warnings()
    reasons: Counter[Reason | None] = Counter()
    verifiers: dict[str, None] = {}
    summary: dict[str, object] = {"ok": True, "broken": list(map(attrs.asdict, catalog.broken))}

    def entries() -> Iterator[JSONObject]:
        for found in replay(paths, head=head, catalog=catalog):
            entry = _entry(catalog, found)
            reasons[entry["reason"]] += 1
            verifiers.update(dict.fromkeys(found.verdict.verifiers))
            summary["ok"] = summary["ok"] and entry["ok"]
            if entry["reason"] in BAD_INPUT:
                warn(f"Error: {found.path}: {entry['detail']}")
            yield entry

    if as_json:
        write_all(json_list("records", entries(), summary))
    else:
        one_file = len(paths) == 1 and not paths[0].is_dir()
        for entry in entries():
            _print_entry(entry, verbose or one_file)
        names = ", ".join(verifiers) or "none"
        paragraph(f"{reasons[None]} of {reasons.total()} records replay (verifiers: {names}).")
        for broken in catalog.broken:
            say(f"Left out: the broken plugin {broken.plugin}.")
    status = 2 if any(map(reasons.get, BAD_INPUT)) else 0 if summary["ok"] else 1
    click.get_current_context().exit(status)


def _entry(catalog: Catalog, found: Replayed) -> JSONObject:
    verdict = found.verdict
    entry = {"path": found.path, "ok": verdict.ok, **verdict_json(verdict)}
    if verdict.record:
        family = catalog.family(verdict.record.header["family"])
        if isinstance(family.scoring, Criteria):
            entry |= criteria_json(Scorer(family).score(verdict.record, verdict))
    return entry


def _print_entry(entry: JSONObject, even_if_ok: bool) -> None:
    failed = [name for name, status in entry.get("criteria", {}).items() if status == "fail"]
    if not entry["ok"]:
        say(f"FAIL  {entry['path']}")
        paragraph(str(Fault(**{key: entry[key] for key in attrs.fields_dict(Fault)})), "      ")
    elif even_if_ok or failed:
        say(f"ok    {entry['path']}")
        if even_if_ok:
            say(f"      head {entry['head']}")
        if failed:
            paragraph(f"a faithful record; its subject fails {', '.join(failed)}", "      ")
