"""Dask: a local cluster with one worker of one thread."""

from typing import Any

from distributed import Client, Event, Future, LocalCluster

from famrun_runtime_probe import Runtime, run_operation
from famrun_runtime_probe.runtime import Status

_STATUSES: dict[str, Status] = {
    "cancelled": "cancelled",
    "finished": "completed",
    "error": "failed",
}
_LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


class _Stopped(Exception):
    pass


def _work(operation: str, flag: str | None, *earlier: object) -> None:
    def check() -> None:
        if flag and Event(flag).is_set():
            raise _Stopped

    check()
    run_operation(operation, check)


class Dask(Runtime):
    """`Future.cancel()`."""

    package = "distributed"
    promise = "requested"
    source = "`Client.cancel` is documented to stop tasks not yet run, and to delete any result."

    async def start(self) -> None:
        cluster = LocalCluster(n_workers=1, threads_per_worker=1, asynchronous=True, **_LOCAL)
        await self.stack.enter_async_context(cluster)
        self.client = await self.stack.enter_async_context(Client(cluster, asynchronous=True))

    async def submit(self, *operations: str) -> tuple[Future[Any], str]:
        flag = operations[-1] if self.configuration == "event" else None
        futures: list[Future[Any]] = []
        for operation in operations:
            futures = [self.client.submit(_work, operation, flag, *futures, pure=False)]
        return futures[0], operations[-1]

    submit_queued = submit_steps = submit

    async def cancel(self, handle: tuple[Future[Any], str]) -> None:
        await handle[0].cancel()

    async def status(self, handle: tuple[Future[Any], str]) -> Status:
        future, _ = handle
        if future.status == "error" and isinstance(await future.exception(), _Stopped):
            return "cancelled"
        return _STATUSES.get(str(future.status), "running")


class ByEvent(Dask):
    """A `distributed.Event` is set in place of `cancel`, and each task checks it and raises."""

    configuration, mends = "event", "default"
    promise = "ended"
    source = "The status is then the task's own result, which exists only once it has ended."

    async def cancel(self, handle: tuple[Future[Any], str]) -> None:
        await Event(handle[1], self.client).set()
