"""Episodes as a table or as a scorecard."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import click

from famrun.cli.terminal import paragraph, say, table, warn
from famrun.common.exact import exact_text
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.result import Result

_SHOWN = 8
_IMPOSED = {"invalid_call": "(invalid call)", "silent_stop": "(stopped)", "abort": "(aborted)"}
# What a cell of the scorecard may say in place of its failures, the gravest first.
_GRAVE = ("UNVERIFIED", "ABORTED")


class EpisodeList:
    """Keeps only what it will print. Unless `verbose`, long lists are cut short or left out."""

    def __init__(self, family: LoadedFamily, *, verbose: bool) -> None:
        self._family = family
        self._verbose = verbose
        self._contracts: dict[str, Contract] = {}
        self._rows: list[Sequence[str]] = []
        self._marks: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._failed: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._mishaps: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, result: Result) -> None:
        record = result.record
        place = record.contract.name, record.world
        self._contracts.setdefault(record.contract.name, record.contract)
        if self._family.has.criteria:
            judged = any(found.judged for found in result.criteria.values())
            marks = (not result.verdict.ok, record.aborted is not None, judged)
            self._marks[place].update(compress((*_GRAVE, "pass"), marks))
            self._failed[place].update(result.failed)
        elif self._verbose or len(self._rows) <= _SHOWN:
            regret = "n/a" if result.regret is None else exact_text(result.regret)
            actions = (_IMPOSED.get(turn.origin) or str(turn.action) for turn in record.turns)
            self._rows.append((*place, exact_text(result.loss), regret, ", ".join(actions)))
        for text in _mishaps(result, self._verbose):
            self._mishaps[text].append(place)

    def print(self) -> None:
        if played := dict.fromkeys(world for _, world in self._marks):
            worlds = [w for w in {**self._family.prior, **played} if w in played]
            rows = [[name, *(self._cell((name, w)) for w in worlds)] for name in self._contracts]
            say()
            table([["contract", *worlds], *rows])
        elif self._rows and (self._verbose or len(self._rows) <= _SHOWN):
            say()
            table([("contract", "world", "loss", "regret", "actions"), *self._rows], right={2, 3})
        lines = [f"{self._listed(places)}: {text}" for text, places in self._mishaps.items()]
        print_list(lines, verbose=self._verbose)
        print_terms(self._family, self._contracts.values())

    def _cell(self, place: tuple[str, str]) -> str:
        if place not in self._marks:
            return "unscored"
        marks, failed = self._marks[place], self._failed[place]
        usual = f"FAIL {len(failed)}" if failed else "pass" if marks else "not applicable"
        return next((mark for mark in _GRAVE if mark in marks), usual)

    def _listed(self, places: list[tuple[str, str]]) -> str:
        if self._verbose or len(places) == 1:
            return "; ".join(map(", ".join, places))
        return f"{', '.join(places[0])} and {len(places) - 1:,} more"


def warn_of_no_regret(reasons: Iterable[str | None]) -> None:
    """Say why a regret is missing, unless this command has said so already."""
    said = click.get_current_context().meta.setdefault(__name__, set())
    for reason in filter(None, reasons):
        if reason not in said and len(said) < _SHOWN:
            said.add(reason)
            warn(f"Warning: some episodes get a loss, but no regret. {reason}")


def print_list(lines: Sequence[str], *, verbose: bool) -> None:
    """Print the first few of some lines, or all of them."""
    shown = lines if verbose else lines[:_SHOWN]
    if lines:
        say()
    for line in shown:
        paragraph(line, "  - ", "    ")
    if len(shown) < len(lines):
        say(f"  and {len(lines) - len(shown):,} more, which --verbose lists")


def print_terms(family: LoadedFamily, contracts: Iterable[Contract]) -> None:
    """Print what was agreed before the run, once for each group of contracts that share it."""
    groups = defaultdict(list)
    for contract in contracts:
        if family.display.terms:
            groups[family.display.terms(contract.timing)].append(contract.name)
    if groups:
        say()
    for terms, names in groups.items():
        paragraph(f"Agreed before the run: {terms} (under {', '.join(names)}).", hanging="  ")


def _mishaps(result: Result, verbose: bool) -> Iterator[str]:
    if result.record.aborted:
        yield f"aborted: {result.record.aborted}"
    if result.verdict.fault:
        yield f"fails replay: {result.verdict.fault}"
    if result.invalid_steps:
        first = result.record.turns[result.invalid_steps[0]]
        cause = first.cause or f"{first.action} names nothing that exists."
        yield f"invalid calls: {len(result.invalid_steps)}. The first: {cause}"
    if verbose or not result.record.aborted:
        for name, judgement in result.criteria.items():
            failures = judgement.failures if verbose else judgement.failures[:1]
            yield from (f"{name} at {failure}" for failure in failures)
