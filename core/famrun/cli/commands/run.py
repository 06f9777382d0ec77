"""`famrun run`."""

from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.documents import episode_json
from famrun.cli.episodes import print_episodes, print_list, warn_if_over_budget
from famrun.cli.terminal import emit_json, progress, say
from famrun.engine.calls import read_actions
from famrun.engine.process import DEFAULT_TIMEOUT, Program
from famrun.engine.record_files import write_record
from famrun.engine.subjects import scripted
from famrun.jobs.runs import Subject, run
from famrun.model.contract import Contract
from famrun.model.loaded import LoadedFamily
from famrun.model.result import Result, Unscored


@click.command("run")
@options.family_and_contracts(options.own_contracts)
@click.option("--policy", metavar="NAME", help="The subject: a registered policy, or `optimal`.")
@click.option("--actions", metavar="A,B:ARG", help="The subject: a fixed list of actions.")
@click.option("--command", "program", metavar="CMD", help="The subject: a program.")
@click.option("--name", help="What the records call the subject.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="How long a program has for each answer.",
)
@click.option("--world", "worlds", multiple=True, help="May repeat. [default: every world]")
@options.arm
@click.option(
    "--repeat", type=click.IntRange(1, 100_000), default=1, metavar="N", help="Play each N times."
)
@options.records_out
@options.force
@options.budget
@options.verbose
@options.as_json
def command(
    family: LoadedFamily,
    contracts: list[Contract],
    policy: str | None,
    actions: str | None,
    program: str | None,
    name: str | None,
    timeout: float,
    worlds: tuple[str, ...],
    arm: str | None,
    repeat: int,
    out: Path | None,
    force: bool,
    budget: int,
    verbose: bool,
    as_json: bool,
) -> None:
    """Score one subject over contracts and worlds.

    \b
    Example:
      famrun run FAMILY --policy optimal --out runs
      famrun run FAMILY --command 'node my_subject.js'
    """
    if [policy, actions, program].count(None) != 2:
        raise click.UsageError("Name one subject, with --policy, --actions or --command.")
    subject: Subject = policy or ""
    if actions is not None:
        subject = scripted(read_actions(family, actions))
    if program is not None:
        subject = Program(program, timeout=timeout)
    episodes = run(
        family, subject, contracts, name=name, worlds=worlds, arm=arm, repeat=repeat, budget=budget
    )
    results = []
    for result in progress(episodes, len(contracts) * len(set(worlds or family.prior)) * repeat):
        if out and isinstance(result, Result):
            write_record(result.record, out, force=force)
        results.append(result)
    warn_if_over_budget(family, [result for result in results if isinstance(result, Result)])
    if as_json:
        emit_json({"episodes": [episode_json(family, result) for result in results]})
    else:
        _print(family, results, verbose)
    all_well = all(isinstance(result, Result) and result.ok for result in results)
    click.get_current_context().exit(0 if all_well else 1)


def _print(family: LoadedFamily, results: list[Result | Unscored], verbose: bool) -> None:
    scored = [result for result in results if isinstance(result, Result)]
    unscored = [result for result in results if isinstance(result, Unscored)]
    aborted = sum(result.status == "aborted" for result in scored)
    if scored:
        print_episodes(family, scored, verbose=verbose)
    print_list(list({f"unscored: {each.cause}": None for each in unscored}), verbose=verbose)
    counts = f"{len(scored)} scored, {aborted} aborted, {len(unscored)} unscored"
    say("", f"{len(results)} planned, {counts}")
