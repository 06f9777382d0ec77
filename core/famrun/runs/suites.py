"""Generated suites: many contracts of one family, which cannot be memorised."""

import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from famrun.common.errors import FamrunError
from famrun.common.workers import on_cores_if_slow
from famrun.contracts.changes import DEFAULT, describe_changes
from famrun.contracts.selection import ContractLike, get_contract
from famrun.plugins.discovery import installed
from famrun.runs.levels import LevelDraw
from famrun.runs.ranges import RangeDraw
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.contract import SPLITS, Contract, Suite
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import MAX_SEED

GENERATOR = 2
MAX_SIZE = 10_000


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
    `train` and `test` share no contract, whatever their seeds. The default is `test`, and `all`
    draws from both.
    """
    return list(drawing(family, size, seed, base, fixed, level, split, budget))


def lazy_suite(
    family: LoadedFamily,
    size: int,
    seed: int = 0,
    *,
    base: ContractLike = DEFAULT,
    level: int | None = None,
    split: str | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Sequence[Contract]:
    """The same, but at a level each contract is drawn when it is wanted, so two may be alike."""
    contract = get_contract(family, base)
    suite = identify_suite(family, size, seed, contract, (), level, split)
    if family.scoring.levels:
        return _LazySuite(LevelDraw(family, contract, (), suite))
    return list(RangeDraw(family, contract, (), suite, budget).contracts())


def drawing(
    family: LoadedFamily,
    size: int,
    seed: int,
    base: ContractLike,
    fixed: Collection[str],
    level: int | None,
    split: str | None,
    budget: int,
    jobs: int = 1,
) -> Iterator[Contract]:
    """A suite's contracts as they are drawn. With several `jobs`, the family must be installed."""
    contract = get_contract(family, base)
    suite = identify_suite(family, size, seed, contract, fixed, level, split)
    if not family.scoring.levels:
        yield from RangeDraw(family, contract, fixed, suite, budget).contracts()
        return
    draw = LevelDraw(family, contract, fixed, suite)
    in_a_worker = functools.partial(_draw_one, family.name, contract, list(fixed), suite)
    taken: set[Any] = set()
    for drawn in on_cores_if_slow(draw.contract, in_a_worker, range(1, size + 1), jobs):
        distinct = draw.contract(drawn.pair or 0, taken) if drawn.timing in taken else drawn
        taken.add(distinct.timing)
        yield distinct


def _draw_one(family: str, base: Contract, fixed: list[str], suite: Suite, place: int) -> Contract:
    return LevelDraw(installed().family(family), base, fixed, suite).contract(place)


def identify_suite(
    family: LoadedFamily,
    size: int,
    seed: int,
    base: Contract,
    fixed: Collection[str],
    level: int | None,
    split: str | None,
) -> Suite:
    """Check a suite's options, and give what its records call it."""
    for name, number, least, most in (("size", size, 1, MAX_SIZE), ("seed", seed, 0, MAX_SEED)):
        if type(number) is not int or not least <= number <= most:
            raise FamrunError(f"A suite's {name} must be a whole number from {least} to {most:,}.")
    if split not in (None, *SPLITS):
        raise FamrunError(f"A suite's split must be one of {', '.join(SPLITS)}.")
    if levels := family.scoring.levels:
        level = levels.default if level is None else level
        if type(level) is not int or level not in levels.levels:
            known = f"from {levels.levels[0]} to {levels.levels[-1]}"
            raise FamrunError(f"The level of {family.name} must be a whole number {known}.")
    elif level is not None:
        raise FamrunError(f"{family.name} has no levels. Leave the level out.")
    elif not family.has.suites:
        raise FamrunError(
            f"{family.name} has no ranges to draw a suite from, or no optimum. Use --contract."
        )
    # A base that was changed makes another suite, and says so in the name of all drawn from it.
    default = family.contracts[DEFAULT]
    changes = describe_changes(default, base)
    held = [k for k in sorted(fixed) if getattr(base.timing, k) == getattr(default.timing, k)]
    if held:
        changes += f"[{', '.join(held)} fixed]"
    return Suite(size, seed, GENERATOR, changes, level or 0, split or "test")


class _LazySuite(Sequence[Contract]):
    def __init__(self, draw: LevelDraw) -> None:
        self._draw = draw
        self._drawn: dict[int, Contract] = {}

    def __len__(self) -> int:
        return self._draw.suite.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        place = range(1, len(self) + 1)[index]
        if place not in self._drawn:
            self._drawn[place] = self._draw.contract(place)
        return self._drawn[place]
