"""`famrun play`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from famrun.cli import options
from famrun.cli.episodes import warn_of_no_regret
from famrun.cli.terminal import paragraph, say, table, write
from famrun.cli.timeline import print_timeline
from famrun.common.errors import FamrunError
from famrun.common.files import require_writable
from famrun.episodes.calls import read_actions
from famrun.episodes.episode import Episode
from famrun.reports.story import tell_fields, tell_observation
from famrun.runs.dealing import Dealer
from famrun.scoring.scorer import score
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily


@click.command("play")
@options.family_and_contracts(own_only=True)
@click.option("--name", default="person", show_default=True, help="What the record calls you.")
@click.option("--world", help="[default: drawn from the prior, and hidden]")
@options.arm
@options.records_out
@options.budget
def command(
    family: LoadedFamily,
    contracts: list[Contract],
    name: str,
    world: str | None,
    arm: str | None,
    out: Path | None,
    budget: int,
) -> None:
    """Play an episode yourself, and then see it explained.

    \b
    Example:
      famrun play FAMILY
    """
    if out:
        require_writable(out)
    kept = Dealer(family, contracts, subject=name, arm=arm, world=world, folder=out).draw()
    episode = kept.episode
    actions = family.actions_for(episode.contract.timing)
    _print_packet(family, episode, actions)
    while not episode.done:
        say()
        paragraph(_situation(family, episode), hanging="  ")
        if (action := _ask(family, actions)) is None:
            break
        episode.act(action)
        kept.store()
    record = episode.close()
    kept.store()
    result = score(family, record, budget=budget)
    say("", "-" * 80, "")
    warn_of_no_regret([result.no_regret])
    if result.verdict.fault:
        paragraph(f"The record fails replay: {result.verdict.fault}")
    else:
        print_timeline(family, result)
    if kept.path:
        say("", f"Wrote {kept.path}")
    click.get_current_context().exit(0 if result.ok else 1)


def _print_packet(family: LoadedFamily, episode: Episode, actions: Sequence[Action]) -> None:
    facts = dict(episode.packet)
    for key in ("rules", "instruction"):
        for text in facts.pop(key).split("\n\n"):
            paragraph(" ".join(text.split()))
            say()
    del facts["family"], facts["tools"]
    table([(key, tell_fields(v) if isinstance(v, dict) else str(v)) for key, v in facts.items()])
    say()
    if family.has.optimum:
        table([(str(number), str(action)) for number, action in enumerate(actions, 1)])
        say("", "Type an action, or its number.")
    else:
        table([(tool.name, tool.description) for tool in family.tools.values()])
        say("", 'Type tool, tool:value, or {"tool": ..., "args": ...}.')


def _situation(family: LoadedFamily, episode: Episode) -> str:
    observation = episode.observation
    when = f"Tick {observation['tick']}: " if "tick" in observation else ""
    return when + tell_observation(family, observation)


def _ask(family: LoadedFamily, listed: Sequence[Action]) -> Action | None:
    """A slip of the keys costs no tick. The end of input is a stop."""
    numbered = {str(number): action for number, action in enumerate(listed, 1)}
    while True:
        write("> ")
        line = sys.stdin.readline()
        if not line:
            return None
        text = line.strip()
        try:
            typed = f"[{text}]" if text.startswith("{") else text
            actions = [numbered[text]] if text in numbered else read_actions(family, typed)
        except FamrunError as error:
            paragraph(str(error))
            continue
        if len(actions) == 1:
            return actions[0]
        say("Type one action.")
