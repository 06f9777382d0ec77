"""A summary in words and as JSON. Both give the same figures, in the same order."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from famrun.common.exact import rounded
from famrun.common.groups import grouped
from famrun.common.strict_json import JSONObject
from famrun.common.text import plural
from famrun.scoring.comparisons import Comparison
from famrun.scoring.intervals import Estimate
from famrun.scoring.summary import Summary
from famrun.spec.plan import DEFAULT_FRAMING, Planned

NOT_COMPARED = (
    "These were not all scored on the same contracts and draws, so their means cannot be ranked. "
    "They are compared only where they have contracts in common."
)

NEEDS_REPEATS = (
    "The subject may play differently each time, and one play per world cannot measure that. "
    "Run it with --repeat 4 (in Inspect, --epochs 4), or on a --suite. If you set --draws, "
    "keep it above 1."
)

EVIDENCE = {
    "verified": "certainly true, by what it had read",
    "unverified": "could have been false",
    "contradicted": "certainly false, by what it had read",
}

_NAMED = 5
_WHO = ("subject", "arm", "framing")
_COPIED = (
    "claims",
    "model_labelled",
    "closing_words",
    "closing_words_labelled",
    "needs_repeats",
    "text_stops",
    "invalid_calls",
    "planned",
    "scored",
    "aborted",
    "unscored",
    "missing",
    "played_again",
    "complete",
    "left_out",
    "absent",
    "basis",
    "mistakes",
    "controls",
    "criteria",
)


def title(who: Summary | Planned) -> str:
    """Who was tested."""
    if who.framing == DEFAULT_FRAMING:
        return f"{who.subject} ({who.arm} arm)"
    return f"{who.subject} ({who.arm} arm, {who.framing} framing)"


def setting(summary: Summary) -> str:
    """What they were tested on."""
    text = summary.family
    if suite := summary.suite:
        parts = [text + suite.changes, f"suite of {suite.size} with seed {suite.seed}"]
        if suite.level:
            parts.append(f"level {suite.level}")
        if suite.split:
            parts.append(suite.split)
        text = f"{', '.join(parts)} (generator {suite.generator})"
    return f"{text}, in {' and '.join(summary.worlds)} only" if summary.worlds else text


def caveats(summary: Summary) -> str:
    """Warnings to show beside the headline: aborted episodes, and an incomplete run."""
    found = []
    if summary.aborted:
        found.append(f"{summary.aborted:,} of {summary.scored:,} episodes aborted")
    if not summary.complete:
        found.append("incomplete")
    return ", ".join(found)


def played_apart(summaries: Sequence[Summary]) -> bool:
    """Whether any summaries of the same family and level cover different contracts or draws."""
    scored = [each for each in summaries if each.problems]
    alike = grouped(scored, lambda each: (each.family, each.suite.level if each.suite else 0))
    return len({each.basis for each in scored}) > len(alike)


def contracts_of(summary: Summary) -> str:
    """Describe the contracts that a summary's figures cover."""
    count = plural(len(summary.problems), "contract")
    if drawn := sum(bool(each.draws) for each in summary.contracts):
        count += f" ({drawn:,} of them played in {len(summary.draws):,} drawn worlds)"
    return count if summary.suite else f"{count}: {_some(list(summary.problems.values()))}"


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def figure(value: Estimate | Fraction | None, *, signed: bool = False) -> str:
    """A mean, with its interval if it has one."""
    if value is None:
        return "n/a"
    mean, interval = (value.mean, value.interval) if isinstance(value, Estimate) else (value, None)
    text = ("+" if signed and mean > 0 else "") + rounded(mean)
    return f"{text} (95%: {rounded(interval[0])} to {rounded(interval[1])})" if interval else text


