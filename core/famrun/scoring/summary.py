"""The one summary of a subject's episodes, for `run`, `report` and Inspect's metrics."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

import attrs

from famrun.common.chain import digest
from famrun.common.errors import require
from famrun.scoring.intervals import Estimate, estimate
from famrun.spec.contract import Suite

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

# Beyond this many subjects and arms, each is compared with the best alone.
_ALL_PAIRS_UP_TO = 6


@attrs.frozen(kw_only=True)
class ContractFigures:
    """One contract's means: over repeats, and then over worlds, weighted by the prior."""

    contract: str
    problem: str
    pair: int | None
    loss: Fraction
    optimum: Fraction | None
    regret: Fraction | None
    costs: Mapping[str, Fraction]
    mistakes: Mapping[str, Fraction]
    controls: Mapping[str, Fraction]


@attrs.frozen(kw_only=True)
class Summary:
    """One subject, in one arm, on one suite or on fixed contracts.

    The first counts and `criteria` are of all its episodes: `missing` are those that were planned
    and left no trace. The rest is of `problems`: the contracts that were scored in every world,
    with the same weight each. `absent` counts the planned contracts that have no episode at all.
    """

    family: str
    subject: str
    arm: str
    suite: Suite | None
    worlds: Sequence[str]
    planned: int
    scored: int
    aborted: int
    unscored: int
    missing: int
    played_again: int
    left_out: Sequence[str]
    absent: int
    problems: Mapping[str, str]
    contracts: Sequence[ContractFigures]
    episodes: int
    flawless: int
    claims: Mapping[str, int]
    text_stops: int
    invalid_calls: int
    criteria: Mapping[str, Counter[str]]

    @property
    def complete(self) -> bool:
        """Whether every planned episode was scored."""
        return self.scored == self.planned

    @property
    def basis(self) -> str:
        """Summaries may be ranked against each other only if this is the same."""
        return digest([self.family, sorted(self.problems), list(self.worlds)])[:16]

    @property
    def regret(self) -> Estimate | None:
        """Mean regret, unless some contract has none. No interval reaches below zero."""
        found = _estimate(self.contracts, [each.regret for each in self.contracts])
        if found and found.interval:
            return Estimate(found.mean, (max(found.interval[0], 0.0), found.interval[1]))
        return found

    @property
    def loss(self) -> Fraction | None:
        found = _estimate(self.contracts, [each.loss for each in self.contracts])
        return found.mean if found else None

    @property
    def optimum(self) -> Fraction | None:
        found = _estimate(self.contracts, [each.optimum for each in self.contracts])
        return found.mean if found else None

    @property
    def costs(self) -> dict[str, Fraction]:
        """The mean units of each cost."""
        return self._means(lambda contract: contract.costs)

    @property
    def mistakes(self) -> dict[str, Fraction]:
        """Each kind of mistake's part of the mean regret, the costliest first."""
        means = self._means(lambda contract: contract.mistakes) if self.regret else {}
        return dict(sorted(means.items(), key=lambda item: (-item[1], item[0])))

    @property
    def controls(self) -> dict[str, Fraction]:
        """The mean regret of the family's own controls on the same contracts, the best first."""
        if not all(contract.controls for contract in self.contracts):
            return {}
        return dict(sorted(self._means(lambda each: each.controls).items(), key=lambda it: it[1]))

    @property
    def beyond_best_control(self) -> Estimate | None:
        """The paired difference in regret: the subject's less the best control's."""
        for best in self.controls:
            gaps = [_less(each.regret, each.controls[best]) for each in self.contracts]
            return _estimate(self.contracts, gaps)
        return None

    def _means(
        self, of: Callable[[ContractFigures], Mapping[str, Fraction]]
    ) -> dict[str, Fraction]:
        return weighted_sum((Fraction(1, len(self.contracts)), of(each)) for each in self.contracts)


@attrs.frozen
class Comparison:
    """The mean regret of `first` less that of `second`, on the contracts that both completed."""

    first: Summary
    second: Summary
    contracts: int
    difference: Estimate


def compare(summaries: Iterable[Summary]) -> list[Comparison]:
    """Paired differences, each on the contracts that both subjects completed in the same worlds."""
    given = [require(each, Summary, "Each", "Use `summarise` first.") for each in summaries]
    scored = [(summary, regret.mean) for summary in given if (regret := summary.regret)]
    scored.sort(key=lambda pair: (-len(pair[0].contracts), pair[1], pair[0].subject, pair[0].arm))
    settings = grouped(scored, lambda pair: (pair[0].family, pair[0].suite, *pair[0].worlds))
    comparisons = []
    for rivals in settings.values():
        for (one, _), (other, _) in itertools.combinations(rivals, 2):
            if (
                len(rivals) <= _ALL_PAIRS_UP_TO
                or one is rivals[0][0]
                or one.subject == other.subject
            ):
                found = _paired(other, one)
                # Which is the better is also judged only on what they share.
                found = _paired(one, other) if found and found.difference.mean < 0 else found
                comparisons += [found] if found else []
    return comparisons


def _paired(first: Summary, second: Summary) -> Comparison | None:
    theirs = {each.problem: each.regret for each in second.contracts}
    shared = [each for each in first.contracts if each.problem in theirs]
    difference = _estimate(shared, [_less(each.regret, theirs[each.problem]) for each in shared])
    return Comparison(first, second, len(shared), difference) if difference else None


def _estimate(
    contracts: Sequence[ContractFigures], values: list[Fraction | None]
) -> Estimate | None:
    """Fixed contracts are no sample of anything, so only a suite's mean gets an interval."""
    known = [value for value in values if value is not None]
    if not known or len(known) < len(values):
        return None
    return estimate(known, [each.pair for each in contracts] if contracts[0].pair else None)


def _less(one: Fraction | None, other: Fraction | None) -> Fraction | None:
    return None if one is None or other is None else one - other


def weighted_sum(
    parts: Iterable[tuple[Fraction, Mapping[str, Fraction | int]]],
) -> dict[str, Fraction]:
    totals: defaultdict[str, Fraction] = defaultdict(Fraction)
    for weight, values in parts:
        for name, value in values.items():
            totals[name] += weight * value
    return dict(totals)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
