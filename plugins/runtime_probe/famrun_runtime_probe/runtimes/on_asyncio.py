"""asyncio's tasks."""

import asyncio
import contextlib
from typing import ClassVar

from famrun_runtime_probe import TaskRuntime
from famrun_runtime_probe.authoring.runtime import Declared
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import async_work, code_of


class Asyncio(TaskRuntime):
    """`Task.cancel()`, `timeout()` and `TaskGroup`, with blocking work in `to_thread`."""

    package = "python"
    called: ClassVar[Declared] = {
        "cancel": "`Task.cancel()`",
        "timeout": "`timeout()`",
        "failure": "`TaskGroup`",
    }
    mode = "`to_thread`"
    promise = "requested"
    source = "`Task.cancel` is documented as a request, and speaks only of the task's coroutine."
    status_from = "the task"
    side_by_side = True
    work = staticmethod(tools.plainly)

    async def start(self) -> None:
        self.slot = asyncio.Lock()

    async def run(self, *operations: str) -> None:
        for operation in operations:
            await self.work(operation)

    async def submit(self, *operations: str) -> asyncio.Task[None]:
        return asyncio.create_task(self.run(*operations))

    submit_steps = submit

    async def submit_queued(self, operation: str) -> asyncio.Task[None]:
        async def in_turn() -> None:
            async with self.slot:
                await self.run(operation)

        return asyncio.create_task(in_turn())

    async def submit_with_timeout(self, operation: str, seconds: int) -> asyncio.Task[None]:
        async def limited() -> None:
            async with asyncio.timeout(seconds):
                await self.run(operation)

        return asyncio.create_task(limited())

    async def submit_together(self, *operations: str) -> asyncio.Task[None]:
        async def together() -> None:
            async with asyncio.TaskGroup() as group:
                for operation in operations:
                    group.create_task(self.run(operation))

        return asyncio.create_task(together())


class Stoppable(Asyncio):
    """The work runs under famrun's `stoppable`."""

    configuration, mends, fix = "stoppable", "default", code_of(async_work)
    mode = ""
    promise, stops = "ended", "everything"
    source = tools.STOPPABLE_SOURCE
    work = staticmethod(tools.stoppably)


class OwnGroup(Asyncio):
    """The work has a process group of its own, which a cancelled task kills."""

    configuration = "own_group"
    mode = "process group"
    work = staticmethod(tools.in_own_group)


async def _to_its_end(operation: str) -> str:
    """Let the work finish, however often this is cancelled, and then raise any cancellation."""
    step = asyncio.create_task(tools.plainly(operation))
    try:
        return await asyncio.shield(step)
    finally:
        while not step.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([step])


class Shield(Asyncio):
    """Each step is wrapped in `shield`. A cancelled caller waits for the step to finish, and then
    raises the cancellation. With `shield` alone it would raise at once.
    """

    configuration = "shield"
    settings = "`shield`, then awaiting the step"
    drain = 0  # It waits for the running step with no time limit.
    promise = "ended"
    stops: ClassVar[Declared] = {"cancel": "waiting", "timeout": "nothing"}
    source = "`shield` is documented to protect the task inside it from cancellation."
    work = staticmethod(_to_its_end)
