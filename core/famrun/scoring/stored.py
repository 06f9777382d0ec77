"""The results of what is stored: record files, and the records inside Inspect logs."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import attrs

from famrun.common.errors import FamrunError
from famrun.contracts.selection import listed
from famrun.plugins.discovery import load_catalog
from famrun.records.files import find_records
from famrun.records.inspect_logs import is_log, read_log
from famrun.records.lines import read_lines
from famrun.scoring.scorer import Scorer
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.loaded import Catalog
from famrun.spec.result import Reason, Result, Unscored

Paths: TypeAlias = Path | str | Iterable[Path | str]

# These say that the wrong file was given, not that a record is false.
BAD_INPUT = (Reason.NOT_A_RECORD, Reason.TOO_LARGE)


def read_results(paths: Paths, *, budget: int = DEFAULT_BUDGET) -> Iterator[Result | Unscored]:
    """Replay and score each episode in these files, folders and logs, one at a time."""
    scorer = Scorer(load_catalog(), budget)
    for path, chosen in find_records(listed(paths)):
        yield from results_in(scorer, path, chosen)


def replay(
    paths: Paths, *, head: str | None = None, catalog: Catalog | None = None, budget: int = 0
) -> Iterator[Result]:
    """Judge each record, without its regret unless there is a `budget`. None is an error."""
    given, scorer, found = listed(paths), Scorer(catalog or load_catalog(), budget), False
    for path, chosen in find_records(given):
        for result in results_in(scorer, path, chosen, head):
            if isinstance(result, Result):
                found = True
                yield result
    if not found:
        raise FamrunError(
            f"No episode in {', '.join(map(str, given))} was scored, so none has a record."
        )


def results_in(
    scorer: Scorer, path: Path, chosen: str, head: str | None = None
) -> Iterator[Result | Unscored]:
    """The episodes in one file. Inside a log, each one's path is `LOG#EPISODE`."""
    if not is_log(path):
        yield attrs.evolve(scorer.score_lines(read_lines(path), head), path=str(path))
        return
    for name, planned, text in read_log(path, chosen, scorer.catalog):
        if isinstance(planned, Unscored):
            yield planned
            continue
        result = scorer.score_lines(text.split("\n"), head)
        if result.planned:
            # The log knows more than a record does of who played, and of what else was planned.
            known = {key: getattr(planned, key) for key in ("subject", "plan", "evaluation")}
            result = attrs.evolve(result, planned=attrs.evolve(result.planned, **known))
        yield attrs.evolve(result, path=f"{path}#{name}")
