"""`famrun transcripts`."""

import json
from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.terminal import progress, say, write_all
from famrun.common.files import write_atomically
from famrun.contracts.plans import plan_run
from famrun.episodes.rehearsal import rehearsed
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.training.chat import optimal_transcripts


@click.command("transcripts")
@options.family_and_contracts(own_only=True, usual_split="train")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]"
)
@options.arm
@options.framing
@options.draws
@options.force
@options.budget
def command(
    family: LoadedFamily,
    contracts: list[Contract],
    out: Path | None,
    arm: str | None,
    framing: str | None,
    draws: int,
    seed: int | None,
    force: bool,
    budget: int,
) -> None:
    """Write optimal play as chat transcripts, in JSON Lines.

    A suite is of the split `train`, unless you say otherwise.

    \b
    Example:
      famrun transcripts FAMILY --suite 100 --out optimal.jsonl
    """
    plan = plan_run(family, contracts, (), [arm], 1, draws, seed)
    [words] = rehearsed(family, [framing], contracts, plan.arms)
    count = plan.size or len(contracts) * len(plan.worlds)
    played = progress(optimal_transcripts(family, contracts, plan, words, budget), count)
    lines = (json.dumps(transcript) + "\n" for transcript in played)
    if out:
        write_atomically(out, lines, force=force)
        say(f"Wrote {count:,} transcripts to {out}")
    else:
        write_all(lines)
