"""Running one subject over contracts and worlds."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, TypeAlias

from famrun.common.errors import FamrunError, brief, look_up
from famrun.contracts.plans import plan_run, plan_to_state, worlds_to_play
from famrun.contracts.selection import ContractLike, distinct_contracts, listed
from famrun.episodes.episode import Episode
from famrun.episodes.policies import play_policy
from famrun.episodes.process import CannotStart, play_program
from famrun.episodes.program import Program
from famrun.scoring.scorer import Scorer
from famrun.solver.optimum import optimal_policy, optimum_of
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import DRAWS
from famrun.spec.policy import OPTIMAL, Policy
from famrun.spec.record import Record
from famrun.spec.result import Result, Unscored

Subject: TypeAlias = Policy | Program | str


def run(
    family: LoadedFamily,
    subject: Subject,
    contracts: Iterable[ContractLike] | None = None,
    *,
    name: str | None = None,
    worlds: Sequence[str] = (),
    arm: str | Sequence[str] | None = None,
    repeat: int = 1,
    draws: int = DRAWS,
    seed: int | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Iterator[Result | Unscored]:
    """Play, replay and score each episode, and yield it as soon as it is done.

    By default that is every world under each of the family's own contracts, or `draws` of them
    where there are more than nine. `name` replaces the subject's own name in the records.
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

    def episodes(contract: Contract) -> Iterator[Result | Unscored]:
        player, stated = (
            _player(family, subject, scorer, contract),
            plan_to_state(family, contract, plan),
        )
        for each, (world, draw) in itertools.product(plan.arms, worlds_to_play(plan, contract)):
            for number in range(1, repeat + 1):
                who: dict[str, Any] = {
                    "subject": called,
                    "arm": each,
                    "repeat": number,
                    "draw": draw,
                }
                episode = Episode(family, contract, world, **who, plan=stated)
                try:
                    yield scorer.score(_play(player, episode))
                except CannotStart as error:
                    who |= {"family": family.name, "contract": contract, "world": world}
                    yield Unscored(**who, plan=plan, cause=str(error))

    return itertools.chain.from_iterable(map(episodes, chosen))


def _play(player: Policy | Program, episode: Episode) -> Record:
    if isinstance(player, Program):
        return play_program(player, episode)
    return play_policy(player, episode)


def _player(
    family: LoadedFamily, subject: Subject, scorer: Scorer, contract: Contract
) -> Policy | Program:
    if subject != OPTIMAL:
        return family.policies[subject] if isinstance(subject, str) else subject
    judge = scorer.judge(family, contract)
    if judge.untold:
        raise FamrunError(f"No subject could play as `optimal` does. {judge.untold}")
    return optimal_policy(optimum_of(judge.solver))
