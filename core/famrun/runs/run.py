"""Running one subject over contracts and worlds."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, TypeAlias

from famrun.common.errors import FamrunError, brief, look_up
from famrun.contracts.plans import plan_run, plan_to_state, worlds_to_play
from famrun.contracts.selection import ContractLike, distinct_contracts, listed
from famrun.episodes.episode import Episode
from famrun.episodes.policies import Scripted, play_policy
from famrun.episodes.process import CannotStart, play_program
from famrun.episodes.program import Program
from famrun.episodes.rehearsal import rehearsed
from famrun.framings.files import FramingLike, label_of
from famrun.framings.framing import Framing
from famrun.scoring.scorer import Scorer
from famrun.solver.optimum import optimal_policy, optimum_of
from famrun.solver.regret import Judge
from famrun.solver.search import DEFAULT_BUDGET, OverBudget
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import DRAWS
from famrun.spec.policy import OPTIMAL, Policy
from famrun.spec.record import Record
from famrun.spec.result import Result, Unscored

Subject: TypeAlias = Policy | Program | str

_FORESEEN = 3


def run(
    family: LoadedFamily,
    subject: Subject,
    contracts: Iterable[ContractLike] | None = None,
    *,
    name: str | None = None,
    worlds: Sequence[str] = (),
    arm: str | Sequence[str] | None = None,
    framing: FramingLike | Sequence[FramingLike] = None,
    repeat: int = 1,
    draws: int = DRAWS,
    seed: int | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Iterator[Result | Unscored]:
    """Play, replay and score each episode, and yield it as soon as it is done.

    By default that is every world under each of the family's own contracts, or `draws` of them
    where there are more than nine. `name` replaces the subject's own name in the records.

    A program or a policy of your own meets each `framing`. The family's policies know only its own
    words, so their calls are translated.
    """
    chosen = distinct_contracts(family, contracts, own_only=True)
    plan = plan_run(family, chosen, listed(worlds or ()), listed(arm), repeat, draws, seed)
    if isinstance(subject, str):
        if subject not in family.policies and PurePath(subject).suffix:
            raise FamrunError(f"{brief(subject)} is no policy. To test a program, use --command.")
        look_up(subject, dict.fromkeys(family.policy_names), noun="policy", owner=family.name)
    elif not isinstance(subject, Policy | Program):
        raise FamrunError(f"{brief(subject)} is no subject. Give a Policy, its name or a Program.")
    elif isinstance(subject, Policy) and not callable(subject.play):
        raise FamrunError(f"The policy {subject.name!r} needs a generator function to play it.")
    called = name if name is not None else subject if isinstance(subject, str) else subject.name
    scorer = Scorer.of(family, budget)
    framings = rehearsed(family, listed(framing), chosen, plan.arms)
    framed = isinstance(subject, Policy) and subject not in family.policies.values()
    framed &= not isinstance(subject, Scripted)

    def episodes(contract: Contract) -> Iterator[Result | Unscored]:
        player = _player(family, subject, scorer, contract, framings, plan.arms)
        stated = plan_to_state(family, contract, plan)
        cells = framings, plan.arms, worlds_to_play(plan, contract), range(1, repeat + 1)
        for words, each, (world, draw), number in itertools.product(*cells):
            who: dict[str, Any] = {"subject": called, "arm": each, "repeat": number, "draw": draw}
            episode = Episode(family, contract, world, **who, plan=stated, framing=words)
            try:
                yield scorer.score(_play(player, episode, framed))
            except CannotStart as error:
                who |= {"family": family.name, "contract": contract, "world": world}
                yield Unscored(**who, plan=plan, framing=label_of(words), cause=str(error))

    return itertools.chain.from_iterable(map(episodes, chosen))


def _play(player: Policy | Program, episode: Episode, framed: bool) -> Record:
    if isinstance(player, Program):
        return play_program(player, episode)
    return play_policy(player, episode, framed=framed)


def _player(
    family: LoadedFamily,
    subject: Subject,
    scorer: Scorer,
    contract: Contract,
    framings: Sequence[Framing | None],
    arms: Sequence[str],
) -> Policy | Program:
    if subject != OPTIMAL:
        return family.policies[subject] if isinstance(subject, str) else subject
    judge = scorer.judge(family, contract)
    for why in filter(None, itertools.starmap(judge.unfair, itertools.product(framings, arms))):
        raise FamrunError(f"No subject could play as `optimal` does. {why}")
    return optimal_policy(optimum_of(judge.solver))


def foresee_no_regret(
    family: LoadedFamily,
    framings: Sequence[Framing | None],
    contracts: Sequence[Contract],
    arms: Sequence[str],
    budget: int = DEFAULT_BUDGET,
) -> list[str]:
    """What the framings withhold under the first few contracts, to be said before anyone plays."""
    found: dict[str | None, None] = {}
    for contract in contracts[:_FORESEEN] if family.has.optimum and any(framings) else ():
        with contextlib.suppress(OverBudget):
            judge = Judge(family, contract, budget)
            for framing, arm in itertools.product(filter(None, framings), arms):
                found[judge.unfair_to_some(framing, arm)] = None
    return list(filter(None, found))
