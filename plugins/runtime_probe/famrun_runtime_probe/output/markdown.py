"""The results as Markdown: comparison tables, and optionally each configuration's set-up."""

import re
from collections.abc import Iterable, Iterator, Sequence

from famrun_runtime_probe.judging.trial import Trial
from famrun_runtime_probe.output import accounts, comparison, words
from famrun_runtime_probe.output.cells import cell
from famrun_runtime_probe.output.comparison import Line
from famrun_runtime_probe.output.rows import SetupRow, by_runtime, label_of, method, rows_of

_NOT_TRIED = "-"


def markdown_of(trials: Sequence[Trial], details: bool = False) -> list[str]:
    rows = rows_of(trials)
    tables = list(comparison.tables_of(rows))
    shown = (cell(each) for table in tables for line in table.lines for each in line.cells)
    key = f"{words.key_to(shown)} A dash is a case that was not tried. {words.CHECKS} {words.FIXES}"
    lines = [f"# {words.TITLE}", "", _text(comparison.answer(rows))]
    lines += ["", _text(method(trials)), "", _text(key)]
    for table in tables:
        heads = ["", "called", "mode and settings", *map(label_of, table.columns), "the fix"]
        lines += ["", f"## {table.title}", "", *_table(heads, map(_cells, table.lines))]
    if wordings := comparison.wordings_of(rows):
        lines += ["", f"## {words.TOLD}", "", words.RECEIPTS, ""]
        quotes = [[row.label, *map(words.quoted, told)] for row, told in wordings.items()]
        lines += _table(["", *words.TOLD_HEADS], quotes)
    if findings := comparison.other_findings(rows):
        lines += ["", "## Other findings", ""]
        for finding, by_row in findings.items():
            places = [f"{row.label} ({_where(trials)})" for row, trials in by_row.items()]
            lines.append(_text(f"- {words.meaning_of(finding)} In {words.listed(places)}."))
    versions = [
        f"{first.setting.runtime} {first.setting.version}" for first, *_ in by_runtime(rows)
    ]
    lines += ["", "## Versions", "", _text(f"{words.listed(map(str.strip, versions))}.")]
    return [*lines, *set_ups_of(rows)] if details else lines


def set_ups_of(rows: Sequence[SetupRow]) -> Iterator[str]:
    """A section for each configuration: its set-up, its documented guarantees, and any fix."""
    sources, fixes = set(), {"": ""}
    for row in rows:
        setting = row.setting
        yield from ["", _text(f"## {row.label}"), "", _text(" ".join(accounts.set_up_of(row)))]
        if setting.source and (setting.runtime, setting.source) not in sources:
            sources.add((setting.runtime, setting.source))
            yield from ["", _text(setting.source)]
        if setting.fix not in fixes:
            fixes[setting.fix] = row.label
            yield from ["", *(f"    {line}".rstrip() for line in setting.fix.splitlines())]
        elif setting.fix:
            yield from ["", _text(f"It uses the same code as {fixes[setting.fix]}.")]


def _cells(line: Line) -> list[str]:
    cells = [cell(trials) if trials else _NOT_TRIED for trials in line.cells]
    fixes = "; ".join(f"`{fix.row.setting.configuration}` {fix.text}" for fix in line.fixes)
    return [line.row.label, line.called, line.how, *cells, fixes]


def _where(trials: Sequence[Trial]) -> str:
    """List where trials occurred: by scenario for a cancel, and by trigger for any other stop."""
    names = (trial.scenario if trial.trigger == "cancel" else trial.trigger for trial in trials)
    return ", ".join(dict.fromkeys(names))


def _table(heads: list[str], lines: Iterable[list[str]]) -> list[str]:
    written = [f"|{' |'.join(map(_text, line))}|" for line in [heads, *lines]]
    return [written[0], "|---" * len(heads) + "|", *written[1:]]


def _text(text: str) -> str:
    """Escape Markdown in text from an adapter, leaving `code` spans as they are."""

    def escaped(found: re.Match[str]) -> str:
        return found["code"] or f"\\{found['mark']}"

    return re.sub(r"(?P<code>`[^`|]+`)|(?P<mark>[\\<>\[\]|*`])", escaped, text)
