"""Paired differences between two summaries, taken contract by contract."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from fractions import Fraction

import attrs

from famrun.common.errors import require
from famrun.common.groups import grouped
from famrun.scoring.intervals import Estimate, stratified
from famrun.scoring.means import ContractFigures, Measure, Sample, estimate, samples_of
from famrun.scoring.summary import Summary
from famrun.spec.plan import SECRET_DRAW

# Beyond this many subjects and arms, each is compared with the best alone.
ALL_PAIRS_UP_TO = 6

_Pairs = Sequence[tuple[ContractFigures, ContractFigures]]


@attrs.frozen
class Comparison:
    """The means of `first` less those of `second`, on the contracts that both completed.

    `difference` is in regret, and is None unless both have one. `first` has the greater regret, or
    else the greater loss.
    """

    first: Summary
    second: Summary
    contracts: int
    difference: Estimate | None
    loss: Estimate
    false_claim: Estimate | None

    @property
    def beyond_noise(self) -> bool | None:
        """Whether the interval of `difference` leaves out zero. None if there is no interval."""
        return self.difference.leaves_out_zero if self.difference else None


def compare(
    summaries: Iterable[Summary], *, all_pairs_up_to: int = ALL_PAIRS_UP_TO
) -> list[Comparison]:
    """Paired differences, each on the contracts that both subjects completed in the same worlds."""
    given = [require(each, Summary, "Each", "Use `summarise` first.") for each in summaries]
    scored = sorted((each for each in given if each.contracts), key=_rank)
    comparisons = []
    for rivals in grouped(scored, lambda each: (each.family, each.suite, *each.worlds)).values():
        for one, other in itertools.combinations(rivals, 2):
            is_wanted = len(rivals) <= all_pairs_up_to or one is rivals[0]
            if (is_wanted or one.subject == other.subject) and (found := _worse_first(other, one)):
                comparisons.append(found)
    return comparisons


def _rank(summary: Summary) -> tuple[object, ...]:
    """Those that completed the most come first, and among them the best."""
    regret = summary.regret.mean if summary.regret else math.inf
    return -len(summary.contracts), regret, summary.loss, summary.who.order


def _worse_first(one: Summary, other: Summary) -> Comparison | None:
    """Which is the worse is judged only on what they share."""
    found = _paired(one, other)
    if found and (found.difference or found.loss).mean < 0:
        return _paired(other, one)
    return found


def _paired(first: Summary, second: Summary) -> Comparison | None:
    theirs = {each.problem: each for each in second.contracts}
    pairs = [(each, theirs[each.problem]) for each in first.contracts if each.problem in theirs]
    difference = _difference
    if not first.suite and any(map(_met_other_worlds, pairs)):
        # Subjects can be given the same draws, and compared more closely, unless those are secret.
        if not any(slot.startswith(SECRET_DRAW) for slot in (*first.draws, *second.draws)):
            return None
        difference = _unpaired_difference
    if not (loss := difference(pairs, lambda each: each.loss)):
        return None
    regret = difference(pairs, lambda each: each.regret)
    false_claim = difference(pairs, lambda each: each.rates.get("false_claim"))
    if false_claim:
        false_claim = _allowing_for_prose(false_claim, pairs)
    return Comparison(first, second, len(pairs), regret, loss, false_claim)


def _allowing_for_prose(gap: Estimate, pairs: _Pairs) -> Estimate:
    """Any unread claim may be false, so the interval takes in the case that all of them are."""
    ours, theirs = (statistics.mean(pair[side].unread for pair in pairs) for side in (0, 1))
    if not (gap.interval or ours or theirs):
        return gap
    low, high = gap.interval or (gap.mean, gap.mean)
    return Estimate(gap.mean, (max(float(low - theirs), -1), min(float(high + ours), 1)))


def _met_other_worlds(pair: tuple[ContractFigures, ContractFigures]) -> bool:
    ours, theirs = pair
    return bool(ours.draws or theirs.draws) and ours.draws.keys().isdisjoint(theirs.draws)


def _unpaired_difference(pairs: _Pairs, of: Measure) -> Estimate | None:
    """On fixed contracts in different worlds, the noise is that of both subjects' draws."""
    ours = samples_of([each for each, _ in pairs], of)
    theirs = samples_of([each for _, each in pairs], of)
    if not ours or not theirs:
        return None
    gaps = [our.value - their.value for our, their in zip(ours, theirs, strict=True)]
    return stratified(gaps, [each.draws for each in ours + theirs if each.draws])


def _difference(pairs: _Pairs, of: Measure) -> Estimate | None:
    """Where both played some of the same draws, only those are compared."""
    samples = []
    for ours, theirs in pairs:
        one, other = of(ours), of(theirs)
        if one is None or other is None:
            return None
        shared = [
            (draw, theirs.draws[slot]) for slot, draw in ours.draws.items() if slot in theirs.draws
        ]
        gaps = [Fraction(of(our) or 0) - (of(their) or 0) for our, their in shared]
        samples.append(Sample(statistics.mean(gaps) if gaps else one - other, ours.pair, gaps))
    return estimate(samples)
