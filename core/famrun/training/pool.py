"""The contracts that a learner meets, and the exact reward for each of its steps."""

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Literal, TypedDict

from famrun.common.errors import FamrunError, look_up
from famrun.contracts.plans import require_world, world_at
from famrun.contracts.selection import ContractLike, distinct_contracts
from famrun.plugins.discovery import load
from famrun.runs.splits import TooFewContracts
from famrun.runs.suites import generate_suite
from famrun.solver.fairness import withheld_by_the_packet
from famrun.solver.search import DEFAULT_BUDGET, Position, Solver
from famrun.solver.solvers import solver_for
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily, require_family

SUITE = 100

# Past this many solver steps and positions, over all contracts, what was worked out is dropped.
_MOST_KEPT = 1_000_000

_installed = functools.cache(load)


class PoolOptions(TypedDict, total=False):
    level: int | None
    suite: int | None
    suite_seed: int
    split: str | None
    contracts: Iterable[ContractLike] | None
    reward: Literal["regret", "loss"]
    budget: int


class _Known:
    """One position. Each action that was tried there has its regret, and what may follow."""

    __slots__ = ("moves", "position", "worlds")

    def __init__(self, position: Position, worlds: Mapping[str, Fraction]) -> None:
        self.position, self.worlds = position, worlds
        self.moves: dict[Hashable, tuple[Fraction, list[_Known]]] = {}


class Regrets:
    """The regret of each step of one episode. It follows only from what the subject has seen."""

    def __init__(self, solver: Solver, known: dict[Hashable, _Known], world: str) -> None:
        self.solver, self._known, self._world = solver, known, world
        self._at = self._place(solver.start)

    @property
    def position(self) -> Position:
        return self._at.position

    def of(self, action: Action, number: int | None = None) -> Fraction:
        """An action's `number` is quicker to look up."""
        solver, at, key = self.solver, self._at, action if number is None else number
        if (move := at.moves.get(key)) is None:
            after = [self._place(it.position) for it in solver.sights(at.position, action)]
            move = at.moves[key] = solver.regret(at.position, action), after
        regret, (self._at, *others) = move
        for other in others:
            if self._world in other.worlds:
                self._at = other
        return regret

    def loss(self, costs: Iterable[Mapping[str, int]]) -> Fraction:
        return self.solver.loss(filter(None, costs))

    def _place(self, position: Position) -> _Known:
        if (key := self.solver.key(position)) not in self._known:
            self._known[key] = _Known(position, self.solver.belief(position))
        return self._known[key]


class Pool:
    """By default, a suite of the `train` split, so that no test has been trained on."""

    def __init__(
        self,
        family: LoadedFamily | str,
        *,
        level: int | None = None,
        suite: int | None = None,
        suite_seed: int = 0,
        split: str | None = None,
        contracts: Iterable[ContractLike] | None = None,
        reward: str = "regret",
        budget: int = DEFAULT_BUDGET,
        **unknown: object,
    ) -> None:
        for name in unknown:
            look_up(name, PoolOptions.__annotations__, noun="option", owner="The environment")
        self.family = family = (
            _installed(family) if isinstance(family, str) else require_family(family)
        )
        if not family.has.optimum:
            raise FamrunError(f"{family.name} has no optimum, and so no rewards.")
        look_up(reward, dict.fromkeys(["regret", "loss"]), noun="reward", owner="An environment")
        self._by_regret, self.budget = reward == "regret", budget
        of_a_suite = (level, suite, suite_seed or None, split) != (None,) * 4
        if contracts is not None and of_a_suite:
            raise FamrunError("Give either `contracts` or the options of a suite, not both.")
        if contracts is None and (family.has.suites or of_a_suite):
            contracts = _suite(family, suite, suite_seed, level, split or "train", budget)
        self.contracts = distinct_contracts(family, contracts, own_only=True)
        self._named = {contract.name: contract for contract in self.contracts}
        for why in filter(
            None, (withheld_by_the_packet(family, it, budget) for it in self.contracts)
        ):
            raise FamrunError(why)
        self._solved: dict[str, tuple[Solver, dict[Hashable, _Known]]] = {}
        self._sizes: dict[str, int] = {}
        self._kept = 0

    def draw(
        self, below: Callable[[int], int], contract: str | None = None, world: str | None = None
    ) -> tuple[Contract, str]:
        """Whichever of the two is not given, where `below(n)` is a number below n at random."""
        chosen = (
            self.contracts[below(len(self.contracts))]
            if contract is None
            else look_up(contract, self._named, noun="contract", owner="The environment")
        )
        if world is None:
            return chosen, world_at(chosen.prior, lambda _, scale: below(scale))
        require_world(self.family, chosen, world)
        return chosen, world

    def regrets(self, contract: Contract, world: str) -> Regrets:
        """Begin an episode, which has the whole budget."""
        if self._kept > _MOST_KEPT:
            self._solved, self._sizes, self._kept = {}, {}, 0
        if (name := contract.name) not in self._solved:
            self._solved[name] = solver_for(self.family, contract, self.budget), {}
        solver, known = self._solved[name]
        size = solver.steps + 5 * len(known)
        self._kept += size - self._sizes.get(name, 0)
        self._sizes[name], solver.budget = size, solver.steps + self.budget
        return Regrets(solver, known, world)

    def reward(self, regret: Fraction, loss: Fraction | None) -> float:
        """The loss comes only at the end, since a cost along the way could give the world away."""
        cost = regret if self._by_regret else loss
        return -cost.numerator / cost.denominator if cost else 0.0


@functools.lru_cache(maxsize=8)
def _suite(
    family: LoadedFamily, size: int | None, seed: int, level: int | None, split: str, budget: int
) -> list[Contract]:
    """With no size, it is halved until the family can supply it."""
    tried = SUITE if size is None else size
    while True:
        try:
            return generate_suite(family, tried, seed, level=level, split=split, budget=budget)
        except TooFewContracts:
            if size is not None or (tried := tried // 2) < 2:
                raise
