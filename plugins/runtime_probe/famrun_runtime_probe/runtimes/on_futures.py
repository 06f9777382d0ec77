"""The pools of concurrent.futures."""

from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

from famrun_runtime_probe import TaskRuntime, run_operation


class Threads(TaskRuntime):
    """`Future.cancel()` on a pool of one thread."""

    package = "python"
    source = "`Future.cancel` is documented to refuse a call that is running or has finished."
    kind: type[ThreadPoolExecutor | ProcessPoolExecutor] = ThreadPoolExecutor

    async def start(self) -> None:
        self.pool: Executor = self.stack.enter_context(self.kind(1))

    async def submit(self, operation: str) -> Future[None]:
        return self.pool.submit(run_operation, operation)

    submit_queued = submit


class Processes(Threads):
    """`Future.cancel()` on a pool of one process."""

    configuration = "processes"
    kind = ProcessPoolExecutor
