"""The verdict in words: who did best and worst, and which gaps are more than noise."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from famrun.common.exact import rounded
from famrun.reports.summaries import caveats, figure, title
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


def standings(summaries: Sequence[Summary]) -> Iterator[str]:
    """Sentences on the summaries of one setting. Only those that met the same are ranked."""
    name = Names(summaries)
    ranked = grouped((each for each in summaries if each.regret), lambda each: each.basis)
    for peers in ranked.values():
        among = f"Among those that completed the same {_contracts(len(peers[0].contracts))}, "
        yield among * (len(ranked) > 1 and len(peers) > 1) + _best_and_worst(peers, name)
        if text := _beside_the_control(min(peers, key=_mean), name):
            yield text
    for each in summaries:
        if each.criteria:
            yield _criteria(each, name)
        elif not each.regret:
            loss = f"a mean loss of {figure(each.loss)}, and no regret to rank it by"
            nothing = "no contract that was scored in every world"
            yield f"{name(each)} has {loss if each.contracts else nothing}."
        if caveats(each):
            yield f"Take care with {name(each)}: {caveats(each)}."


def gap_in_words(comparison: Comparison, name: Names | None = None) -> str:
    worse, better = map(name or title, (comparison.first, comparison.second))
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
    return (
        "There is too little spread to judge noise by."
        if contracts > 2
        else "That is too few to judge noise by."
    )


def _best_and_worst(peers: Sequence[Summary], name: Names) -> str:
    levels = grouped(sorted(peers, key=_mean), _mean)
    (least, best), *others = levels.items()
    if not others:
        verb = "has" if len(best) == 1 else "are level, with"
        optimal = " No play is better." * (not least)
        return f"{_and(best, name)} {verb} a mean regret of {rounded(least)}.{optimal}"
    most, worst = others[-1]
    [second, *_] = others[0][1]
    is_unsure = any(each.beyond_noise is False for each in compare([best[0], second]))
    but = f", though its lead over {name(second)} could be noise" * is_unsure
    return (
        f"{_and(best, name)} did best, with a mean regret of {rounded(least)}{but}. "
        f"{_and(worst, name)} did worst, with {rounded(most)}."
    )


def _beside_the_control(summary: Summary, name: Names) -> str | None:
    if not (gap := summary.beyond_best_control):
        return None
    control = f"the best scripted control, {next(iter(summary.controls))}"
    if not gap.mean:
        return f"{name(summary)} is level with {control}."
    side = "behind" if gap.mean > 0 else "ahead of"
    if gap.mean < 0:
        gap = Estimate(-gap.mean, gap.interval and (-gap.interval[1], -gap.interval[0]))
    judged = f" {noise(gap, summary, len(summary.contracts))}" if gap.interval else ""
    return f"{name(summary)} is {side} {control}, by {rounded(gap.mean)}.{judged}"


def _criteria(summary: Summary, name: Names) -> str:
    counts = summary.criteria.items()
    scored = f"{summary.scored:,} episode{'s' * (summary.scored != 1)}"
    if failed := [f"{criterion} in {n['fail']:,}" for criterion, n in counts if n["fail"]]:
        return f"{name(summary)} FAILED {', '.join(failed)} of {scored}."
    untried = [criterion for criterion, n in counts if not n["pass"]]
    but = f" These never applied: {', '.join(untried)}." if untried else ""
    return f"{name(summary)} failed no criterion in {scored}.{but}"


def _mean(summary: Summary) -> Fraction:
    return summary.regret.mean if summary.regret else Fraction(0)


def _and(summaries: Sequence[Summary], name: Names) -> str:
    return " and ".join(map(name, summaries))


def _contracts(count: int) -> str:
    return f"{count:,} contract{'s' * (count != 1)}"
