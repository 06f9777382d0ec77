"""Replaying and scoring everything that goes into a report, on several cores if that pays."""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

import attrs

from famrun.common.errors import FamrunError
from famrun.common.workers import local_pool
from famrun.plugins.discovery import load_catalog
from famrun.reports.timelines import timeline_json
from famrun.scoring.figures import Entry, entry_of
from famrun.scoring.scorer import Scorers
from famrun.scoring.stored import Stored, stored_episodes
from famrun.scoring.summary import Summary, summarise
from famrun.spec.loaded import Catalog
from famrun.spec.result import Fault, Unscored

# Records go to workers in batches of this size, and starting a worker costs about as much as one.
BATCH = 200

_installed = functools.cache(load_catalog)


@attrs.frozen(kw_only=True)
class Examined:
    """All that a report needs of one faithful record. `timeline` is JSON text."""

    entry: Entry
    head: str
    aborted: str | None
    verifiers: Sequence[str]
    timeline: str


@attrs.frozen(kw_only=True)
class Report:
    """What was found. A record that fails replay is among the `faults`, and counts nowhere."""

    catalog: Catalog
    episodes: Sequence[Examined]
    faults: Sequence[tuple[str, Fault]]
    unscored: Counter[str]
    summaries: Sequence[Summary]


def gather(paths: Iterable[Path], catalog: Catalog, *, budget: int, jobs: int) -> Report:
    """Replay and score every stored episode. Workers load the installed plugins for themselves."""
    found = list(stored_episodes(paths, catalog, latest=True))
    if not found:
        raise FamrunError("There is no famrun episode in those logs. Give the task's own log.")
    stored = [each for each in found if isinstance(each, Stored)]
    unscored = [each for each in found if isinstance(each, Unscored)]
    # A record's name starts with its contract, so in this order one solver serves many records.
    by_contract = sorted(stored, key=lambda each: PurePath(each.path).name)
    results = dict(zip(by_contract, _spread(by_contract, catalog, budget, jobs), strict=True))
    episodes = [result for each in stored if isinstance(result := results[each], Examined)]
    scorers = Scorers(catalog, budget)
    unplayed = [entry_of(scorers[each.family], each) for each in unscored]
    return Report(
        catalog=catalog,
        episodes=episodes,
        faults=[(each.path, it) for each in stored if isinstance(it := results[each], Fault)],
        unscored=Counter(each.cause for each in unscored),
        summaries=summarise([*(each.entry for each in episodes), *unplayed]),
    )


def _spread(
    stored: list[Stored], catalog: Catalog, budget: int, jobs: int
) -> Iterator[Examined | Fault]:
    batches = [stored[start : start + BATCH] for start in range(0, len(stored), BATCH)]
    workers = min(jobs, len(batches) // 2)
    if workers < 2:
        yield from _examine(budget, stored, catalog)
        return
    with local_pool(workers) as (pool, _):
        examined = pool.map(functools.partial(_examine, budget), batches)
        yield from itertools.chain.from_iterable(examined)


def _examine(
    budget: int, batch: list[Stored], catalog: Catalog | None = None
) -> list[Examined | Fault]:
    catalog = catalog or _installed()
    scorers = Scorers(catalog, budget)
    results: list[Examined | Fault] = []
    for stored in batch:
        verdict = stored.replay(catalog).verdict
        if verdict.fault:
            results.append(verdict.fault)
            continue
        family, result = scorers.score(verdict)
        results.append(
            Examined(
                entry=entry_of(scorers[family.name], result),
                head=str(verdict.head),
                aborted=result.record.aborted,
                verifiers=verdict.verifiers,
                timeline=json.dumps(timeline_json(family, result)),
            )
        )
    return results
