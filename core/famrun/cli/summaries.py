"""Summaries in the terminal."""

from collections.abc import Sequence

from famrun.cli.terminal import paragraph, say, table
from famrun.common.groups import grouped
from famrun.common.strict_json import JSONObject
from famrun.reports.levels import AcrossLevels, across_levels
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
from famrun.reports.verdicts import Names, gaps_in_words, own_pairs_first, standings
from famrun.scoring.comparisons import compare
from famrun.scoring.summary import Summary


def print_summaries(summaries: Sequence[Summary]) -> None:
    """Print each summary, then each subject across levels, and then the paired differences."""
    for number, summary in enumerate(summaries):
        if number:
            say()
        _print_summary(summary)
    for levels in across_levels(summaries):
        _print_levels(levels)
    for name, rivals in grouped(summaries, setting).items():
        _print_comparisons(name, rivals)
    if played_apart(summaries):
        say()
        paragraph(NOT_COMPARED)


def _print_summary(summary: Summary) -> None:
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


def _print_levels(levels: AcrossLevels) -> None:
    say()
    paragraph(levels.heading, hanging="  ")
    rows = [
        [str(row.level), *(row.cells[it].text if it in row.cells else "" for it in levels.columns)]
        for row in levels.rows
    ]
    cells = [[text.replace("95%: ", "") for text in row] for row in rows]
    table([["level", *levels.columns], *cells], right={0})
    say("  Each range is a 95% interval.")
    for row in levels.rows:
        if row.note:
            say(f"  Level {row.level}: {row.note}.")


def _print_comparisons(setting_name: str, rivals: Sequence[Summary]) -> None:
    if comparisons := compare(rivals):
        say()
        paragraph(f"Paired differences on {setting_name}", hanging="    ")
    for each in own_pairs_first(comparisons):
        heading, sentences = gaps_in_words(each, Names(rivals))
        paragraph(heading, "  ", "      ")
        for sentence in sentences:
            paragraph(sentence, "    - ", "      ")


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
