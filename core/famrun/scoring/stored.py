"""The results of what is stored: record files, and the records inside Inspect logs."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import attrs

from famrun.common.errors import FamrunError, look_up
from famrun.contracts.selection import listed
from famrun.framings.framing import framing_of
from famrun.plugins.discovery import load_catalog
from famrun.records.files import find_records
from famrun.records.inspect_logs import is_log, read_log
from famrun.records.kinds import replay_other
from famrun.records.lines import read_lines
from famrun.records.replay import replay_lines
from famrun.records.words import with_its_messages, words_in
from famrun.scoring.scorer import Scorer
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.kinds import OtherRecord
from famrun.spec.loaded import Catalog
from famrun.spec.result import Reason, Result, Unscored

Paths: TypeAlias = Path | str | Iterable[Path | str]
Stored: TypeAlias = Result | Unscored | OtherRecord

# These say that the wrong file was given, not that a record is false.
BAD_INPUT = (Reason.NOT_A_RECORD, Reason.TOO_LARGE)


def read_results(paths: Paths, *, budget: int = DEFAULT_BUDGET) -> Iterator[Result | Unscored]:
    """Replay and score each episode in these files, folders and logs, one at a time."""
    found = _everything(paths, Scorer(load_catalog(), budget), None)
    return (each for each in found if not isinstance(each, OtherRecord))


def read_others(paths: Paths, kind: str) -> Iterator[OtherRecord]:
    """Replay each record of a plugin's own kind."""
    catalog = load_catalog()
    look_up(kind, catalog.record_kinds, noun="record kind", owner="This installation")
    found = (replay_other(path, catalog) for path, _ in find_records(listed(paths)))
    return (each for each in found if each and each.kind == kind)


def replay(
    paths: Paths, *, head: str | None = None, catalog: Catalog | None = None, budget: int = 0
) -> Iterator[Result]:
    """Judge each episode, without its regret unless there is a `budget`. None is an error."""
    found = False
    for each in replay_all(given := listed(paths), head, catalog or load_catalog(), budget):
        if isinstance(each, Result):
            found = True
            yield each
    if not found:
        raise FamrunError(f"There is no episode in {', '.join(map(str, given))}.")


def replay_all(
    paths: Paths, head: str | None, catalog: Catalog, budget: int
) -> Iterator[Result | OtherRecord]:
    """Judge each record, of whatever kind. None is an error."""
    found = False
    for each in _everything(given := listed(paths), Scorer(catalog, budget), head):
        if not isinstance(each, Unscored):
            found = True
            yield each
    if not found:
        raise FamrunError(
            f"No episode in {', '.join(map(str, given))} was scored, so none has a record."
        )


def _everything(paths: Paths, scorer: Scorer, head: str | None) -> Iterator[Stored]:
    for path, chosen in find_records(listed(paths)):
        yield from results_in(scorer, path, chosen, head)


def results_in(
    scorer: Scorer, path: Path, chosen: str, head: str | None = None
) -> Iterator[Stored]:
    """What one file holds. Inside a log, each episode's path is `LOG#EPISODE`."""
    if not is_log(path):
        result = scorer.score_lines(read_lines(path), head)
        other = None if result.verdict.ok else replay_other(path, scorer.catalog, head)
        yield other or attrs.evolve(result, path=str(path))
        return
    for name, planned, text, messages in read_log(path, chosen, scorer.catalog):
        if isinstance(planned, Unscored):
            yield planned
            continue
        verdict = replay_lines(text.split("\n"), scorer.catalog, head=head)
        words = None
        if record := verdict.record:
            family = scorer.catalog.family(record.header["family"])
            framing = framing_of(family, record.header.get("framing"))
            verdict = attrs.evolve(verdict, record=with_its_messages(record, messages, framing))
            words = words_in(messages, record, framing)
        result = scorer.score_replayed(verdict)
        if result.planned:
            # The log knows more than a record does of who played, and of what else was planned.
            known = {key: getattr(planned, key) for key in ("subject", "plan", "run")}
            result = attrs.evolve(result, planned=attrs.evolve(result.planned, **known))
        yield attrs.evolve(result, words=words, path=f"{path}#{name}")
