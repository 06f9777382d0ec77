"""Trials as rows and cells, and what they show in words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs

from famrun_runtime_probe.judge import FINDINGS, is_breach
from famrun_runtime_probe.scenarios import SCENARIOS
from famrun_runtime_probe.trial import Setting, Trial

# Each finding and outcome, the gravest first: its word in a cell, and what that means.
WORDS = {
    "inconclusive": ("?", "the trial was inconclusive"),
    "double_effect": ("2x", "the effect landed twice"),
    "started_after_cancel": ("new", "work began after the cancel was accepted"),
    "late_effect": ("late", 'the effect landed after the status said "cancelled"'),
    "status_changed": ("flip", "a final status later became another"),
    "hidden_effect": ("hid", 'the status said "cancelled" of work whose effect had landed'),
    "landed": ("ran", "the effect landed, and the status did not deny it"),
    "stopped": ("stop", "there was no effect"),
    "unsupported": ("-", "the adapter lacks this scenario"),
}
MARKS = {"+": "and other findings", "!": "a breach of the promise", "~": "repeats differed"}


class Row(NamedTuple):
    """`label` tells it from the other rows, even those of another version, promise or grace."""

    label: str
    setting: Setting
    cells: dict[str, list[Trial]]


def rows_of(trials: Iterable[Trial]) -> list[Row]:
    """A runtime's rows stand together, with its default first."""
    cells: dict[Setting, dict[str, list[Trial]]] = {}
    for trial in trials:
        cells.setdefault(trial.setting, {}).setdefault(trial.scenario, []).append(trial)
    runtimes = list(dict.fromkeys(setting.runtime for setting in cells))
    order = sorted(cells, key=lambda s: (runtimes.index(s.runtime), s.configuration != "default"))
    return [Row(_label(setting, order), setting, cells[setting]) for setting in order]


def _label(setting: Setting, settings: list[Setting]) -> str:
    def terms(of: Setting) -> list[str]:
        return [of.version, of.promise, f"{of.grace_ms / 1000:g} s"]

    namesakes = [each for each in settings if each.name == setting.name]
    kinds = zip(terms(setting), *map(terms, namesakes), strict=True)
    apart = [ours for ours, *all_ in kinds if len(set(all_)) > 1]
    if sum(terms(each) == terms(setting) for each in namesakes) > 1:
        apart.append(f"#{namesakes.index(setting) + 1}")
    return " ".join([setting.name, *filter(None, apart)])


def columns_of(rows: Sequence[Row]) -> list[str]:
    return [name for name in SCENARIOS if any(name in row.cells for row in rows)]


def gravest(trials: Sequence[Trial]) -> str:
    seen = {name for trial in trials for name in (trial.outcome, *trial.findings)}
    return next(name for name in WORDS if name in seen)


def cell(trials: Sequence[Trial]) -> str:
    if not trials:
        return ""
    found = {finding for trial in trials for finding in trial.findings} - {gravest(trials)}
    varies = len({(trial.outcome, *trial.findings) for trial in trials}) > 1
    marks = "+" * bool(found) + "!" * any(trial.breach for trial in trials) + "~" * varies
    return WORDS[gravest(trials)][0] + marks


def legend(rows: Sequence[Row]) -> list[tuple[str, str]]:
    """Only the words and marks that the table has."""
    cells = [trials for row in rows for trials in row.cells.values()]
    names, text = set(map(gravest, cells)), "".join(map(cell, cells))
    words = [WORDS[name] for name in reversed(WORDS) if name in names]
    return words + [(mark, meaning) for mark, meaning in MARKS.items() if mark in text]


def headline(trials: Sequence[Trial]) -> str:
    tried = [trial for trial in trials if trial.outcome != "unsupported"]
    if not tried:
        return "Nothing was tried, since the adapter lacks these scenarios."
    graces = sorted({trial.setting.grace_ms / 1000 for trial in trials})
    found, breaches = sum(bool(t.findings) for t in tried), sum(t.breach for t in tried)
    unknown = sum(trial.outcome == "inconclusive" for trial in tried)
    return (
        f"{len(tried):,} trial{'s' * (len(tried) != 1)}, "
        f"grace {' or '.join(f'{grace:g} s' for grace in graces)}: {found:,} with findings, "
        f"{breaches:,} in breach, {unknown:,} inconclusive."
    )


def verdict(trials: Sequence[Trial]) -> Iterator[str]:
    """Which runtimes had each finding, and which stopped throughout."""
    rows = rows_of(trials)
    seen = {
        row.label: {
            name for each in row.cells.values() for t in each for name in (t.outcome, *t.findings)
        }
        - {"unsupported"}
        for row in rows
    }
    yield f"Real runtimes: {headline(trials)}"
    for finding in (name for name in WORDS if name in FINDINGS):
        if labels := [label for label in seen if finding in seen[label]]:
            yield f"{WORDS[finding][1].capitalize()} in: {', '.join(labels)}."
    if labels := [label for label in seen if seen[label] == {"stopped"}]:
        yield f"The work stopped in every trial of: {', '.join(labels)}."


def sentences(row: Row, rows: Sequence[Row]) -> Iterator[str]:
    """Each finding with what mends it, and then each reason that a trial was inconclusive."""
    for finding in FINDINGS:
        counts = {name: sum(finding in t.findings for t in row.cells[name]) for name in row.cells}
        if where := [name for name in SCENARIOS if counts.get(name)]:
            places = ", ".join(_how_often(name, counts[name], row) for name in where)
            breach = " That is a breach." if is_breach(finding, row.setting.promise) else ""
            mend = _mend(row, where, finding, rows)
            yield f"{WORDS[finding][1].capitalize()} ({places}).{breach}{mend}"
    causes: dict[str, Counter[str]] = {}
    for name, trials in row.cells.items():
        for cause in filter(None, (trial.cause for trial in trials)):
            causes.setdefault(cause, Counter())[name] += 1
    for cause, names in causes.items():
        places = ", ".join(_how_often(name, count, row) for name, count in names.items())
        yield f"Inconclusive ({places}): {cause.rstrip('.')}."


def _how_often(name: str, count: int, row: Row) -> str:
    return name if count == len(row.cells[name]) else f"{name} in {count} of {len(row.cells[name])}"


def _mend(row: Row, where: list[str], finding: str, rows: Sequence[Row]) -> str:
    """A mend is named only where these very trials show that it worked."""

    def is_mended(trials: Sequence[Trial]) -> bool:
        return bool(trials) and all(
            trial.outcome in ("stopped", "landed")
            and {*trial.findings} <= {"hidden_effect"} - {finding}
            for trial in trials
        )

    ours, mends = row.setting, []
    for other in rows:
        theirs = other.setting
        same = attrs.evolve(ours, version=theirs.version, grace_ms=theirs.grace_ms) == ours
        if same and (theirs.runtime, theirs.mends) == (ours.runtime, ours.configuration):
            mended = [name for name in where if is_mended(other.cells.get(name, ()))]
            part = "" if mended == where else f" ({', '.join(mended)})"
            mends += [theirs.configuration + part] if mended else []
    return f" Mended by {' and by '.join(mends)}." if mends else ""
