"""The pools of concurrent.futures."""

import functools
import threading
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from typing import ClassVar, NamedTuple

from famrun import stoppable
from famrun_runtime_probe import Runtime, run_operation
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import code_of, thread_pools


class Handle(NamedTuple):
    """A run's futures. `waiting` is the caller, which collects their results in order."""

    futures: list[Future[str]]
    waiting: Future[None]
    stop: threading.Event


class Threads(Runtime):
    """`Future.cancel()`, `result(timeout)` and `shutdown(wait=False, cancel_futures=True)` on
    threads. Running work has no way to check for a stop.
    """

    package = "python"
    called: ClassVar[Declared] = {
        "cancel": "`Future.cancel()`",
        "timeout": "`result(timeout)`",
        "failure": "`result()`",
        "shutdown": "`shutdown(cancel_futures=True)`",
    }
    mode = "threads"
    stops: ClassVar[Declared] = {"cancel": "waiting", "timeout": "nothing"}
    source = (
        "`Future.cancel` is documented to refuse a call that is running or has finished. The "
        "timeout of `result` limits only the caller's wait, and one call's failure does not affect "
        "another."
    )
    status_from = "`done()` of every future, and then `result()`"
    side_by_side = True
    drain = 0  # `shutdown` has no time limit.
    pool_class: type[ThreadPoolExecutor | ProcessPoolExecutor] = ThreadPoolExecutor

    async def start(self) -> None:
        self.pool: Executor = self.stack.enter_context(self.pool_class(2))
        self.queue: Executor = self.stack.enter_context(self.pool_class(1))
        self.callers = self.stack.enter_context(ThreadPoolExecutor(8))

    def begin(self, pool: Executor, *operations: str, seconds: int | None = None) -> Handle:
        stop = threading.Event()
        futures = [self.work(pool, operation, stop) for operation in operations]
        return Handle(futures, self.callers.submit(self.wait, futures, stop, seconds), stop)

    def work(self, pool: Executor, operation: str, stop: threading.Event) -> Future[str]:
        return pool.submit(run_operation, operation)

    def wait(self, futures: list[Future[str]], stop: threading.Event, seconds: int | None) -> None:
        for future in futures:
            future.result(seconds)

    async def submit(self, *operations: str) -> Handle:
        return self.begin(self.pool, *operations)

    submit_together = submit

    async def submit_queued(self, operation: str) -> Handle:
        return self.begin(self.queue, operation)

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return self.begin(self.pool, operation, seconds=seconds)

    async def cancel(self, handle: Handle) -> bool:
        answers = [future.cancel() for future in handle.futures]
        return all(answers)

    async def shutdown(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)

    async def status(self, handle: Handle) -> StatusAnswer:
        """Report 'running' until every future is done, even if the caller's wait timed out."""
        if not handle.waiting.done() or not all(future.done() for future in handle.futures):
            return "running"
        if not any(future.cancelled() or future.exception() for future in handle.futures):
            return "completed"
        error = handle.waiting.exception()
        is_a_stop = isinstance(error, CancelledError | stoppable.Stopped)
        return ("cancelled" if is_a_stop else "failed"), type(error).__name__


class Stoppable(Threads):
    """Each thread runs its work under famrun's `stoppable`. When the caller gives up waiting, it
    sets an event that stops the work.
    """

    configuration, mends = "stoppable", "default"
    fix = code_of(thread_pools)
    stops: ClassVar[Declared] = {"cancel": "waiting", "timeout": "everything"}
    source = tools.STOPPABLE_SOURCE

    def work(self, pool: Executor, operation: str, stop: threading.Event) -> Future[str]:
        return thread_pools.submit(pool, stop, functools.partial(run_operation, operation))

    def wait(self, futures: list[Future[str]], stop: threading.Event, seconds: int | None) -> None:
        thread_pools.results(futures, stop, seconds)


class StopEvent(Stoppable):
    """Like the `stoppable` configuration, but a cancel also sets the `stop` event, so it stops work
    that is already running.
    """

    configuration = "stop_event"
    called = "`stop.set()`"
    stops = "everything"
    only = ("cancel",)

    async def cancel(self, handle: Handle) -> bool:
        handle.stop.set()
        return True


class Processes(Threads):
    """The default configuration's calls, on a pool of processes. That pool marks a queued call as
    running before a worker has started it.
    """

    configuration, mode = "processes", "processes"
    stops = "nothing"
    pool_class = ProcessPoolExecutor
