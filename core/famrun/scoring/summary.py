"""The one summary of a subject's episodes, for `run`, `report` and Inspect's metrics."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

import attrs

from famrun.common.chain import digest
from famrun.common.errors import require
from famrun.scoring.intervals import Estimate, estimate, stratified
from famrun.scoring.tally import EpisodeKey, Who
from famrun.spec.contract import Suite
from famrun.spec.plan import DEFAULT_FRAMING

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

# Beyond this many subjects and arms, each is compared with the best alone.
ALL_PAIRS_UP_TO = 6


@attrs.frozen(kw_only=True)
class ContractFigures:
    """One contract's means: over repeats, and then over worlds, weighted by the prior.

    If its worlds were `drawn`, `draws` has the figures of each. `shares` has the weight of each
    episode in these means.
    """

    contract: str
    problem: str
    pair: int | None
    loss: Fraction
    optimum: Fraction | None
    regret: Fraction | None
    costs: Mapping[str, Fraction]
    mistakes: Mapping[str, Fraction]
    controls: Mapping[str, Fraction]
    flawless: Fraction = Fraction(0)
    drawn: bool = False
    draws: Sequence["ContractFigures"] = ()
    shares: Mapping[EpisodeKey, Fraction] = attrs.field(factory=dict, eq=False, repr=False)


@attrs.frozen(kw_only=True)
class Summary:
    """One subject, in one arm and framing, on one suite or on fixed contracts.

    The first counts and `criteria` are of all its episodes: `missing` are those that were planned
    and left no trace. The rest is of `problems`: the contracts that were scored in every world,
    with the same weight each. `absent` counts the planned contracts that have no episode at all.
    """

    family: str
    subject: str
    arm: str
    framing: str = DEFAULT_FRAMING
    suite: Suite | None
    worlds: Sequence[str]
    draws: Sequence[str] = ()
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
    def who(self) -> Who:
        return Who(self.family, self.suite, self.subject, self.arm, self.framing)

    @property
    def complete(self) -> bool:
        """Whether every planned episode was scored."""
        return self.scored == self.planned

    @property
    def basis(self) -> str:
        """Summaries may be ranked against each other only if this is the same."""
        return digest([self.family, sorted(self.problems), list(self.worlds), *self.draws])[:16]

    @property
    def regret(self) -> Estimate | None:
        """Mean regret, unless some contract has none. No interval reaches below zero."""
        found = _estimate(self.contracts, lambda each: each.regret)
        if found and found.interval:
            return Estimate(found.mean, (max(found.interval[0], 0.0), found.interval[1]))
        return found

    @property
    def loss(self) -> Fraction | None:
        found = _estimate(self.contracts, lambda each: each.loss)
        return found.mean if found else None

    @property
    def optimum(self) -> Fraction | None:
        found = _estimate(self.contracts, lambda each: each.optimum)
        return found.mean if found else None

    @property
    def flawless_chance(self) -> Fraction | None:
        """The chance of an episode with no regret and no invalid call, weighted as regret is."""
        found = self.regret and _estimate(self.contracts, lambda each: each.flawless)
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
        means = in_all(self._means(lambda it: it.controls), (it.controls for it in self.contracts))
        return dict(sorted(means.items(), key=lambda it: it[1]))

    @property
    def beyond_best_control(self) -> Estimate | None:
        """The paired difference in regret: the subject's less the best control's."""
        if not (best := next(iter(self.controls), None)):
            return None
        return _estimate(self.contracts, lambda each: _less(each.regret, each.controls[best]))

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

    @property
    def beyond_noise(self) -> bool | None:
        """Whether the 95% interval leaves out zero. None if there is no interval to go by."""
        return self.difference.leaves_out_zero


def compare(
    summaries: Iterable[Summary], *, all_pairs_up_to: int = ALL_PAIRS_UP_TO
) -> list[Comparison]:
    """Paired differences, each on the contracts that both subjects completed in the same worlds."""
    given = [require(each, Summary, "Each", "Use `summarise` first.") for each in summaries]
    scored = [(summary, regret.mean) for summary in given if (regret := summary.regret)]
    scored.sort(key=lambda pair: (-len(pair[0].contracts), pair[1], *pair[0].who[2:]))
    settings = grouped(scored, lambda pair: (pair[0].family, pair[0].suite, *pair[0].worlds))
    comparisons = []
    for rivals in settings.values():
        for (one, _), (other, _) in itertools.combinations(rivals, 2):
            if (
                len(rivals) <= all_pairs_up_to
                or one is rivals[0][0]
                or one.subject == other.subject
            ):
                found = _paired(other, one)
                # Which is the better is also judged only on what they share.
                found = _paired(one, other) if found and found.difference.mean < 0 else found
                comparisons += [found] if found else []
    return comparisons


def _paired(first: Summary, second: Summary) -> Comparison | None:
    theirs = {each.problem: each for each in second.contracts}
    shared = [
        _gap(each, theirs[each.problem]) for each in first.contracts if each.problem in theirs
    ]
    # On fixed contracts, nothing would show how much of a gap between other draws is chance.
    if not first.suite and any(each.drawn and not each.draws for each in shared):
        return None
    difference = _estimate(shared, lambda each: each.regret)
    return Comparison(first, second, len(shared), difference) if difference else None


def _gap(ours: ContractFigures, theirs: ContractFigures) -> ContractFigures:
    """Figures whose regret is the difference, over the draws that both played if there are any."""
    their_draws = {each.problem: each for each in theirs.draws}
    draws = [_gap(it, their_draws[it.problem]) for it in ours.draws if it.problem in their_draws]
    regret = _less(ours.regret, theirs.regret)
    if draws and regret is not None:
        regret = statistics.mean(each.regret or Fraction(0) for each in draws)
    return attrs.evolve(ours, regret=regret, drawn=ours.drawn or theirs.drawn, draws=draws)


def _estimate(
    contracts: Sequence[ContractFigures], of: Callable[[ContractFigures], Fraction | None]
) -> Estimate | None:
    """Fixed contracts are no sample of anything, so only a suite or draws give an interval.

    In a suite, the spread between contracts has that of their draws in it.
    """
    known = [value for value in map(of, contracts) if value is not None]
    if not known or len(known) < len(contracts):
        return None
    if contracts[0].pair:
        return estimate(known, [each.pair for each in contracts])
    samples = [[of(draw) or Fraction(0) for draw in each.draws] for each in contracts if each.drawn]
    return stratified(known, samples)


def _less(one: Fraction | None, other: Fraction | None) -> Fraction | None:
    return None if one is None or other is None else one - other


def in_all(
    means: dict[str, Fraction], parts: Iterable[Mapping[str, object]]
) -> dict[str, Fraction]:
    """A mean that lacks one of its parts would be too low."""
    names = set(means).intersection(*parts)
    return {name: mean for name, mean in means.items() if name in names}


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
