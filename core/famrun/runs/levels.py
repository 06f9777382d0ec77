"""Suites that a family draws in its own way, at a level.

Whatever changes which contracts a seed gives must raise GENERATOR, and that includes the solver.
"""

import contextlib
import functools
import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import attrs

from famrun.common.chain import digest
from famrun.common.errors import FamrunError
from famrun.contracts.changes import retimed
from famrun.contracts.plans import drawn_world
from famrun.contracts.timing import stored_timing
from famrun.solver.regret import plays_optimally
from famrun.solver.search import DEFAULT_BUDGET, OverBudget
from famrun.solver.solvers import solver_for
from famrun.spec.contract import Contract, Suite
from famrun.spec.loaded import LoadedFamily

T = TypeVar("T")

SPLITS = ("train", "test")
MOST_FOR_ONE_RULE = Fraction(1, 3)
# To judge a subject's play takes more search than to solve the contract, and must fit the budget.
MOST_STEPS = DEFAULT_BUDGET // 40

_PATIENCE = 300
_WORLDS_TRIED = 32


class RanDry(FamrunError):
    """The family cannot supply a suite of that size."""


def split_of(timing: Any) -> str:
    return SPLITS[int(digest(stored_timing(timing)), 16) % 2]


def pick(source: random.Random, values: Sequence[T]) -> T:
    # Of the random module, only `random()` is promised to be the same in every Python.
    return values[int(source.random() * len(values))]


def at_a_level(
    family: LoadedFamily, base: Contract, fixed: Collection[str], suite: Suite
) -> Iterator[Contract]:
    levels = family.scoring.levels
    assert levels
    choose = functools.partial(pick, random.Random(suite.seed))
    held = {key: getattr(base.timing, key) for key in fixed}
    taken: set[Any] = set()
    aced: Counter[str] = Counter()
    fruitless = 0
    while len(taken) < suite.size:
        if (fruitless := fruitless + 1) > _PATIENCE:
            raise RanDry(
                f"Level {suite.level} of {family.name} gave only {len(taken):,} contracts. "
                "Ask for fewer, or change fewer timings and weights."
            )
        timing = attrs.evolve(levels.draw(suite.level, choose), **held)
        if timing in taken or split_of(timing) != suite.split:
            continue
        contract = retimed(family, base, "a drawn contract", timing)
        with contextlib.suppress(OverBudget):
            solver = solver_for(family, contract, MOST_STEPS)
            solver.value(solver.start)
            solver.budget = DEFAULT_BUDGET
            if any(solver.best_actions(solver.start, [family.stop, *levels.dull])):
                continue
            # A rule that is flawless in these worlds is taken to be so in all, which errs safely.
            worlds = dict.fromkeys(drawn_world(contract, 0, n) for n in range(_WORLDS_TRIED))
            with_it = aced + Counter(
                rule.name
                for rule in family.own_baselines
                if all(plays_optimally(family, solver, rule, world) for world in worlds)
            )
            if max(with_it.values(), default=0) <= MOST_FOR_ONE_RULE * suite.size:
                aced, fruitless = with_it, 0
                taken.add(timing)
                yield contract
