"""A summary in words and as JSON. Both give the same figures, in the same order."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from famrun.common.exact import rounded
from famrun.common.strict_json import JSONObject
from famrun.scoring.intervals import Estimate
from famrun.scoring.summary import Comparison, Summary
from famrun.spec.plan import DEFAULT_FRAMING, Planned

NOT_COMPARED = (
    "These were not all scored on the same contracts and draws, so their means cannot be ranked. "
    "They are compared only where they have contracts in common."
)

_NAMED = 5
_WHO = ("subject", "arm", "framing")
_COPIED = (
    *("claims", "text_stops", "invalid_calls", "planned", "scored", "aborted", "unscored"),
    *("missing", "played_again", "complete", "left_out", "absent", "basis"),
    *("mistakes", "controls", "criteria"),
)


def title(who: Summary | Planned) -> str:
    """Who was tested."""
    framing = f", {who.framing} framing" * (who.framing != DEFAULT_FRAMING)
    return f"{who.subject} ({who.arm} arm{framing})"


def setting(summary: Summary) -> str:
    """What they were tested on."""
    text = summary.family
    if suite := summary.suite:
        text += f"{suite.changes}, suite of {suite.size} with seed {suite.seed}"
        text += f", level {suite.level}" * bool(suite.level) + f", {suite.split}" * bool(
            suite.split
        )
        text += f" (generator {suite.generator})"
    return f"{text}, in {' and '.join(summary.worlds)} only" if summary.worlds else text


def caveats(summary: Summary) -> str:
    """What must not be missed by someone who reads only the headline."""
    found = [f"{summary.aborted:,} of {summary.scored:,} episodes aborted"] * bool(summary.aborted)
    return ", ".join(found + ["incomplete"] * (not summary.complete))


def played_apart(summaries: Sequence[Summary]) -> bool:
    """Whether some that a reader might expect to see compared met different contracts."""
    scored = [each for each in summaries if each.problems]
    return len({each.basis for each in scored}) > len({each.family for each in scored})


def contracts_of(summary: Summary) -> str:
    """The contracts that a summary's figures are of."""
    count = f"{len(summary.problems):,} contract{'s' * (len(summary.problems) != 1)}"
    if drawn := sum(each.drawn for each in summary.contracts):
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


def summary_rows(summary: Summary) -> list[tuple[str, str]]:
    """A label and a phrase for each figure that the summary has."""
    rows = []
    if regret := summary.regret:
        rows.append(("mean regret", figure(regret)))
        for name, mean in list(summary.controls.items())[:1]:
            rows.append(("best control", f"{figure(mean)}, by {name}"))
            rows.append(("difference", figure(summary.beyond_best_control, signed=True)))
        for kind, part in list(summary.mistakes.items())[:1]:
            rows.append(("main mistake", f"{kind} ({float(part / regret.mean):.0%} of the regret)"))
        share = f"{float(summary.flawless_chance or 0):.0%}"
        if summary.flawless_chance != Fraction(summary.flawless, summary.episodes):
            share += ", weighted as regret is"
        count = f"{summary.flawless:,} of {summary.episodes:,}"
        rows.append(("flawless", f"{share} ({count} episodes had no regret or invalid call)"))
    if summary.contracts:
        loss = figure(summary.loss)
        if summary.optimum is not None:
            loss += " in the worlds that were drawn" * bool(summary.draws)
            over = " over all worlds" if summary.worlds or summary.draws else ""
            loss += f", where the optimum{over} is {figure(summary.optimum)}"
        rows.append(("mean loss", loss))
        costs = (f"{name} {figure(units)}" for name, units in summary.costs.items())
        rows.append(("mean costs", ", ".join(costs)))
    if summary.claims:
        words = "{right} right, {false} false; {withheld} withheld though knowable"
        words += ", {unknowable} not knowable (episodes, unweighted)"
        rows.append(("claims", words.format(**summary.claims)))
    if summary.contracts or summary.text_stops or summary.invalid_calls:
        lapses = f"{summary.text_stops:,} text stops, {summary.invalid_calls:,} invalid calls"
        rows.append(("lapses", lapses))
    counts = (f"{getattr(summary, n):,} {n}" for n in ("planned", "scored", "aborted", "unscored"))
    missing = f", {summary.missing:,} missing" if summary.missing else ""
    rows.append(("episodes", ", ".join(counts) + missing))
    if summary.problems:
        rows.append(("scored on", contracts_of(summary)))
    if summary.played_again:
        rows.append(
            (
                "played again",
                f"{summary.played_again:,} of the planned episodes went more than one way. "
                "Each way counts once, however often it came up: to repeat a run, use --repeat.",
            )
        )
    if not summary.complete:
        rows.append(("INCOMPLETE", "; ".join(_gaps(summary))))
    return rows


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
    best = next(iter(summary.controls), None)
    return {
        **{key: getattr(summary, key) for key in ("family", *_WHO)},
        "suite": summary.suite and summary.suite.to_json(),
        "mean_regret": regret and regret.mean,
        "interval": regret and regret.interval,
        "draws": len(summary.draws),
        "best_control": best,
        "best_control_regret": best and summary.controls[best],
        "difference": gap and gap.mean,
        "difference_interval": gap and gap.interval,
        "flawless_share": regret and Fraction(summary.flawless, summary.episodes),
        "flawless_chance": summary.flawless_chance,
        "mean_loss": summary.loss,
        "mean_optimum": summary.optimum,
        "mean_costs": summary.costs,
        **{key: getattr(summary, key) for key in _COPIED},
        "contracts": [
            {"contract": c.contract, "regret": c.regret, "loss": c.loss, "optimum": c.optimum}
            for c in summary.contracts
        ],
    }


def comparison_json(comparison: Comparison) -> JSONObject:
    """One paired difference."""
    return {
        "first": {key: getattr(comparison.first, key) for key in _WHO},
        "second": {key: getattr(comparison.second, key) for key in _WHO},
        "contracts": comparison.contracts,
        "same_contracts": comparison.first.basis == comparison.second.basis,
        "difference": comparison.difference.mean,
        "interval": comparison.difference.interval,
        "beyond_noise": comparison.beyond_noise,
    }
