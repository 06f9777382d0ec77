"""One contract's means, and estimates over several contracts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import attrs

from famrun.common.groups import grouped
from famrun.scoring import intervals
from famrun.scoring.figures import Figures
from famrun.scoring.intervals import Estimate
from famrun.scoring.tally import EpisodeKey, Label

Episodes: TypeAlias = Sequence[tuple[EpisodeKey, Figures]]


@attrs.frozen(kw_only=True)
class ContractFigures:
    """One contract's means: over repeats, and then over worlds, weighted by the prior.

    If its worlds were drawn, `draws` has the figures of each draw. `shares` has the weight of each
    episode in these means.
    """

    contract: str
    problem: str
    pair: int | None
    loss: Fraction
    optimum: Fraction | None
    regret: Fraction | None
    reporting: Fraction
    flawless: Fraction
    unread: Fraction
    costs: Mapping[str, Fraction]
    mistakes: Mapping[str, Fraction]
    controls: Mapping[str, Fraction]
    rates: Mapping[str, Fraction]
    draws: Mapping[str, "ContractFigures"] = {}
    shares: Mapping[EpisodeKey, Fraction] = attrs.field(factory=dict, eq=False, repr=False)


# One figure of a contract, or None if it lacks that.
Measure: TypeAlias = Callable[[ContractFigures], Fraction | None]


class Sample(NamedTuple):
    """One contract's value of some figure. If its worlds were drawn, `draws` has that of each."""

    value: Fraction
    pair: int | None
    draws: Sequence[Fraction] | None


def contract_figures(problem: str, label: Label, played: Episodes) -> ContractFigures:
    """The means of a contract's episodes, and of each draw's."""
    slots = grouped(played, lambda episode: episode[0].slot)
    draws = {slot: _means(problem, label, slots[slot]) for slot in slots if slot not in label.prior}
    return attrs.evolve(_means(problem, label, played), draws=draws)


def _means(problem: str, label: Label, played: Episodes) -> ContractFigures:
    """Worlds are weighted by the prior, and draws from it alike."""
    slots = grouped(played, lambda episode: episode[0].slot)
    chances = {slot: label.prior.get(slot, Fraction(1)) for slot in slots}
    total = sum(chances.values())
    shares = {key: chances[key.slot] / total / len(slots[key.slot]) for key, _ in played}
    episodes = [figures for _, figures in played]

    def mean(of: Callable[[Figures], Fraction | int | None]) -> Fraction:
        return sum((shares[key] * (of(figures) or 0) for key, figures in played), Fraction(0))

    def means(of: Callable[[Figures], Mapping[str, Fraction | int]]) -> dict[str, Fraction]:
        return weighted_sum((shares[key], of(figures)) for key, figures in played)

    has_regret = all(each.regret is not None for each in episodes)
    return ContractFigures(
        contract=label.name,
        problem=problem,
        pair=label.pair or None,
        loss=mean(lambda each: each.loss),
        optimum=next((each.optimum for each in episodes if each.optimum is not None), None),
        regret=mean(lambda each: each.regret) if has_regret else None,
        reporting=mean(lambda each: each.reporting),
        flawless=mean(lambda each: each.is_flawless),
        unread=mean(lambda each: each.claim == "unread"),
        costs=means(lambda each: each.costs),
        mistakes=means(lambda each: each.mistakes),
        controls=only_shared(means(lambda each: each.controls), (e.controls for e in episodes)),
        rates=only_shared(means(lambda each: each.rates), (each.rates for each in episodes)),
        shares=shares,
    )


def samples_of(contracts: Sequence[ContractFigures], of: Measure) -> list[Sample]:
    """There are none if any contract lacks the figure."""
    samples = []
    for each in contracts:
        if (value := of(each)) is None:
            return []
        draws = [of(draw) or Fraction(0) for draw in each.draws.values()]
        samples.append(Sample(value, each.pair, draws or None))
    return samples


def estimate(samples: Sequence[Sample]) -> Estimate | None:
    """Fixed contracts are no sample of anything, so only a suite or draws give an interval.

    In a suite, the spread between contracts has that of their draws in it.
    """
    if not samples:
        return None
    values = [each.value for each in samples]
    if samples[0].pair:
        return intervals.clustered(values, [each.pair for each in samples])
    return intervals.stratified(values, [each.draws for each in samples if each.draws])


def estimate_rate(samples: Sequence[Sample]) -> Estimate | None:
    """The same for a share of episodes, whose interval must lie between 0 and 1."""
    if not (found := estimate(samples)):
        return None
    if samples[0].pair:
        return intervals.as_a_rate(found, len({each.pair for each in samples}))
    drawn = [each for each in samples if each.draws]
    if not drawn:
        return found
    # Only the contracts whose worlds were drawn are uncertain. The rest add a known amount.
    part, of_drawn = len(drawn) / len(samples), estimate(drawn)
    assert of_drawn
    rate = intervals.as_a_rate(of_drawn, sum(len(each.draws or ()) for each in drawn))
    if not rate.interval:
        return Estimate(found.mean)
    known, (low, high) = float(found.mean) - part * float(rate.mean), rate.interval
    return Estimate(found.mean, (max(known + part * low, 0), min(known + part * high, 1)))


def only_shared(
    means: dict[str, Fraction], parts: Iterable[Mapping[str, object]]
) -> dict[str, Fraction]:
    """The means whose names every part has. One that lacks a part would be too low."""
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
