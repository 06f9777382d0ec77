"""Reads and scores stored episodes: record files, and the records inside Inspect logs."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import attrs

from famrun.common.errors import FamrunError, look_up
from famrun.contracts.selection import listed
from famrun.framings.framing import framing_of
from famrun.plugins.discovery import load_catalog
from famrun.records.files import find_records
from famrun.records.inspect_logs import KEY, grade_in, is_log, read_log
from famrun.records.kinds import replay_other
from famrun.records.lines import read_lines
from famrun.records.replay import replay_lines
from famrun.records.words import Conversation, with_its_messages, words_in
from famrun.scoring.scorer import Scorer
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.kinds import OtherRecord
from famrun.spec.loaded import Catalog
from famrun.spec.result import Reason, Result, Unscored

Paths: TypeAlias = Path | str | Iterable[Path | str]
Stored: TypeAlias = Result | Unscored | OtherRecord

# These reasons mean that the user gave the wrong file, and not that a record was altered.
BAD_INPUT = (Reason.NOT_A_RECORD, Reason.TOO_LARGE)


def read_results(paths: Paths, *, budget: int = DEFAULT_BUDGET) -> Iterator[Result | Unscored]:
    """Replay and score each episode in these files, folders and logs, one at a time."""
    found = _everything(paths, Scorer(load_catalog(), budget), None)
    return (each for each in found if not isinstance(each, OtherRecord))


def read_others(paths: Paths, kind: str) -> Iterator[OtherRecord]:
    """Replay each record of a kind that a plugin defines, such as the probe's trials."""
    catalog = load_catalog()
    look_up(kind, catalog.record_kinds, noun="record kind", owner="This installation")
    found = (replay_other(path, catalog) for path, _ in find_records(listed(paths)))
    return (each for each in found if each and each.kind == kind)


def replay(
    paths: Paths, *, head: str | None = None, catalog: Catalog | None = None, budget: int = 0
) -> Iterator[Result]:
    """Replay each stored episode. Regret is computed only if a `budget` is given.

    Raises FamrunError if the paths hold no episode.
    """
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
    """Replay each record, including the kinds that plugins define.

    Raises FamrunError if the paths hold no record.
    """
    found = has_unscored = False
    for each in _everything(given := listed(paths), Scorer(catalog, budget), head):
        if isinstance(each, Unscored):
            has_unscored = True
        else:
            found = True
            yield each
    if found:
        return
    where = ", ".join(map(str, given))
    if has_unscored:
        raise FamrunError(f"No episode in {where} was scored, so none has a record.")
    raise FamrunError(
        f"No episode matches {where}. `famrun explain LOG` shows a log's episodes by name."
    )


def _everything(paths: Paths, scorer: Scorer, head: str | None) -> Iterator[Stored]:
    for path, chosen in find_records(listed(paths)):
        yield from results_in(scorer, path, chosen, head)


def results_in(
    scorer: Scorer, path: Path, chosen: str, head: str | None = None
) -> Iterator[Stored]:
    """The results in one file. For an Inspect log, each result's path is `LOG#EPISODE`."""
    if not is_log(path):
        result = scorer.score_lines(read_lines(path), head)
        other = None if result.verdict.ok else replay_other(path, scorer.catalog, head)
        yield other or attrs.evolve(result, path=str(path))
        return
    for name, planned, sample in read_log(path, chosen, scorer.catalog):
        if sample is None:
            assert isinstance(planned, Unscored)
            yield planned
            continue
        conversation = Conversation(sample.messages, sample.output.completion)
        result = score_logged(scorer, str(sample.store[KEY]), conversation, head)
        if result.planned:
            # The log describes the subject and the plan more fully than the record does.
            run = result.planned.run or planned.run
            known = attrs.evolve(
                result.planned,
                subject=planned.subject,
                source=planned.source,
                plan=planned.plan,
                run=run,
            )
            result = attrs.evolve(result, planned=known)
            if result.record.turns[-1].prose or result.has_closing_words:
                result = attrs.evolve(result, grade=grade_in(sample))
        yield attrs.evolve(result, path=f"{path}#{name}")


def score_logged(
    scorer: Scorer, text: str, conversation: Conversation, head: str | None = None
) -> Result:
    """Score the text of a record from an Inspect sample, and add what the model said there."""
    verdict = replay_lines(text.split("\n"), scorer.catalog, head=head)
    if verdict.record is None:
        return scorer.score_replayed(verdict)
    header = verdict.record.header
    framing = framing_of(scorer.catalog.family(header["family"]), header.get("framing"))
    record = with_its_messages(verdict.record, conversation, framing)
    result = scorer.score_replayed(attrs.evolve(verdict, record=record))
    return attrs.evolve(result, words=words_in(conversation, record, framing))
