"""Replaying and scoring everything that goes into a report, on several cores if that pays."""

import contextlib
import functools
from collections.abc import Iterable
from pathlib import Path

import attrs

from famrun.common.errors import FamrunError
from famrun.common.strict_json import JSONObject
from famrun.common.workers import on_local_cores
from famrun.plugins.discovery import load_catalog
from famrun.records.files import find_records
from famrun.records.kinds import reader_of
from famrun.reports.timelines import episode_row
from famrun.scoring.scorer import Scorer
from famrun.scoring.stored import Stored, results_in
from famrun.scoring.summary import grouped
from famrun.scoring.tally import EpisodeKey, Tally
from famrun.spec.kinds import OtherRecord, Shown
from famrun.spec.loaded import Catalog
from famrun.spec.result import Fault, Unscored

# Files go to workers in batches of this size, and starting a worker costs about as much as one.
BATCH = 200

_installed = functools.cache(load_catalog)


@attrs.define
class Report:
    """What was found. A record that fails replay is among the `faults`, and counts nowhere."""

    tally: Tally = attrs.Factory(Tally)
    faults: list[tuple[str, Fault]] = attrs.Factory(list)
    verifiers: set[str] = attrs.Factory(set)
    no_regret: set[str] = attrs.Factory(set)
    others: dict[str, OtherRecord] = attrs.Factory(dict)
    _rows: dict[EpisodeKey, JSONObject] = attrs.Factory(dict)

    def rows(self) -> list[JSONObject]:
        """A row for each episode that counts. That of an unscored one has only its cause."""
        keys = sorted(self.tally.episodes(), key=lambda key: (key.who.suite or (), *key[1:]))
        rows = [self._rows[key] for key in keys]
        return sorted(rows, key=lambda row: [row.get(k, "") for k in ("contract", "subject")])

    def add(self, catalog: Catalog, result: Stored) -> None:
        if isinstance(result, OtherRecord):
            if result.verdict.fault:
                self.faults.append((result.path, result.verdict.fault))
            else:
                self.others[str(result.verdict.head)] = result
            self.verifiers.update(result.verdict.verifiers)
            return
        key = self.tally.add(result)
        if isinstance(result, Unscored):
            self._keep(key, {"unscored": result.cause})
        elif result.verdict.fault:
            self.faults.append((str(result.path), result.verdict.fault))
        else:
            self._keep(key, episode_row(catalog.family(result.record.header["family"]), result))
            self.verifiers.update(result.verdict.verifiers)
            self.no_regret.update(filter(None, [result.no_regret]))

    def others_shown(self, catalog: Catalog) -> list[Shown]:
        """What each plugin makes of the records of its own kind."""
        kinds = grouped(map(self.others.__getitem__, sorted(self.others)), lambda each: each.kind)
        return [reader_of(catalog.record_kinds[k]).summarise(kinds[k]) for k in sorted(kinds)]

    def merge(self, other: "Report") -> None:
        self.tally.merge(other.tally)
        for key, row in other._rows.items():
            self._keep(key, row)
        self.others |= other.others
        self.faults += other.faults
        self.verifiers |= other.verifiers
        self.no_regret |= other.no_regret

    def _keep(self, key: EpisodeKey | None, row: JSONObject) -> None:
        """Of an episode's copies, the same one is shown whichever came first."""
        assert key is not None
        self._rows[key] = min(
            self._rows.get(key, row), row, key=lambda it: it.get("head") or it["unscored"]
        )


def gather(paths: Iterable[Path], catalog: Catalog, *, budget: int, jobs: int) -> Report:
    """Replay and score every stored episode. Workers load the installed plugins for themselves."""
    # A record's name starts with its contract, so in this order one solver serves many records.
    files = sorted(find_records(paths), key=lambda found: (found[0].name, found))
    batches = [files[start : start + BATCH] for start in range(0, len(files), BATCH)]
    if (workers := min(jobs, len(batches) // 2)) < 2:
        report = _read(budget, files, catalog)
    else:
        report = Report()
        work = functools.partial(_read, budget)
        with contextlib.closing(on_local_cores(work, batches, workers)) as parts:
            for part in parts:
                report.merge(part)
    if not (report.tally.plans or report.faults or report.others):
        fix = "Give the task's own log, and after any # the start of an episode's name."
        raise FamrunError(f"There is no such famrun episode in those logs. {fix}")
    return report


def _read(budget: int, files: list[tuple[Path, str]], catalog: Catalog | None = None) -> Report:
    scorer, report = Scorer(catalog or _installed(), budget), Report()
    for path, chosen in files:
        for result in results_in(scorer, path, chosen):
            report.add(scorer.catalog, result)
    return report
