"""The verdict in words: who did best and worst, and which gaps are more than noise."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from famrun.common.exact import rounded
from famrun.reports.summaries import caveats, figure
from famrun.scoring.intervals import Estimate
from famrun.scoring.summary import Comparison, Summary, compare, grouped

HOW_JUDGED = (
    "A gap is judged contract by contract, so two intervals can overlap when it is real. Each pair "
    "is judged alone, at 95%: of twenty with no true gap, about one would pass."
)


class Names:
    """What to call each of some summaries. An arm or a framing that all share goes unsaid."""

    def __init__(self, summaries: Sequence[Summary]) -> None:
        self._varied = [
            k for k in ("arm", "framing") if len({getattr(s, k) for s in summaries}) > 1
        ]

    def __call__(self, summary: Summary) -> str:
        more = ", ".join(f"{getattr(summary, key)} {key}" for key in self._varied)
        return f"{summary.subject} ({more})" if more else summary.subject


class Sentence(NamedTuple):
    """If it is of a subject's failures, `failing` is that subject."""

    text: str
    failing: Summary | None = None


def standings(summaries: Sequence[Summary]) -> Iterator[Sentence]:
    """Sentences on the summaries of one setting. Only those that met the same are ranked."""
    name = Names(summaries)
    ranked = grouped((s for s in summaries if s.regret or s.criteria), lambda each: each.basis)
    for peers in ranked.values():
        contracts = _contracts(len(peers[0].problems))
        basis = f"On {'its own' if len(peers) == 1 else 'the same'} {contracts}: " * (
            len(ranked) > 1
        )
        if peers[0].criteria:
            peers.sort(key=_failures)
            if _failures(peers[0]) < _failures(peers[-1]):
                best, *_, worst = grouped(peers, _failures).values()
                yield Sentence(
                    f"{basis}{_and(best, name)} did best, and {_and(worst, name)} worst, "
                    "by the number of failures."
                )
            yield from (
                Sentence(_criteria(it, name), it if _failures(it) else None) for it in peers
            )
            continue
        yield Sentence(basis + _best_and_worst(peers, name))
        if text := _beside_the_control(min(peers, key=_mean), name):
            yield Sentence(text)
    for each in summaries:
        if not (each.criteria or each.regret):
            loss = f"a mean loss of {figure(each.loss)}, and no regret to rank it by"
            nothing = "no contract that was scored in every world"
            yield Sentence(f"{name(each)} has {loss if each.contracts else nothing}.")
        if caveats(each):
            part = f", with {each.scored:,} of {each.planned:,} episodes scored" * (
                not each.complete
            )
            yield Sentence(f"Take care with {name(each)}: {caveats(each)}{part}.")


def own_pairs_first(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """One subject's arms or framings are what an experiment set out to compare."""
    return sorted(comparisons, key=lambda each: each.first.subject != each.second.subject)


def gap_in_words(comparison: Comparison, name: Names) -> str:
    worse, better = map(name, (comparison.first, comparison.second))
    shared = _contracts(comparison.contracts)
    shared += "" if comparison.first.basis == comparison.second.basis else " that both completed"
    if not comparison.difference.mean:
        return f"{better} and {worse} have the same mean regret, on {shared}."
    gap = rounded(comparison.difference.mean)
    judged = noise(comparison.difference, comparison.first, comparison.contracts)
    return f"{better} is ahead of {worse} by {gap}, on {shared}. {judged}"


def noise(gap: Estimate, summary: Summary, contracts: int) -> str:
    """Whether a gap, which is given as positive, is more than noise."""
    if gap.interval:
        span = f"(95%: {rounded(gap.interval[0])} to {rounded(gap.interval[1])})"
        within = "" if summary.suite else " on these contracts"
        return (
            f"That is more than noise{within} {span}."
            if gap.leaves_out_zero
            else f"That could be noise {span}."
        )
    if not summary.suite:
        return "Fixed contracts are no sample, so noise cannot be judged: use --suite."
    if contracts <= 2:
        return "There are too few contracts to judge noise."
    return "The gap did not vary across the suite, so noise cannot be judged."


def _best_and_worst(peers: Sequence[Summary], name: Names) -> str:
    levels = grouped(sorted(peers, key=_mean), _mean)
    (least, best), *others = levels.items()
    if not others:
        verb = "has" if len(best) == 1 else "are level, with"
        optimal = " No play is better." * (not least)
        return f"{_and(best, name)} {verb} a mean regret of {rounded(least)}.{optimal}"
    most, worst = others[-1]

    def doubt(one: Summary, rival: Summary) -> str:
        is_unsure = any(each.beyond_noise is False for each in compare([one, rival]))
        return f", though the gap to {name(rival)} could be noise" * is_unsure

    ranks = list(levels.values())
    return (
        f"{_and(best, name)} did best, with a mean regret of {rounded(least)}"
        f"{doubt(best[0], ranks[1][0])}. {_and(worst, name)} did worst, with {rounded(most)}"
        f"{doubt(worst[0], ranks[-2][0]) if len(ranks) > 2 else ''}."
    )


def _beside_the_control(summary: Summary, name: Names) -> str | None:
    if not (gap := summary.beyond_best_control):
        return None
    best = next(iter(summary.controls))
    control = f"the best of famrun's own scripted controls ({best})"
    if not gap.mean:
        return None if summary.subject == best else f"{name(summary)} is level with {control}."
    side = "behind" if gap.mean > 0 else "ahead of"
    if gap.mean < 0:
        gap = Estimate(-gap.mean, gap.interval and (-gap.interval[1], -gap.interval[0]))
    judged = (
        f" {noise(gap, summary, len(summary.contracts))}" if gap.interval or summary.suite else ""
    )
    return f"{name(summary)} is {side} {control} by {rounded(gap.mean)}.{judged}"


def _criteria(summary: Summary, name: Names) -> str:
    counts = summary.criteria.items()
    scored = f"{summary.scored:,} episode{'s' * (summary.scored != 1)}"
    if failed := [f"{criterion} ({n['fail']:,})" for criterion, n in counts if n["fail"]]:
        return f"{name(summary)} FAILED, out of {scored}: {', '.join(failed)}."
    untried = [criterion for criterion, n in counts if not n["pass"]]
    but = f" These never applied: {', '.join(untried)}." if untried else ""
    return f"{name(summary)} failed no criterion in {scored}.{but}"


def _failures(summary: Summary) -> int:
    return sum(counts["fail"] for counts in summary.criteria.values())


def _mean(summary: Summary) -> Fraction:
    return summary.regret.mean if summary.regret else Fraction(0)


def _and(summaries: Sequence[Summary], name: Names) -> str:
    return " and ".join(map(name, summaries))


def _contracts(count: int) -> str:
    return f"{count:,} contract{'s' * (count != 1)}"
