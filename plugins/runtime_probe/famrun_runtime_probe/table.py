"""The results as text: for a terminal, and as a Markdown page."""

import itertools
import re
import textwrap
from collections.abc import Sequence

import tabulate

from famrun_runtime_probe.results import Row, cell, columns_of, headline, legend, rows_of, sentences
from famrun_runtime_probe.trial import Trial

WIDTH = 80

_PROMISES = (
    "The grace is how long each runtime had to stop. A finding is a breach only under the promise "
    '"ended"; under "requested", a runtime does not claim that cancelled work has stopped.'
)
_FOLDED = {
    "cooperative": "coop-\nerative",
    "blocking": "block-\ning",
    "just_landed": "just\nlanded",
    "finished": "fin-\nished",
    "next_step": "next\nstep",
    "restart": "re-\nstart",
    "resume": "re-\nsume",
}


def wrapped(text: str, indent: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, indent, " " * len(indent), break_on_hyphens=False)
    return wrapper.wrap(text)


def text_of(trials: Sequence[Trial]) -> list[str]:
    """One table, and under it each finding."""
    rows = rows_of(trials)
    lines = [*wrapped(headline(trials)), "", *_table(rows), ""]
    lines += [f"  {word:<5}{meaning}" for word, meaning in legend(rows)]
    if any(trial.findings for trial in trials):
        lines += ["", *wrapped(_PROMISES)]
    for row in rows:
        said = list(sentences(row, rows))
        if said or row.setting.mends:
            lines += ["", *wrapped(f"{row.label}: {about(row)}")]
            lines += [line for text in said or ["No finding."] for line in wrapped(text, "  - ")]
    return lines


def about(row: Row) -> str:
    setting = row.setting
    verb = "Promise" if setting.promise == setting.declared_promise else "Held to"
    return f"{setting.description} {verb}: {setting.promise}.".strip()


def _table(rows: Sequence[Row]) -> list[str]:
    columns, body = columns_of(rows), []
    for before, row in itertools.pairwise([None, *rows]):
        assert row
        under = before and before.setting.runtime == row.setting.runtime
        label = row.label.replace(f"{row.setting.runtime}/", "  ", 1) if under else row.label
        body.append([label, *(cell(row.cells.get(name, ())) for name in columns)])
    for headers in (columns, [_FOLDED.get(name, name) for name in columns]):
        folded = [header.rpartition("\n") for header in ["", *headers]]
        top = [list(line) for line in zip(*folded, strict=True) if any(map(str.strip, line))]
        widths = [max(map(len, column)) for column in zip(*top, *body, strict=True)]
        gap = 2 if sum(widths) + 2 * len(columns) <= WIDTH else 1
        if gap == 2:
            break
    return [(" " * gap).join(map(str.ljust, line, widths)).rstrip() for line in [*top, *body]]


def markdown_of(trials: Sequence[Trial]) -> list[str]:
    """The same, with each runtime's version and what it documents."""
    rows = rows_of(trials)
    columns = columns_of(rows)
    body = [[_text(row.label), *(cell(row.cells.get(n, ())) for n in columns)] for row in rows]
    table = tabulate.tabulate(body, ["", *columns], "github", disable_numparse=True)
    lines = ["# What the probe found", "", "This page is the output of `famrun probe --markdown`."]
    lines += [headline(trials), "", *table.splitlines(), ""]
    lines += [f"- `{word}`: {meaning}" for word, meaning in legend(rows)]
    for before, row in itertools.pairwise([None, *rows]):
        assert row
        setting, is_new = row.setting, not before or before.setting.runtime != row.setting.runtime
        if is_new:
            lines += ["", _text(f"## {setting.runtime} {setting.version}").rstrip()]
        source = (
            ""
            if before and not is_new and before.setting.source == setting.source
            else setting.source
        )
        lines += [
            "",
            f"**{_text(setting.configuration)}.** {_text(f'{about(row)} {source}'.strip())}",
        ]
        lines += ["", *(f"- {_text(text)}" for text in [*sentences(row, rows)] or ["No finding."])]
    return lines


def _text(text: str) -> str:
    """An adapter's words may have `code` in them, and no other mark-up."""
    return re.sub(r"(`[^`|]+`)|([\\<>\[\]|*`])", lambda it: it[1] or f"\\{it[2]}", text)