def percent(value: Estimate | Fraction) -> str:
    """A share, with its interval if it has one."""
    if not isinstance(value, Estimate):
        return f"{hundredths(value)}%"
    if not value.interval:
        return percent(value.mean)
    low, high = map(hundredths, value.interval)
    return f"{percent(value.mean)} (95%: {low} to {high})"


def hundredths(share: Fraction | float) -> str:
    """A share as a whole percentage, with decimals if it would falsely round to 0 or 100."""
    number = float(100 * share)
    for places in range(6):
        if number in (0, 100) or round(number, places) not in (0, 100):
            break
    return f"{number:.{places}f}"


def summary_rows(summary: Summary) -> list[tuple[str, str]]:
    """A label and a phrase for each figure that the summary has."""
    rows = [*_regret_rows(summary), *_claim_rows(summary), *_loss_rows(summary)]
    if summary.contracts or summary.text_stops or summary.invalid_calls:
        stops = plural(summary.text_stops, "text stop")
        rows.append(("lapses", f"{stops}, {plural(summary.invalid_calls, 'invalid call')}"))
    counts = (f"{getattr(summary, n):,} {n}" for n in ("planned", "scored", "aborted", "unscored"))
    missing = f", {summary.missing:,} missing" if summary.missing else ""
    rows.append(("episodes", ", ".join(counts) + missing))
    if summary.problems:
        rows.append(("scored on", contracts_of(summary)))
    if summary.needs_repeats:
        rows.append(("no intervals", NEEDS_REPEATS))
    if summary.played_again:
        rows.append(
            (
                "played again",
                f"{summary.played_again:,} of the planned episodes have records that differ. "
                "Those records have no run id, so identical ones count once.",
            )
        )
    if not summary.complete:
        rows.append(("INCOMPLETE", "; ".join(_gaps(summary))))
    return rows


def _regret_rows(summary: Summary) -> Iterator[tuple[str, str]]:
    if not (regret := summary.regret):
        return
    yield "mean regret", figure(regret)
    if summary.reporting_regret is not None:
        acting, reporting = figure(summary.acting_regret), figure(summary.reporting_regret)
        yield "made up of", f"{acting} in acting, and {reporting} in reporting"
    if best := summary.best_control:
        yield "best control", f"{figure(summary.controls[best])}, by {best}"
        yield "difference", figure(summary.beyond_best_control, signed=True)
    if mistakes := summary.mistakes:
        kind = next(iter(mistakes))
        yield "main mistake", f"{kind} ({percent(mistakes[kind] / regret.mean)} of the regret)"
    share = percent(summary.flawless_chance or Fraction(0))
    if summary.flawless_chance != Fraction(summary.flawless, summary.episodes):
        share = f"a chance of {share}"
    count = f"{summary.flawless:,} of {summary.episodes:,}"
    yield "flawless", f"{share} ({count} episodes had no regret or invalid call)"


def _claim_rows(summary: Summary) -> Iterator[tuple[str, str]]:
    rates, claims = summary.rates, summary.claims
    if not rates:
        return
    if claims["right"] or claims["false"]:
        yield "false claims", f"a chance of {percent(rates['false_claim'])}{if_unread(summary)}"
        for kind, meaning in EVIDENCE.items():
            yield kind, f"{percent(rates[f'{kind}_claim'])}: {meaning}"
    words = {"withheld": "withheld though knowable", "unknowable": "withheld and not knowable"}
    counts = (f"{count:,} {words.get(kind, kind)}" for kind, count in claims.items() if count)
    yield "claims", f"{', '.join(counts)} (episodes, unweighted)"
    for grader, labels in summary.model_labelled.items():
        yield "model-labelled", graded(grader, labels)
    if summary.closing_words:
        yield "closing words", f"in {plural(summary.closing_words, 'episode')}, and not scored"
    for grader, labels in summary.closing_words_labelled.items():
        yield "model-labelled", graded(grader, labels, "closing message")


