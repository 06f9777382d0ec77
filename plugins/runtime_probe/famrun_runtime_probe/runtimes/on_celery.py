"""Celery, with prefork workers, and Redis for its broker and its results."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from typing import Any, ClassVar, NamedTuple

import celery
import redis
from celery.contrib.abortable import AbortableAsyncResult  # type: ignore[import-untyped]

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import celery_app, tools
from famrun_runtime_probe.runtimes.celery_app import app
from famrun_runtime_probe.runtimes.fixes import celery_tasks, celery_tracking, code_of
from famrun_runtime_probe.runtimes.tools import free_port, launch, when_ready

_WORKER = "first@probe"
_REPLY_SECONDS = 10
_STATE_DB = ["--statedb", "worker.state"]


class Handle(NamedTuple):
    """One run.

    `ids` names the results that the caller holds: that of a chain's last task, or those of all of a
    group's tasks.
    """

    ids: list[str]
    # The run's key in Redis. The `stoppable` configuration sets it to stop all of the run's tasks.
    key: str


class Celery(Runtime):
    """`abort()` on an `AbortableTask`, which checks `is_aborted()` and then stores REVOKED. Steps
    are a chain, and branches are a group. The class's docs name only database backends. It worked
    here on Redis.
    """

    package = "celery"
    called: ClassVar[Declared] = {
        "cancel": "`AbortableTask` `abort()`",
        "timeout": "`time_limit`",
        "failure": "`group`",
        "shutdown": "SIGTERM",
        "crash": "SIGKILL to the child",
    }
    mode = "prefork, Redis"
    settings = "concurrency 2"
    programs: ClassVar = {"redis-server": "apt install redis-server, or brew install redis"}
    promise: ClassVar[Declared] = "requested"
    stops: ClassVar[Declared] = {"cancel": "waiting", "timeout": "cooperative"}
    source = (
        "`abort` is documented as a request that may never be met, and the Workers Guide says that "
        "a time limit ends the task's own process. Neither speaks of child processes."
    )
    status_from = "the result's `state`"
    side_by_side = True
    task = celery_app.abortable_work
    limit = "time_limit"
    # The id of the task whose process was killed.
    lost = ""

    async def start(self) -> None:
        self.folder, port = self.stack.enter_context(tempfile.TemporaryDirectory()), free_port()
        os.chdir(self.folder)  # A worker may write files there.
        options = ["--bind", "127.0.0.1", "--port", port, "--dir", self.folder, "--save", ""]
        server = launch(self.stack, "redis-server", *options)
        await when_ready(server, lambda: asyncio.to_thread(redis.Redis("127.0.0.1", port).ping))
        # The user's own settings could name a real broker, or change what a signal does.
        for name in list(os.environ):
            if name.startswith("CELERY_") or name == "REMAP_SIGTERM":
                del os.environ[name]
        url = f"redis://127.0.0.1:{port}"
        os.environ.update(CELERY_BROKER_URL=url, CELERY_RESULT_BACKEND=url)
        self.worker = await self.start_worker(_WORKER)

    def worker_options(self) -> list[str]:
        return []

    async def start_worker(self, name: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "celery", "-A", celery_app.__name__, "worker"]
        options = ["--concurrency", 2, "--hostname", name, *self.worker_options()]
        worker = launch(self.stack, *command, *options)
        await when_ready(worker, lambda: asyncio.to_thread(app.control.ping, [name], 0.5))
        return worker

    async def await_a_full_pool(self) -> None:
        """Wait until two tasks can run at once. A process that was killed is replaced slowly."""
        second = uuid.uuid4().hex
        first = celery_app.fill_a_slot.delay(second)
        celery_app.nothing.apply_async(task_id=second)
        while not first.ready():
            await asyncio.sleep(0.05)

    def signature(self, operation: str, key: str) -> Any:
        return self.task.si(operation)

    def send(self, operation: str, **options: int) -> Handle:
        key = uuid.uuid4().hex
        return Handle([self.signature(operation, key).apply_async(**options).id], key)

    async def submit(self, operation: str) -> Handle:
        return self.send(operation)

    async def submit_queued(self, operation: str) -> Handle:
        """Send the task and a filler, so that the next task must wait in the queue.

        The filler occupies the pool's other process until this task is over.
        """
        run = self.send(operation)
        celery_app.fill_a_slot.delay(run.ids[0])
        return run

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return self.send(operation, **{self.limit: seconds})

    async def submit_steps(self, *operations: str) -> Handle:
        key = uuid.uuid4().hex
        last = celery.chain([self.signature(each, key) for each in operations]).delay()
        return Handle([last.id], key)

    async def submit_together(self, *operations: str) -> Handle:
        await self.await_a_full_pool()
        key = uuid.uuid4().hex
        group = celery.group([self.signature(each, key) for each in operations]).delay()
        return Handle([result.id for result in group.results], key)

    async def cancel(self, handle: Handle) -> None:
        for task_id in handle.ids:
            AbortableAsyncResult(task_id, app=app).abort()

    async def restart(self) -> None:
        self.worker.terminate()
        await asyncio.to_thread(self.worker.wait)
        self.worker = await self.start_worker(_WORKER)

    async def shutdown(self) -> None:
        self.worker.terminate()

    async def crash(self) -> None:
        workers = app.control.inspect([_WORKER], timeout=_REPLY_SECONDS)
        [task] = (await asyncio.to_thread(workers.active))[_WORKER]
        os.kill(task["worker_pid"], signal.SIGKILL)
        self.lost = task["id"]

    async def await_the_loss(self) -> None:
        """Wait for Celery to notice that the task's process was killed.

        It checks every 5 s, and a trial's result must not depend on when that check falls.
        """
        deadline = time.monotonic() + _REPLY_SECONDS
        while not app.AsyncResult(self.lost).ready() and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    async def status(self, handle: Handle) -> StatusAnswer:
        """A group is over once all of its tasks are, as its `ready()` says."""
        if self.lost in handle.ids:
            await self.await_the_loss()
        states = [app.AsyncResult(task_id).state for task_id in handle.ids]
        for state in states:
            if state not in celery.states.READY_STATES:
                return "running", state
        if "FAILURE" in states:
            return "failed", "FAILURE"
        if "REVOKED" in states:
            return "cancelled", "REVOKED"
        return "completed", "SUCCESS"


class Stoppable(Celery):
    """The work runs under famrun's `stoppable`, and a key in Redis stops it. The task then fails
    with `Stopped`, once the work has ended. The time limit is `soft_time_limit`.
    """

    configuration, mends = "stoppable", ("default", "revoke", "terminate")
    called: ClassVar[Declared] = {
        "cancel": "`StopKey.set()`",
        "timeout": "`soft_time_limit`",
        "failure": "`group`",
        "shutdown": "SIGTERM",
        "crash": "SIGKILL to the child",
    }
    fix = code_of(celery_tasks)
    promise = "ended"
    stops = "everything"
    source = tools.STOPPABLE_SOURCE
    task = celery_app.stoppable_work
    limit = "soft_time_limit"

    def signature(self, operation: str, key: str) -> Any:
        return self.task.si(operation, key)

    async def cancel(self, handle: Handle) -> None:
        celery_tasks.StopKey(app, handle.key).set()


class Revoke(Celery):
    """`revoke()` alone, on a plain task, which has no way to check for a stop."""

    configuration = "revoke"
    called: ClassVar[Declared] = "`revoke()`"
    stops = "nothing"
    source = (
        "The Workers Guide says that `revoke` leaves a running task alone, and that what was "
        "revoked is forgotten if every worker restarts."
    )
    task = celery_app.plain_work
    # Only the cancel differs from `default`.
    submit_with_timeout: Any = None
    submit_together: Any = None
    shutdown: Any = None
    crash: Any = None

    async def cancel(self, handle: Handle) -> None:
        app.control.revoke(handle.ids)


class StateDb(Revoke):
    """Like the `revoke` configuration, but the worker has `--statedb`, so it remembers what was
    revoked.
    """

    configuration, mends = "statedb", "revoke"
    settings = "concurrency 2, `--statedb`"
    fix = f"Start the worker with {shlex.join(_STATE_DB)}"
    stops = "waiting"
    source = "The Workers Guide says that with `--statedb` a revoke lasts through a restart."

    def worker_options(self) -> list[str]:
        return _STATE_DB


class Terminate(Revoke):
    """`revoke(terminate=True)`, which Celery's docs say a program must never call."""

    configuration = "terminate"
    called: ClassVar[Declared] = "`revoke(terminate=True)`"
    stops = "cooperative"
    source = (
        "The Workers Guide says that `terminate` is for an administrator with a stuck task, and "
        "that a program must not call it. It signals one process, which may by then be running "
        "another task."
    )
    restart: Any = None

    async def cancel(self, handle: Handle) -> None:
        app.control.revoke(handle.ids, terminate=True)


class OwnGroup(Terminate):
    """`revoke(terminate=True)`, which Celery's docs say a program must never call, and a process
    group that the task kills as it ends.
    """

    configuration = "own_group"
    settings = "concurrency 2, process group"
    stops = "nothing"
    source = (
        "`terminate` is documented to signal the task's process. The work runs in another process."
    )
    task = celery_app.own_group_work


class TwoWorkers(Revoke):
    """`revoke()` alone, on a plain task, with two workers."""

    configuration = "two_workers"
    settings = "concurrency 2, two workers"
    stops = "waiting"
    source = "The Workers Guide says that a revoked task is skipped unless it is already running."
    submit_queued: Any = None
    restart: Any = None

    async def start(self) -> None:
        await super().start()
        await self.start_worker("second@probe")


class TrackStarted(TwoWorkers):
    """Like the `two_workers` configuration, but with `task_track_started`."""

    configuration, mends = "track_started", "two_workers"
    settings = "concurrency 2, two workers, `track_started`"
    fix = code_of(celery_tracking)
    task = celery_app.tracked_work
