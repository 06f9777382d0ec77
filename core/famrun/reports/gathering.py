"""Replaying and scoring everything that goes into a report, on several cores if that pays."""

import functools
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import attrs

from famrun.common.errors import FamrunError
from famrun.common.strict_json import JSONObject
from famrun.common.workers import in_order, local_pool
from famrun.plugins.discovery import load_catalog
from famrun.records.files import find_records
from famrun.reports.timelines import episode_row
from famrun.scoring.scorer import Scorer
from famrun.scoring.stored import results_in
from famrun.scoring.tally import Tally
from famrun.spec.loaded import Catalog
from famrun.spec.result import Fault, Result, Unscored

# Files go to workers in batches of this size, and starting a worker costs about as much as one.
BATCH = 200

_installed = functools.cache(load_catalog)


@attrs.define
class Report:
    """What was found. A record that fails replay is among the `faults`, and counts nowhere."""

    tally: Tally = attrs.Factory(Tally)
    rows: list[JSONObject] = attrs.Factory(list)
    faults: list[tuple[str, Fault]] = attrs.Factory(list)
    unscored: Counter[str] = attrs.Factory(Counter)
    verifiers: set[str] = attrs.Factory(set)

    def add(self, catalog: Catalog, result: Result | Unscored) -> None:
        self.tally.add(result)
        if isinstance(result, Unscored):
            self.unscored[result.cause] += 1
        elif result.verdict.fault:
            self.faults.append((str(result.path), result.verdict.fault))
        else:
            self.rows.append(episode_row(catalog.family(result.record.header["family"]), result))
            self.verifiers.update(result.verdict.verifiers)

    def merge(self, other: "Report") -> None:
        self.tally.merge(other.tally)
        self.rows += other.rows
        self.faults += other.faults
        self.unscored += other.unscored
        self.verifiers |= other.verifiers


def gather(paths: Iterable[Path], catalog: Catalog, *, budget: int, jobs: int) -> Report:
    """Replay and score every stored episode. Workers load the installed plugins for themselves."""
    # A record's name starts with its contract, so in this order one solver serves many records.
    files = sorted(find_records(paths), key=lambda found: found[0].name)
    batches = [files[start : start + BATCH] for start in range(0, len(files), BATCH)]
    if (workers := min(jobs, len(batches) // 2)) < 2:
        report = _read(budget, files, catalog)
    else:
        report = Report()
        with local_pool(workers) as (pool, _):
            for part in in_order(
                pool, functools.partial(_read, budget), batches, ahead=2 * workers
            ):
                report.merge(part)
    if not (report.rows or report.faults or report.unscored):
        raise FamrunError("There is no famrun episode in those logs. Give the task's own log.")
    return report


def _read(budget: int, files: list[tuple[Path, str]], catalog: Catalog | None = None) -> Report:
    scorer, report = Scorer(catalog or _installed(), budget), Report()
    for path, chosen in files:
        for result in results_in(scorer, path, chosen):
            report.add(scorer.catalog, result)
    return report
