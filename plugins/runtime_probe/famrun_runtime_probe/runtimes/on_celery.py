"""Celery, with Redis for its broker and its results, and prefork workers of one process each."""

import asyncio
import os
import subprocess
import sys
import tempfile
from typing import Any, ClassVar

import celery
import redis

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.runtime import Status
from famrun_runtime_probe.runtimes import celery_app
from famrun_runtime_probe.runtimes.tools import free_port, launch, when_ready

_STATUSES: dict[str, Status] = {"REVOKED": "cancelled", "SUCCESS": "completed", "FAILURE": "failed"}


class Celery(Runtime):
    """`AsyncResult.revoke()`, with one worker."""

    package = "celery"
    programs: ClassVar = {"redis-server": "apt install redis-server, or brew install redis"}
    promise = "requested"
    source = "`revoke` is documented as a signal that tells workers to ignore a task not yet begun."
    workers, task, statedb, terminate = 1, celery_app.work, False, False

    async def start(self) -> None:
        self.folder, port = self.stack.enter_context(tempfile.TemporaryDirectory()), free_port()
        options = ["--bind", "127.0.0.1", "--port", port, "--dir", self.folder, "--save", ""]
        server = launch(self.stack, "redis-server", *options)
        await when_ready(server, lambda: asyncio.to_thread(redis.Redis("127.0.0.1", port).ping))
        # The user's own settings would come before these, and could name a real broker.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        url = f"redis://127.0.0.1:{port}"
        os.environ.update(CELERY_BROKER_URL=url, CELERY_RESULT_BACKEND=url)
        self.started = [await self.worker(f"w{number}@probe") for number in range(self.workers)]

    async def worker(self, name: str) -> subprocess.Popen[bytes]:
        options = ["--statedb", f"{self.folder}/state"] * self.statedb
        command = [sys.executable, "-P", "-m", "celery", "-A", celery_app.__name__, "worker"]
        worker = launch(self.stack, *command, "--concurrency", 1, "--hostname", name, *options)
        await when_ready(
            worker, lambda: asyncio.to_thread(celery_app.app.control.ping, [name], 0.5)
        )
        return worker

    async def submit(self, *operations: str) -> str:
        steps = [self.task.si(each, self.configuration == "own_group") for each in operations]
        return str((celery.chain(steps) if steps[1:] else steps[0]).delay().id)

    submit_queued: Any = submit
    submit_steps = submit

    async def restart(self) -> None:
        self.started[0].terminate()
        await asyncio.to_thread(self.started[0].wait)
        self.started[0] = await self.worker("w0@probe")

    async def cancel(self, handle: str) -> None:
        celery_app.app.AsyncResult(handle).revoke(terminate=self.terminate)

    async def status(self, handle: str) -> Status:
        return _STATUSES.get(celery_app.app.AsyncResult(handle).state, "running")


class StateDb(Celery):
    """The worker has `--statedb`, so it remembers what was revoked."""

    configuration, mends = "statedb", "default"
    statedb = True


class Terminate(Celery):
    """`revoke(terminate=True)`."""

    configuration, terminate = "terminate", True
    source = "`terminate` is documented to signal the one process that is working on the task."


class OwnGroup(Terminate):
    """As `terminate`, with `--statedb`, and a process group that the task kills as it ends."""

    configuration, mends = "own_group", "terminate"
    statedb = True


class TwoWorkers(Celery):
    """`AsyncResult.revoke()`, with two workers."""

    configuration = "two_workers"
    workers, submit_queued = 2, None


class TrackStarted(TwoWorkers):
    """Two workers, and `task_track_started`."""

    configuration, mends = "track_started", "two_workers"
    task = celery_app.tracked_work