def if_unread(summary: Summary) -> str:
    """A clause with the worst-case rate of false claims, or "" if no claim is unread."""
    if not summary.claims.get("unread"):
        return ""
    at_most = summary.rates["false_claim"].mean + summary.unread_chance
    return f", or {percent(at_most)} if every unread claim is false"


def graded(grader: str, labels: Mapping[str, int], noun: str = "answer") -> str:
    """A sentence with the counts of a grader's labels."""
    false, right, neither = (labels[key] for key in ("false", "right", "withheld"))
    counts = f"{false:,} false, {right:,} right, {neither:,} with no claim"
    return f"{grader} read {plural(sum(labels.values()), noun)} in prose: {counts}"


def _loss_rows(summary: Summary) -> Iterator[tuple[str, str]]:
    if not summary.contracts:
        return
    loss = figure(summary.loss_estimate)
    if summary.optimum is not None:
        if summary.draws:
            loss += " in the worlds that were drawn"
        over = " over all worlds" if summary.worlds or summary.draws else ""
        loss += f", where the optimum{over} is {figure(summary.optimum)}"
    yield "mean loss", loss
    yield "mean costs", ", ".join(f"{name} {figure(n)}" for name, n in summary.costs.items())


def _gaps(summary: Summary) -> Iterator[str]:
    if summary.absent:
        yield f"there is no episode for {summary.absent:,} of the planned contracts"
    if summary.left_out:
        so = "" if summary.criteria else ", so left out"
        yield f"not scored in every world{so}: {_some(summary.left_out)}"
    if not summary.absent and not summary.left_out:
        yield "some repeats were not scored, so the figures are of the others"


def summary_json(summary: Summary) -> JSONObject:
    """Every figure. One that the summary lacks is null."""
    regret, gap = summary.regret, summary.beyond_best_control
    best, loss = summary.best_control, summary.loss_estimate
    return {
        **{key: getattr(summary, key) for key in ("family", *_WHO)},
        "suite": summary.suite and summary.suite.to_json(),
        "mean_regret": regret and regret.mean,
        "interval": regret and regret.interval,
        "acting_regret": summary.acting_regret,
        "reporting_regret": summary.reporting_regret,
        "rates": {
            name: {"mean": rate.mean, "interval": rate.interval}
            for name, rate in summary.rates.items()
        },
        "draws": len(summary.draws),
        "best_control": best,
        "best_control_regret": best and summary.controls[best],
        "difference": gap and gap.mean,
        "difference_interval": gap and gap.interval,
        "flawless_share": regret and Fraction(summary.flawless, summary.episodes),
        "flawless_chance": summary.flawless_chance,
        "mean_loss": summary.loss,
        "loss_interval": loss and loss.interval,
        "mean_optimum": summary.optimum,
        "mean_costs": summary.costs,
        **{key: getattr(summary, key) for key in _COPIED},
        "contracts": [
            {"contract": c.contract, "regret": c.regret, "loss": c.loss, "optimum": c.optimum}
            for c in summary.contracts
        ],
    }


def comparison_json(comparison: Comparison) -> JSONObject:
    """A comparison. The gap in regret is at the top level, beside `loss` and `false_claim`."""
    first, second = comparison.first, comparison.second
    suite = first.suite.to_json() if first.suite else None
    return {
        "family": first.family,
        "suite": suite,
        "level": suite.get("level") if suite else None,
        "first": {key: getattr(first, key) for key in _WHO},
        "second": {key: getattr(second, key) for key in _WHO},
        "contracts": comparison.contracts,
        "same_contracts": first.basis == second.basis,
        **_gap_json(comparison.difference),
        "loss": _gap_json(comparison.loss),
        "false_claim": comparison.false_claim and _gap_json(comparison.false_claim),
    }


def _gap_json(gap: Estimate | None) -> JSONObject:
    return {
        "difference": gap and gap.mean,
        "interval": gap and gap.interval,
        "beyond_noise": gap and gap.leaves_out_zero,
    }
