"""`famrun run`."""

import itertools
from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.episodes import print_episodes, print_list, warn_if_over_budget
from famrun.cli.summaries import print_summaries, summaries_json
from famrun.cli.terminal import emit_json, progress
from famrun.common.files import require_writable
from famrun.episodes.calls import read_actions
from famrun.episodes.policies import scripted
from famrun.episodes.programs import DEFAULT_TIMEOUT, Program
from famrun.records.files import write_record
from famrun.reports.documents import episode_json
from famrun.runs.run import Subject, run
from famrun.scoring.figures import entry_of
from famrun.scoring.scorer import Scorer
from famrun.scoring.summary import summarise
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.result import Result, Unscored


@click.command("run")
@options.family_and_contracts(options.own_contracts)
@click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="NAME",
    help="The subject: a policy, or `optimal`.",
)
@click.option(
    "--actions", "scripts", multiple=True, metavar="A,B:ARG", help="The subject: a list of actions."
)
@click.option("--command", "programs", multiple=True, metavar="CMD", help="The subject: a program.")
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
@click.option("--arm", "arms", multiple=True, help="May repeat. [default: the family's first]")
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
    policies: tuple[str, ...],
    scripts: tuple[str, ...],
    programs: tuple[str, ...],
    name: str | None,
    timeout: float,
    worlds: tuple[str, ...],
    arms: tuple[str, ...],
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
    subjects: list[Subject] = [
        *policies,
        *(scripted(read_actions(family, actions)) for actions in scripts),
        *(Program(program, timeout=timeout) for program in programs),
    ]
    if len(subjects) != 1:
        raise click.UsageError(
            "Name one subject, with --policy, --actions or --command. To compare several, "
            "run each with --out, and then `famrun report`."
        )
    played = list(dict.fromkeys(map(family.arm, arms or [None])))
    episodes = itertools.chain(
        *(
            run(
                family,
                subjects[0],
                contracts,
                name=name,
                worlds=worlds,
                arm=arm,
                repeat=repeat,
                budget=budget,
            )
            for arm in played
        )
    )
    planned = len(played) * len(contracts) * len(set(worlds or family.prior)) * repeat
    if out:
        require_writable(out)
    scorer = Scorer(family, budget)
    results, entries = [], []
    for result in progress(episodes, planned):
        if out and isinstance(result, Result):
            write_record(result.record, out, force=force)
        results.append(result)
        entries.append(entry_of(scorer, result))
    summaries = summarise(entries, worlds)
    scored = [result for result in results if isinstance(result, Result)]
    warn_if_over_budget(family, scored)
    if as_json:
        documents = [episode_json(family, result) for result in results]
        emit_json({**summaries_json(summaries), "episodes": documents})
    else:
        print_summaries(summaries)
        if scored:
            print_episodes(family, scored, verbose=verbose)
        causes = {f"unscored: {each.cause}": None for each in results if isinstance(each, Unscored)}
        print_list(list(causes), verbose=verbose)
    all_well = len(scored) == len(results) and all(result.ok for result in scored)
    click.get_current_context().exit(0 if all_well else 1)
