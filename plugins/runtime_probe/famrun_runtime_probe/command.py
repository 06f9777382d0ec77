"""`famrun probe`."""

import json
import sys
import threading
from pathlib import Path
from typing import Any, get_args

import click

from famrun import FamrunError, printable
from famrun_runtime_probe import adapters
from famrun_runtime_probe.probing import GRACE, JOBS, TIMEOUT, Probe, is_ok
from famrun_runtime_probe.runtime import Promise
from famrun_runtime_probe.scenarios import SCENARIOS
from famrun_runtime_probe.table import markdown_of, text_of, wrapped
from famrun_runtime_probe.trial import Trial


@click.command(context_settings={"show_default": True})
@click.argument("runtimes", nargs=-1, metavar="[RUNTIME]...")
@click.option("--command", "commands", multiple=True, help="An adapter in any language.")
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    type=click.Choice(list(SCENARIOS)),
    metavar="NAME",
    help=f"Only this one of {', '.join(SCENARIOS)}. May repeat.",
)
@click.option("--repeat", type=click.IntRange(1, 1000), default=1, metavar="N", help="Run N times.")
@click.option("--grace", default=GRACE, metavar="SECONDS", help="How long a runtime has to stop.")
@click.option("--timeout", default=TIMEOUT, metavar="SECONDS", help="When to give up on a step.")
@click.option("--promise", type=click.Choice(get_args(Promise)), help="Hold every runtime to this.")
@click.option(
    "--jobs", type=click.IntRange(1, 64), default=JOBS, metavar="N", help="Run N at once."
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Keep records here.")
@click.option("-v", "--verbose", is_flag=True, help="Show what adapters and their workers print.")
@click.option("--markdown", is_flag=True, help="Print a page, with what each runtime documents.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def probe(
    runtimes: tuple[str, ...],
    commands: tuple[str, ...],
    out: Path | None,
    markdown: bool,
    as_json: bool,
    **terms: Any,
) -> None:
    """Find out whether real runtimes stop when they say "cancelled".

    A RUNTIME is NAME, NAME/CONFIGURATION or FILE.py:CLASS. With none, this probes all that can
    run here. It exits with 1 for a breach of a promise, or an inconclusive trial.

    \b
    Example:
      famrun probe
      famrun probe celery temporal --repeat 3 --out runs
      famrun probe mine.py:Mine --scenario blocking --json
    """
    if markdown and as_json:
        raise click.UsageError("Choose --markdown or --json.")
    run = Probe(**terms)
    named = [*map(adapters.find, runtimes), *map(adapters.of_command, commands)]
    configurations, missing = run.describe(named or adapters.installed())
    if missing and (named or not configurations):
        raise FamrunError(". ".join(map(str, missing)))
    if out:
        out.mkdir(parents=True, exist_ok=True)
    count, lock = len(configurations) * len(run.scenarios) * run.repeat, threading.Lock()
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=count, file=sys.stderr, hidden=hidden, show_pos=True) as bar:

        def keep(trial: Trial) -> None:
            if out:
                trial.write(out)
            with lock:
                bar.update(1)

        run.on_trial = keep
        trials = run.run(configurations)
    skipped = list(map(str, missing))
    if as_json:
        listed = [trial.to_json() for trial in trials]
        click.echo(
            json.dumps({"ok": is_ok(trials), "trials": listed, "skipped": skipped}, indent=2)
        )
    else:
        lines = markdown_of(trials) if markdown else text_of(trials)
        if skipped:
            lines += ["", "Not probed:", *(line for s in skipped for line in wrapped(s, "- "))]
        click.echo("\n".join(map(printable, lines)))
    click.get_current_context().exit(0 if is_ok(trials) else 1)
