"""Sweeps: exact optima over a grid, with the same results wherever they run."""

import collections
import functools
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from typing import Any

from famrun.common.errors import FamrunError
from famrun.common.workers import dask_cluster, local_pool
from famrun.contracts.changes import DEFAULT
from famrun.contracts.selection import ContractLike, get_contract
from famrun.plugins.discovery import load
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.loaded import LoadedFamily
from famrun.sweeps.grid import Grid, Point

# Starting workers takes about half a second, so they pay only for a job that is longer than this.
_WORTH_A_POOL = 2.0
_TRIAL_SECONDS = 0.2
_BATCH_SECONDS = 0.2

_installed = functools.cache(load)


def sweep(
    family: LoadedFamily,
    axes: Mapping[str, Sequence[Any]],
    contract: ContractLike = DEFAULT,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Iterator[Point]:
    """Yield the optimum for each combination of the axes' values. The last axis varies fastest.

    `jobs` is the most local processes to use, and `scheduler` is the address of a Dask cluster.
    """
    grid = Grid.checked(family, get_contract(family, contract), axes)
    return solve_grid(family, grid, 0, jobs=jobs, scheduler=scheduler, budget=budget)


def solve_grid(
    family: LoadedFamily, grid: Grid, start: int, *, jobs: int, scheduler: str | None, budget: int
) -> Generator[Point, None, None]:
    """Yield a grid's points from number `start` on."""
    left = range(start, len(grid))
    if scheduler is None:
        began, done = time.monotonic(), 0
        for done, point in enumerate(grid.solve(family, left, budget), 1):
            yield point
            spent = time.monotonic() - began
            if jobs > 1 and spent > _TRIAL_SECONDS and spent / done * len(left) > _WORTH_A_POOL:
                break
        left = left[done:]
    if left:
        _require_installed(family)
        place = local_pool(min(jobs, len(left))) if scheduler is None else dask_cluster(scheduler)
        with place as (executor, workers):
            yield from _spread(executor, workers, family, grid, left, budget)


def _spread(
    executor: Executor, workers: int, family: LoadedFamily, grid: Grid, left: range, budget: int
) -> Iterator[Point]:
    """Keep only a few batches in flight, each sized by how long the last one took."""
    pending: collections.deque[Future[tuple[list[Point], float]]] = collections.deque()
    size = 1
    while left or pending:
        while left and len(pending) < 3 * workers:
            batch, left = left[:size], left[size:]
            job = (family.name, family.rules_version, grid, batch, budget)
            pending.append(executor.submit(_solve_batch, *job))
        points, seconds = pending.popleft().result()
        fitting = int(len(points) * _BATCH_SECONDS / max(seconds, 1e-6))
        size = max(1, min(fitting, 2 * size, 1000))
        yield from points


def _solve_batch(
    name: str, rules_version: int, grid: Grid, numbers: range, budget: int
) -> tuple[list[Point], float]:
    family = _installed(name)
    if family.rules_version != rules_version:
        raise FamrunError(f"A worker has other rules for {name}. Install the same release on all.")
    began = time.monotonic()
    return list(grid.solve(family, numbers, budget)), time.monotonic() - began


def _require_installed(family: LoadedFamily) -> None:
    """Workers load the family by name, so it must be the one that they would find."""
    installed = _installed(family.name)
    if any(
        getattr(family, p) != getattr(installed, p) for p in ("start", "step", "settle", "scoring")
    ):
        raise FamrunError(f"This {family.name} is not the installed one, so sweep it with jobs=1.")
