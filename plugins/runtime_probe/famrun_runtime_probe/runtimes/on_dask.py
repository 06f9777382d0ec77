"""Dask: a local cluster with one worker of two threads."""

import asyncio
import functools
import os
import signal
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from typing import Any, ClassVar

import dask
from distributed import Client, Event, Future, LocalCluster

from famrun import stoppable
from famrun_runtime_probe import Runtime, run_operation
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import code_of, dask_tasks

# Tasks that need this resource run one at a time.
_SLOT = {"slot": 1}
# These only feed the dashboard, and would keep an idle cluster busy.
_NO_MONITORS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
_POLL_SECONDS = 0.05
_CALLED = {
    "cancel": "`Client.cancel()`",
    "timeout": "`result(timeout)`",
    "failure": "`gather()`",
    "disconnect": "`Client.close()`",
    "shutdown": "`Client.shutdown()`",
    "crash": "SIGKILL",
}


class Stopped(Exception):
    """A task found that its event was set."""


def _plainly(operation: str, stop: Event, *earlier: None) -> None:
    """Do the work with no check for a stop, since Dask gives a running task no such check."""
    run_operation(operation)


def _checking(operation: str, stop: Event, *earlier: None) -> None:
    def check() -> None:
        if stop.is_set():
            raise Stopped

    check()
    run_operation(operation, check)


def _stoppably(operation: str, stop: Event, *earlier: None) -> None:
    dask_tasks.run_stoppably(stop, functools.partial(run_operation, operation))


class Handle:
    """A run's futures. `waiting` is the caller, which awaits their results."""

    waiting: asyncio.Task[StatusAnswer | None]

    def __init__(self, client: Client) -> None:
        self.futures: list[Future[Any]] = []
        self.stop = Event(client=client)
        self.caller_has_gone = False


class Dask(Runtime):
    """Futures on an asynchronous client. The profiler is off, and the monitors run less often. Work
    is made to queue by requiring a worker resource that has only one unit. Running work has no way
    to check for a stop.
    """

    package = "distributed"
    called: ClassVar[Declared] = _CALLED
    mode = "`LocalCluster`"
    settings = "one worker, two threads"
    promise = "requested"
    stops: ClassVar[Declared] = {"cancel": "waiting", "timeout": "nothing"}
    source = (
        "`Client.cancel` is documented to keep tasks that have not run from being scheduled, and "
        "to delete the results of those that have. The timeout of `result` limits only the "
        "caller's wait."
    )
    status_from = "the wait for the result, and then the future's `status`"
    side_by_side = True
    task: ClassVar[Callable[..., None]] = staticmethod(_plainly)

    async def start(self) -> None:
        dask.config.set(_NO_MONITORS)
        cluster = LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            resources=_SLOT,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            worker_dashboard_address="127.0.0.1:0",
            asynchronous=True,
        )
        self.cluster = await self.stack.enter_async_context(cluster)
        await self.open_a_client()

    async def open_a_client(self) -> None:
        self.client = await self.stack.enter_async_context(Client(self.cluster, asynchronous=True))

    def add(self, run: Handle, operation: str, *earlier: Future[Any], **options: Any) -> None:
        task = type(self).task
        future = self.client.submit(task, operation, run.stop, *earlier, pure=False, **options)
        run.futures.append(future)

    def begin(self, run: Handle, results: Awaitable[object]) -> Handle:
        async def any_error() -> StatusAnswer | None:
            try:
                await self.wait(run, results)
            except (CancelledError, Stopped, stoppable.Stopped) as error:
                return "cancelled", type(error).__name__
            except Exception as error:
                return "failed", type(error).__name__
            return None

        run.waiting = asyncio.create_task(any_error())
        return run

    async def wait(self, run: Handle, results: Awaitable[object]) -> None:
        await results

    async def submit(self, operation: str, seconds: int | None = None, **options: Any) -> Handle:
        run = Handle(self.client)
        self.add(run, operation, **options)
        return self.begin(run, run.futures[0].result(seconds))

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return await self.submit(operation, seconds)

    async def submit_queued(self, operation: str) -> Handle:
        return await self.submit(operation, resources=_SLOT)

    async def submit_steps(self, first: str, second: str) -> Handle:
        run = Handle(self.client)
        self.add(run, first)
        self.add(run, second, run.futures[0])
        return self.begin(run, run.futures[1].result())

    async def submit_together(self, *operations: str) -> Handle:
        run = Handle(self.client)
        for operation in operations:
            self.add(run, operation)
        return self.begin(run, self.client.gather(run.futures))

    async def cancel(self, handle: Handle) -> None:
        await self.client.cancel(handle.futures)

    async def status(self, handle: Handle) -> StatusAnswer:
        if handle.caller_has_gone:
            return "unknown"
        if not handle.waiting.done():
            return "running"
        told = handle.waiting.result()
        # A wait that timed out, or raised one task's error, does not mean that the others ended.
        if told and told[0] == "failed" and any(it.status == "pending" for it in handle.futures):
            return "running", "pending"
        if told and any(future.status != "finished" for future in handle.futures):
            return told
        word = str(handle.futures[-1].status)
        return ("cancelled" if word == "cancelled" else "completed"), word

    async def restart(self) -> None:
        await self.client.restart_workers(list(self.cluster.scheduler.workers))

    async def disconnect(self, handle: Handle) -> None:
        """Close the client, which releases its futures. Later work comes from a new one."""
        handle.caller_has_gone = True
        await self.client.close()
        await self.open_a_client()

    async def shutdown(self) -> None:
        await self.client.shutdown()

    async def crash(self) -> None:
        """Kill the worker. Its nanny starts another, where the scheduler runs the task again."""
        [nanny] = self.cluster.workers.values()
        killed = nanny.worker_address
        os.kill(nanny.pid, signal.SIGKILL)
        while set(self.cluster.scheduler.workers) <= {killed}:
            await asyncio.sleep(_POLL_SECONDS)


class Stoppable(Dask):
    """Each task runs its work under famrun's `stoppable`, and a `distributed.Event` stops it."""

    configuration, mends = "stoppable", ("default", "event")
    called: ClassVar[Declared] = _CALLED | {"cancel": "`Event.set()`"}
    fix = code_of(dask_tasks)
    promise, stops = "ended", "everything"
    source = tools.STOPPABLE_SOURCE
    task = staticmethod(_stoppably)

    async def wait(self, run: Handle, results: Awaitable[object]) -> None:
        await dask_tasks.wait_for(results, run.futures, run.stop)

    async def cancel(self, handle: Handle) -> None:
        await handle.stop.set()


class ByEvent(Dask):
    """A `distributed.Event` is set in place of `cancel`, and each task checks it and raises."""

    configuration = "event"
    called: ClassVar[Declared] = "`Event.set()`"
    promise, stops = "ended", "cooperative"
    source = (
        "The status then comes from the task's own result, which exists only once the task has "
        "ended."
    )
    task = staticmethod(_checking)
    submit_with_timeout = submit_together = restart = disconnect = shutdown = crash = None  # type: ignore[assignment]

    async def cancel(self, handle: Handle) -> None:
        await handle.stop.set()
