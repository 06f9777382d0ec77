"""`famrun run`."""

from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.documents import episode_json
from famrun.cli.episodes import print_episodes
from famrun.cli.terminal import emit_json
from famrun.engine.calls import read_actions
from famrun.engine.record_files import write_record
from famrun.engine.subjects import scripted
from famrun.jobs.runs import run
from famrun.model.contract import Contract
from famrun.model.loaded import LoadedFamily
from famrun.model.result import Result


@click.command("run")
@options.family_and_contracts(options.own_contracts)
@click.option("--policy", metavar="NAME", help="The subject: a registered policy, or `optimal`.")
@click.option("--actions", metavar="A,B:ARG", help="The subject: a fixed list of actions.")
@click.option("--world", "worlds", multiple=True, help="May repeat. [default: every world]")
@options.arm
@click.option(
    "--repeat",
    type=click.IntRange(1, 100_000),
    default=1,
    metavar="N",
    help="Play each episode N times.",
)
@options.records_out
@options.force
@options.budget
@options.as_json
def command(
    family: LoadedFamily,
    contracts: list[Contract],
    policy: str | None,
    actions: str | None,
    worlds: tuple[str, ...],
    arm: str | None,
    repeat: int,
    out: Path | None,
    force: bool,
    budget: int,
    as_json: bool,
) -> None:
    """Score one subject over contracts and worlds.

    \b
    Example:
      famrun run FAMILY --policy optimal --out runs
    """
    if (policy is None) == (actions is None):
        raise click.UsageError("Name one subject, with --policy or --actions.")
    subject = policy if policy is not None else scripted(read_actions(family, actions or ""))
    results = []
    for result in run(
        family, subject, contracts, worlds=worlds, arm=arm, repeat=repeat, budget=budget
    ):
        assert isinstance(result, Result)
        if out:
            write_record(result.record, out, force=force)
        results.append(result)
    if as_json:
        emit_json({"episodes": [episode_json(family, result) for result in results]})
    else:
        print_episodes(results)
    click.get_current_context().exit(0 if all(result.ok for result in results) else 1)
