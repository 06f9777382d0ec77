"""The set of contracts to train on. A suite's contracts are generated when first needed."""

import functools
import numbers
import random
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

import attrs

from famrun.common.errors import FamrunError, brief, look_up
from famrun.common.exact import Number
from famrun.contracts.changes import DEFAULT, retimed
from famrun.contracts.plans import require_world, world_at
from famrun.contracts.selection import ContractLike, distinct_contracts, get_contract
from famrun.plugins.discovery import load
from famrun.runs.choosing import levels_in
from famrun.runs.splits import TooFewContracts
from famrun.runs.suites import lazy_suite
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily, require_family
from famrun.training.rewards import Rewards

SUITE_SIZE = 100
_EXAMPLES_PER_LEVEL = 30

_installed = functools.cache(load)


class PoolOptions(TypedDict, total=False):
    level: int | Sequence[int] | None
    suite: int | None
    suite_seed: int
    split: str | None
    contracts: Iterable[ContractLike] | None
    weights: Mapping[str, Number] | None
    reward: Literal["regret", "loss"]
    penalty: float
    budget: int


class _Place(NamedTuple):
    """A contract's index in a sequence, which may generate the contract only when it is read."""

    contracts: Sequence[Contract]
    number: int


class Pool:
    """The contracts that an environment draws from, and its rewards.

    The default is a suite from the `train` split, which shares no contract with the `test` split.
    `examples` are contracts with the same structure as the pool's, from which an environment can
    size its spaces without generating the whole suite.
    """

    def __init__(
        self,
        family: LoadedFamily | str,
        *,
        level: int | Sequence[int] | None = None,
        suite: int | None = None,
        suite_seed: int = 0,
        split: str | None = None,
        contracts: Iterable[ContractLike] | None = None,
        weights: Mapping[str, Number] | None = None,
        reward: str = "regret",
        penalty: float = 1.0,
        budget: int = DEFAULT_BUDGET,
        **unknown: object,
    ) -> None:
        for name in unknown:
            look_up(name, PoolOptions.__annotations__, noun="option", owner="The environment")
        self.family = _installed(family) if isinstance(family, str) else require_family(family)
        self.rewards = Rewards(self.family, reward, penalty, plain_int(budget))
        self.examples: list[Contract] = []
        self._places: dict[str, _Place] = {}
        self._drawn: dict[str, Contract] = {}
        if contracts is None:
            base = get_contract(self.family, weights=weights)
            size, seed = plain_int(suite), plain_int(suite_seed)
            self._add_suites(base, levels_in(level), size, seed, split or "train")
        elif suite_seed or any(option is not None for option in (level, suite, split)):
            raise FamrunError("Give either `contracts` or the options of a suite, not both.")
        else:
            chosen = distinct_contracts(self.family, contracts)
            self._add([get_contract(self.family, each, weights=weights) for each in chosen])
        self._names = list(self._places)

    @property
    def contracts(self) -> list[Contract]:
        """Every contract. This generates any that have not been generated yet."""
        return [self._contract(name) for name in self._names]

    def draw(
        self,
        below: Callable[[int], int],
        contract: Contract | str | None = None,
        world: str | None = None,
    ) -> tuple[Contract, str]:
        """Return a contract and a world, drawing at random whichever is not given.

        `below(n)` must return a random integer from 0 to n - 1.
        """
        if isinstance(contract, Contract):
            if contract != self._contract(contract.name):
                raise FamrunError(
                    f"The environment's contract {contract.name} differs from the one that was "
                    "given. Take the contract from this environment's `contracts`."
                )
            contract = contract.name
        elif contract is None:
            contract = self._names[below(len(self._names))]
        chosen = self._contract(contract)
        if world is None:
            return chosen, world_at(chosen.prior, lambda _, scale: below(scale))
        require_world(self.family, chosen, world)
        return chosen, world

    def _contract(self, name: str) -> Contract:
        place = look_up(name, self._places, noun="contract", owner="The environment")
        if name not in self._drawn:
            self._drawn[name] = attrs.evolve(place.contracts[place.number], name=name)
        return self._drawn[name]

    def _add(self, contracts: Sequence[Contract]) -> None:
        self.examples += contracts
        for number, contract in enumerate(contracts):
            self._places[contract.name] = _Place(contracts, number)

    def _add_suites(
        self, base: Contract, levels: Sequence[int | None], size: int | None, seed: int, split: str
    ) -> None:
        if not self.family.has.suites:
            raise FamrunError(
                f"{self.family.name} has no suites, and its own contracts are the ones that it is "
                f"tested on. To train on some anyway, name them: contracts=[{DEFAULT!r}]."
            )
        changes = base.name.removeprefix(DEFAULT)
        for level in levels:
            suite = _suite(self.family, base, level, size, seed, split, self.rewards.budget)
            if size is None and len(suite) < SUITE_SIZE:
                warnings.warn(
                    f"{self.family.name} cannot supply {SUITE_SIZE} contracts, so this uses "
                    f"{len(suite)}. Widen its `ranges`, or give suite={len(suite)}.",
                    stacklevel=4,
                )
            if not self.family.scoring.levels:
                self._add(suite)
                continue
            self.examples += _examples(self.family, base, level)
            prefix = f"level{level}_" if len(levels) > 1 else ""
            for number in range(len(suite)):
                self._places[f"{prefix}seed{seed}_{number + 1}{changes}"] = _Place(suite, number)


def plain_int(value: Any) -> Any:
    """Convert a NumPy integer to a Python int, and leave any other value as it is."""
    if isinstance(value, numbers.Integral) and not isinstance(value, int):
        return int(value)
    return value


def checked_seed(seed: Any) -> int | None:
    """Validate the seed that was given to `reset`, and convert it to a Python int."""
    if seed is None:
        return None
    if not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise FamrunError(f"A seed must be a whole number from 0, not {brief(seed)}.")
    return int(seed)


@functools.lru_cache(maxsize=16, typed=True)
def _suite(
    family: LoadedFamily,
    base: Contract,
    level: int | None,
    size: int | None,
    seed: int,
    split: str,
    budget: int,
) -> Sequence[Contract]:
    """A training suite. With no `size`, SUITE_SIZE is halved until the family has that many."""
    tried = SUITE_SIZE if size is None else size
    while True:
        try:
            return lazy_suite(
                family, tried, seed, base=base, level=level, split=split, budget=budget
            )
        except TooFewContracts:
            tried //= 2
            if size is not None or tried < 2:
                raise


def _examples(family: LoadedFamily, base: Contract, level: int | None) -> list[Contract]:
    """Sample contracts of a level, without the solver's slow check that they suit a suite."""
    levels = family.scoring.levels
    assert levels
    pick = random.Random(0).choice
    level = levels.default if level is None else level
    timings = [levels.draw(level, pick) for _ in range(_EXAMPLES_PER_LEVEL)]
    return [retimed(family, base, "a drawn contract", timing) for timing in timings]
