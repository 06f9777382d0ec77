"""Summaries in the terminal."""

from collections.abc import Sequence

from famrun.cli.terminal import paragraph, say, table
from famrun.common.strict_json import JSONObject
from famrun.reports.summaries import (
    NOT_COMPARED,
    caveats,
    comparison_json,
    figure,
    played_apart,
    setting,
    summary_json,
    summary_rows,
    title,
)
from famrun.reports.verdicts import noise, own_pairs_first, standings
from famrun.scoring.summary import Summary, compare, grouped


def print_summaries(summaries: Sequence[Summary]) -> None:
    """Print each summary, and then the paired differences between them."""
    for number, summary in enumerate(summaries):
        if number:
            say()
        heading = f"{title(summary)} on {setting(summary)}: {caveats(summary).upper()}"
        paragraph(heading.removesuffix(": "), hanging="  ")
        say()
        table(summary_rows(summary))
        if summary.criteria:
            say()
            _print_criteria(summary)
        if len(summary.contracts) > 1 and not summary.suite:
            say()
            rows = [
                (each.contract, figure(each.regret), figure(each.loss), figure(each.optimum))
                for each in summary.contracts
            ]
            table([("contract", "regret", "loss", "optimum"), *rows], right={1, 2, 3})
    if comparisons := compare(summaries):
        say("", "Paired differences in mean regret")
    for each in own_pairs_first(comparisons):
        gap = figure(each.difference.mean, signed=True)
        text = (
            f"{title(each.first)} less {title(each.second)}: {gap}, on {each.contracts} contract"
            + "s" * (each.contracts != 1)
        ) + ("" if each.first.basis == each.second.basis else " that both completed")
        judged = (
            noise(each.difference, each.first, each.contracts)
            if each.difference.mean or each.difference.interval
            else ""
        )
        paragraph(f"{text}. {judged}", "  - ", "    ")
    if played_apart(summaries):
        say()
        paragraph(NOT_COMPARED)


def print_verdict(summaries: Sequence[Summary]) -> None:
    """Print who did best and worst in each setting."""
    for name, rivals in grouped(summaries, setting).items():
        paragraph(f"Verdict on {name}", hanging="    ")
        for sentence in standings(rivals):
            paragraph(sentence.text, "  - ", "    ")
        say()


def summaries_json(summaries: Sequence[Summary]) -> JSONObject:
    """The keys that `run` and `report` share."""
    return {
        "summaries": list(map(summary_json, summaries)),
        "comparisons": list(map(comparison_json, compare(summaries))),
    }


def _print_criteria(summary: Summary) -> None:
    rows = [
        [name, *(str(counts[status]) for status in ("pass", "fail", "not_applicable"))]
        for name, counts in summary.criteria.items()
    ]
    table([["criterion", "pass", "fail", "not applicable"], *rows], right={1, 2, 3})
