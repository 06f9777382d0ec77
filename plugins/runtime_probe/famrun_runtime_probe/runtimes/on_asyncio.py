"""asyncio's tasks."""

import asyncio

from famrun_runtime_probe import TaskRuntime, arun_operation, is_blocking, run_operation
from famrun_runtime_probe.runtimes.tools import in_own_group


class Asyncio(TaskRuntime):
    """`Task.cancel()`, with blocking work in `to_thread`."""

    package = "python"
    promise = "requested"
    source = "`Task.cancel` is documented as a request, and speaks only of the task's coroutine."

    async def start(self) -> None:
        self.slot = asyncio.Lock()

    async def run(self, operation: str) -> None:
        if is_blocking(operation):
            await asyncio.to_thread(run_operation, operation)
        else:
            await arun_operation(operation)

    async def run_all(self, *operations: str) -> None:
        for operation in operations:
            await self.run(operation)

    async def submit(self, *operations: str) -> asyncio.Task[None]:
        return asyncio.create_task(self.run_all(*operations))

    submit_steps = submit

    async def submit_queued(self, operation: str) -> asyncio.Task[None]:
        async def in_turn() -> None:
            async with self.slot:
                await self.run_all(operation)

        return asyncio.create_task(in_turn())


class OwnGroup(Asyncio):
    """The work has a process group of its own, which a cancelled task kills."""

    configuration, mends = "own_group", "default"

    async def run(self, operation: str) -> None:
        await in_own_group(operation)


class Shield(Asyncio):
    """Each step is under `shield`, and is awaited. Only steps that have not begun are cancelled."""

    configuration, mends = "shield", "default"

    async def run_all(self, *operations: str) -> None:
        for number, operation in enumerate(operations, 1):
            step = asyncio.create_task(self.run(operation))
            try:
                await asyncio.shield(step)
            except asyncio.CancelledError:
                await step
                if number < len(operations):
                    raise
