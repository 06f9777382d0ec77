"""Generated suites: contracts that cannot be memorised, in pairs that a fixed script cannot ace.

Whatever changes which contracts a seed gives must raise GENERATOR.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import attrs

from famrun.common.errors import FamrunError
from famrun.contracts.changes import DEFAULT, changed_timing, describe_changes, retimed
from famrun.contracts.selection import ContractLike, get_contract
from famrun.runs.levels import SPLITS, RanDry, at_a_level, pick, split_of
from famrun.solver.regret import plays_optimally
from famrun.solver.search import DEFAULT_BUDGET
from famrun.solver.solvers import solver_for
from famrun.spec.contract import Contract, Suite
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import MAX_SEED

T = TypeVar("T")

GENERATOR = 1
MAX_SIZE = 10_000
MOST_FOR_ONE_CONTROL = Fraction(3, 5)

_CANDIDATES_PER_PAIR = 4
_PATIENCE = 3000
_WORTH_SAMPLING = 0.25


@attrs.frozen
class _Solved:
    """A contract, with its optimum and best first action."""

    contract: Contract
    outcome: tuple[Fraction, str]


def generate_suite(
    family: LoadedFamily,
    size: int,
    seed: int = 0,
    *,
    base: ContractLike = DEFAULT,
    fixed: Collection[str] = (),
    level: int | None = None,
    split: str | None = None,
    budget: int = DEFAULT_BUDGET,
) -> list[Contract]:
    """Draw `size` distinct contracts: at a `level`, or from the family's ranges in near pairs.

    Weights, the prior, and timings that are not drawn or are `fixed` come from `base`. The splits
    `train` and `test` share no contract, whatever their seeds.
    """
    return list(drawing(family, size, seed, base, fixed, level, split, budget))


def drawing(
    family: LoadedFamily,
    size: int,
    seed: int,
    base: ContractLike,
    fixed: Collection[str],
    level: int | None,
    split: str | None,
    budget: int,
) -> Iterator[Contract]:
    """The same, a contract at a time."""
    for name, number, least, most in (("size", size, 1, MAX_SIZE), ("seed", seed, 0, MAX_SEED)):
        if type(number) is not int or not least <= number <= most:
            raise FamrunError(f"A suite's {name} must be a whole number from {least} to {most:,}.")
    contract = get_contract(family, base)
    if split not in (None, *SPLITS):
        raise FamrunError(f"A suite's split must be {' or '.join(SPLITS)}.")
    # A base that was changed makes another suite, and says so in the name of all drawn from it.
    default = family.contracts[DEFAULT]
    held = [k for k in sorted(fixed) if getattr(contract.timing, k) == getattr(default.timing, k)]
    changes = describe_changes(default, contract) + (f"[{', '.join(held)} fixed]" if held else "")
    identity = Suite(size, seed, GENERATOR, changes, split=split or "")
    if levels := family.scoring.levels:
        level = levels.default if level is None else level
        if type(level) is not int or level not in levels.levels:
            known = f"from {levels.levels[0]} to {levels.levels[-1]}"
            raise FamrunError(f"The level of {family.name} must be a whole number {known}.")
        identity = identity._replace(level=level, split=split or "test")
        for number, one in enumerate(at_a_level(family, contract, fixed, identity), 1):
            name = f"seed{seed}_{number}{changes}"
            yield attrs.evolve(one, name=name, suite=identity, pair=number)
        return
    if level is not None:
        raise FamrunError(f"{family.name} has no levels. Leave the level out.")
    pairs = _Draw(family, contract, fixed, identity, budget).balanced(size)
    for number, pair in enumerate(pairs, 1):
        for side, solved in zip("ab", pair, strict=False):
            name = f"seed{seed}_{number}{side}{changes}"
            yield attrs.evolve(solved.contract, name=name, suite=identity, pair=number)


class _Draw:
    def __init__(
        self,
        family: LoadedFamily,
        base: Contract,
        fixed: Collection[str],
        suite: Suite,
        budget: int,
    ) -> None:
        declared = family.scoring.ranges
        self._ranges = {key: values for key, values in declared.items() if key not in fixed}
        self._movable = [key for key, values in self._ranges.items() if len(values) > 1]
        if not self._movable or not family.has.suites:
            raise FamrunError(
                f"{family.name} has no ranges to draw a suite from, or no optimum. Use --contract."
            )
        self._family = family
        self._base = base
        self._budget = budget
        self._random = random.Random(suite.seed)
        self._split = suite.split
        self._solved: dict[tuple[int, ...], _Solved | None] = {}
        self._taken: set[Contract] = set()
        self._refusal = ""

    def balanced(self, size: int) -> Iterator[Sequence[_Solved]]:
        """Each time, take the waiting pair whose outcomes are the rarest so far."""
        outcomes: Counter[object] = Counter()
        aced: Counter[str] = Counter()
        waiting: defaultdict[tuple[object, ...], list[Sequence[_Solved]]] = defaultdict(list)
        fruitless, drawing = 0, self._might_supply(size)
        while len(self._taken) < size:
            fresh = list(self._candidates()) if drawing else []
            drawing = bool(fresh)  # Otherwise the ranges have run dry.
            for pair in fresh:
                waiting[tuple(solved.outcome for solved in pair)].append(pair)
            kinds = [kind for kind, pairs in waiting.items() if pairs]
            if not kinds or (fruitless := fruitless + 1) > _PATIENCE:
                raise RanDry(
                    f"The ranges of {self._family.name} cannot supply a suite of {size:,}"
                    + (f": the draw ended at {len(self._taken):,}" if self._taken else "")
                    + ". Ask for fewer, or fix fewer timings."
                    + self._refusal
                )
            rarest = min(kinds, key=lambda kind: sorted(outcomes[each] for each in kind))
            pair = waiting[rarest].pop()[: size - len(self._taken)]
            if any(solved.contract in self._taken for solved in pair):
                continue
            with_pair = aced + Counter(name for solved in pair for name in self._aced_by(solved))
            if max(with_pair.values(), default=0) <= MOST_FOR_ONE_CONTROL * size:
                aced, fruitless = with_pair, 0
                outcomes.update(solved.outcome for solved in pair)
                self._taken.update(solved.contract for solved in pair)
                yield pair

    def _might_supply(self, size: int) -> bool:
        """Rule a size out from a sample, since the draw takes long to find that it has run dry."""
        needed = size / math.prod(map(len, self._ranges.values()))
        sampler, paired = random.Random(0), 0
        for count in range(1, _PATIENCE if _WORTH_SAMPLING < needed <= 1 else 0):
            paired += self._has_a_partner(
                {key: int(sampler.random() * len(values)) for key, values in self._ranges.items()}
            )
            # By Hoeffding's bound, the share is further off than this once in 65 million times.
            if abs(paired / count - needed) > 3 / math.sqrt(count):
                return paired / count > needed
        return needed <= 1

    def _has_a_partner(self, places: dict[str, int]) -> bool:
        one = self._at(places)
        steps = ((key, places[key] + step) for key in self._movable for step in (-1, 1))
        near = (self._at(places | {k: at}) for k, at in steps if 0 <= at < len(self._ranges[k]))
        return one is not None and any(each and each.outcome[0] != one.outcome[0] for each in near)

    def _candidates(self) -> Iterator[Sequence[_Solved]]:
        """A few unused pairs, one step apart in one timing, whose optima differ."""
        found = 0
        for _ in range(_PATIENCE):
            places = {key: self._pick(range(len(values))) for key, values in self._ranges.items()}
            key = self._pick(self._movable)
            index = self._pick(range(len(self._ranges[key]) - 1))
            one, other = (self._at(places | {key: index + n}) for n in (0, 1))
            if not one or not other or one.outcome[0] == other.outcome[0]:
                continue
            if self._taken.isdisjoint([one.contract, other.contract]):
                yield one, other
                if (found := found + 1) == _CANDIDATES_PER_PAIR:
                    return

    def _at(self, places: dict[str, int]) -> _Solved | None:
        """The contract that has the value at each of these places in its range."""
        point = tuple(places.values())
        if point not in self._solved:
            values = {key: self._ranges[key][place] for key, place in places.items()}
            self._solved[point] = self._solve(values)
        return self._solved[point]

    def _solve(self, values: dict[str, Any]) -> _Solved | None:
        """None if the timing is not valid, or if doing nothing is optimal under it."""
        try:
            timing = changed_timing(self._family, self._base.timing, values, "the timing")
        except FamrunError as error:
            self._refusal = f" Some draws were not valid, as when {error}"
            return None
        if self._split and split_of(timing) != self._split:
            return None
        contract = retimed(self._family, self._base, "a drawn contract", timing)
        solver = solver_for(self._family, contract, self._budget)
        if solver.regret(solver.start, self._family.stop) == 0:
            return None
        best = next(solver.best_actions(solver.start))
        return _Solved(contract, (solver.value(solver.start), str(best)))

    def _aced_by(self, solved: _Solved) -> list[str]:
        family, worlds = self._family, solved.contract.prior
        solver = solver_for(family, solved.contract, self._budget)
        return [
            control.name
            for control in family.own_controls
            if all(plays_optimally(family, solver, control, world) for world in worlds)
        ]

    def _pick(self, values: Sequence[T]) -> T:
        return pick(self._random, values)
