"""Running one subject over contracts and worlds."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import TypeAlias

from famrun.common.errors import FamrunError, brief, look_up
from famrun.contracts.selection import ContractLike, distinct_contracts
from famrun.episodes.episode import Episode
from famrun.episodes.policies import play_policy
from famrun.episodes.programs import CannotStart, Program, play_program
from famrun.scoring.scorer import Scorer
from famrun.solver.optimum import optimal_policy, optimum_of
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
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
    arm: str | None = None,
    repeat: int = 1,
    budget: int = DEFAULT_BUDGET,
) -> Iterator[Result | Unscored]:
    """Play, replay and score each episode, and yield it as soon as it is done.

    By default that is every world under each of the family's own contracts. `name` replaces the
    subject's own name in the records.
    """
    chosen = distinct_contracts(family, family.own_contracts if contracts is None else contracts)
    for world in worlds:
        look_up(world, family.prior, noun="world", owner=family.name)
    arm = family.arm(arm)
    if isinstance(subject, str):
        if subject not in family.policies and PurePath(subject).suffix:
            raise FamrunError(f"{brief(subject)} is no policy. To test a program, use --command.")
        look_up(subject, dict.fromkeys(family.policy_names), noun="policy", owner=family.name)
    scorer = Scorer.of(family, budget)

    def episodes(contract: Contract) -> Iterator[Result | Unscored]:
        player = _player(family, subject, scorer, contract)
        for world in dict.fromkeys(worlds or family.prior):
            for number in range(1, repeat + 1):
                episode = Episode(
                    family, contract, world, subject=name or player.name, arm=arm, repeat=number
                )
                try:
                    record = _play(player, episode)
                except CannotStart as error:
                    yield Unscored(
                        family=family.name,
                        contract=contract,
                        world=world,
                        subject=name or player.name,
                        arm=arm,
                        repeat=number,
                        cause=str(error),
                    )
                else:
                    yield scorer.score(record)

    return itertools.chain.from_iterable(map(episodes, chosen))


def _play(player: Policy | Program, episode: Episode) -> Record:
    if isinstance(player, Program):
        return play_program(player, episode)
    return play_policy(player, episode)


def _player(
    family: LoadedFamily, subject: Subject, scorer: Scorer, contract: Contract
) -> Policy | Program:
    if subject == OPTIMAL:
        return optimal_policy(optimum_of(scorer.solver(family, contract)))
    return family.policies[subject] if isinstance(subject, str) else subject
