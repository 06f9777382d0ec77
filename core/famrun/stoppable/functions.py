"""Running a Python function in a new process."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from famrun.keeper import GRACE
from famrun.stoppable import calls
from famrun.stoppable.arguments import Word
from famrun.stoppable.endings import Ending
from famrun.stoppable.supervisor import Supervisor
from famrun.stoppable.worker import Worker

T = TypeVar("T")


def call(
    function: Callable[..., T],
    *args: Any,
    timeout: float | None = None,
    grace: float = GRACE,
    cancel: threading.Event | None = None,
    on_end: Callable[[Ending], object] | None = None,
    cwd: Word | None = None,
    env: Mapping[str, str] | None = None,
    best_effort: bool = False,
) -> T:
    """Run `function(*args)` in a process of its own. Give its result, or raise its exception.

    That is a new process: the caller's connections, caches and start-up settings do not come with
    it. A stop raises inside the function, or cancels its task, and kills it after the grace. For
    keyword arguments, use `functools.partial`.
    """
    options = {"grace": grace, "cwd": cwd, "env": env, "best_effort": best_effort}
    supervisor = _OneCall(function, args, cancel, on_end, timeout=timeout, **options)
    return cast(T, calls.result(supervisor.run(), function, timeout))


async def acall(
    function: Callable[..., T],
    *args: Any,
    timeout: float | None = None,
    grace: float = GRACE,
    cancel: threading.Event | None = None,
    on_end: Callable[[Ending], object] | None = None,
    cwd: Word | None = None,
    env: Mapping[str, str] | None = None,
    best_effort: bool = False,
) -> T:
    """As `call`, under asyncio or AnyIO. Cancelling the task stops the work, and waits for that."""
    options = {"grace": grace, "cwd": cwd, "env": env, "best_effort": best_effort}
    supervisor = _OneCall(function, args, cancel, on_end, timeout=timeout, **options)
    return cast(T, calls.result(await supervisor.arun(), function, timeout))


class _OneCall(Supervisor):
    def __init__(
        self,
        function: Callable[..., object],
        args: tuple[Any, ...],
        cancel: threading.Event | None,
        on_end: Callable[[Ending], object] | None,
        **options: Any,
    ) -> None:
        super().__init__(cancel, on_end)
        self._work, _ = calls.pack(function, args)
        self._options = options
        self._worker: Worker | None = None

    def _start(self) -> None:
        self._worker = Worker(self._options, is_for_one_call=True)
        self._running = True
        self._worker.request(self._work)

    def _stop(self) -> None:
        if self._worker:
            self._worker.process.stop()

    def _pump(self, seconds: float) -> None:
        assert self._worker
        self._worker.pump(seconds)
        self._running = not self._worker.has_ended

    async def _wait(self) -> None:
        import anyio

        assert self._worker
        await anyio.wait_readable(self._worker.selector.fileno())

    def _close(self) -> None:
        if self._worker:
            self._worker.close()

    def _conclude(self) -> Ending:
        return self._worker.conclude() if self._worker else Ending(stopped=True)
