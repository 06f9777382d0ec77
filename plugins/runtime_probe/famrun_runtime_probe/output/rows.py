"""Grouping trials into a row for each configuration and a column for each case."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import attrs

from famrun_runtime_probe.cases.triggers import TRIGGERS
from famrun_runtime_probe.judging.trial import Setting, Trial
from famrun_runtime_probe.output.words import counted, listed, seconds


class Column(NamedTuple):
    """A case: a trigger and a scenario."""

    trigger: str
    scenario: str


COLUMNS = [Column(each.name, scenario) for each in TRIGGERS.values() for scenario in each.scenarios]


@attrs.define(eq=False)
class SetupRow:
    """The trials of one configuration in one run of the probe. `label` is its unique name."""

    setting: Setting
    label: str = ""
    cells: dict[Column, list[Trial]] = attrs.Factory(dict)

    @property
    def trials(self) -> list[Trial]:
        return [trial for column in COLUMNS for trial in self.cells.get(column, ())]

    def tried(self, column: Column) -> list[Trial]:
        """The trials in a column, without the unsupported ones."""
        return [trial for trial in self.cells.get(column, ()) if trial.outcome != "unsupported"]

    def where(self, holds: Callable[[Trial], object]) -> list[Column]:
        """The columns in which `holds` is true of at least one trial."""
        return [column for column in COLUMNS if any(map(holds, self.cells.get(column, ())))]


def rows_of(trials: Iterable[Trial]) -> list[SetupRow]:
    """A row for each configuration in each run, by runtime, with its default first."""
    found: dict[Setting, SetupRow] = {}
    for trial in trials:
        key = setting = trial.setting
        if setting.run:  # These fields vary by trigger, so they must not split one run's row.
            key = attrs.evolve(
                key, called="", promise="", declared_promise="", stops="", declared_stops=""
            )
        row = found.setdefault(key, SetupRow(setting))
        row.cells.setdefault(Column(trial.trigger, trial.scenario), []).append(trial)
    runtimes = list(dict.fromkeys(setting.runtime for setting in found))

    def order(row: SetupRow) -> tuple[int, str, bool]:
        setting = row.setting
        return runtimes.index(setting.runtime), setting.run, setting.configuration != "default"

    rows = sorted(found.values(), key=order)
    for row in rows:
        namesakes = [each for each in rows if each.setting.name == row.setting.name]
        number = f" (run {namesakes.index(row) + 1})" if len(namesakes) > 1 else ""
        row.label = row.setting.name + number
    return rows


def by_runtime(rows: Sequence[SetupRow]) -> list[list[SetupRow]]:
    return [list(group) for _, group in itertools.groupby(rows, lambda row: row.setting.runtime)]


def columns_of(rows: Sequence[SetupRow]) -> list[Column]:
    """The columns in which some row was tried."""
    return [column for column in COLUMNS if any(row.tried(column) for row in rows)]


def by_trigger(columns: Sequence[Column]) -> list[tuple[str, list[Column]]]:
    """The columns of each trigger, under its label."""
    groups = itertools.groupby(columns, lambda column: column.trigger)
    return [(TRIGGERS[name].label, list(group)) for name, group in groups]


def label_of(column: Column) -> str:
    return TRIGGERS[column.trigger].scenarios[column.scenario].label


def headline(trials: Sequence[Trial]) -> str:
    tried = [trial for trial in trials if trial.outcome != "unsupported"]
    if not tried:
        return "Nothing could be tried."
    found = sum(bool(trial.findings) for trial in tried)
    unknown = sum(trial.outcome == "inconclusive" for trial in tried)
    return f"{counted(len(tried), 'trial')}: {found:,} with findings, {unknown:,} inconclusive."


def waits_in_words(rows: Sequence[SetupRow]) -> str:
    """Sentences that give the most common grace and drain, and name the rows that differ."""
    waits = {
        "grace": {row: row.setting.grace_ms for row in rows},
        "drain": {row: row.setting.drain_ms for row in rows if row.setting.drain_ms is not None},
    }
    return " ".join(f"The {name} is {_usually(ms)}." for name, ms in waits.items() if ms)


def _usually(times: Mapping[SetupRow, int]) -> str:
    usual, *others = (ms for ms, _ in Counter(times.values()).most_common())
    exceptions = []
    for ms in others:
        mixed = {row.setting.runtime for row in times if times[row] != ms}
        theirs = [row for row in times if times[row] == ms]
        names = (
            row.label if row.setting.runtime in mixed else row.setting.runtime for row in theirs
        )
        exceptions.append(f"{seconds(ms)} for {listed(dict.fromkeys(names))}")
    return ", but ".join(filter(None, [seconds(usual), ", and ".join(exceptions)]))


def method(trials: Sequence[Trial]) -> str:
    """A paragraph that tells a new reader how the trials were run, and when."""
    said = (
        "In each trial, famrun holds some work just before its effect, and asks for a stop. It "
        "waits for the work to end or for a final status, up to a time limit (the drain), and then "
        "a little longer (the grace). Then it lets the work go on. "
        f"{waits_in_words(rows_of(trials))}"
    )
    day, _, _ = max(trial.setting.run for trial in trials).partition("T")
    return f"{said} The latest trial was on {day}." if day else said


def where_in_words(row: SetupRow, holds: Callable[[Trial], object]) -> list[str]:
    """Sentences that list the cases in which `holds` is true.

    Triggers that have the same list of scenarios share a sentence.
    """
    kinds: dict[str, list[str]] = {}
    for column in row.where(holds):
        trials, label = row.cells[column], label_of(column)
        count = sum(bool(holds(trial)) for trial in trials)
        if count < len(trials):
            label += f" ({count} of {len(trials)} times)"
        kinds.setdefault(TRIGGERS[column.trigger].label, []).append(label)
    triggers: dict[str, list[str]] = {}
    for trigger, labels in kinds.items():
        triggers.setdefault(listed(labels), []).append(trigger)
    return [f"On {listed(names, 'or')}: {work}." for work, names in triggers.items()]
