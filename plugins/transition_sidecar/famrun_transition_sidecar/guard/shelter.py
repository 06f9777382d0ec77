"""Keeping a tool's tasks out of the way when every task on the loop is cancelled.

`asyncio.run` does that as it ends, and so do many handlers of SIGTERM. A task cannot tell that
cancellation from its own timeout's, so it cannot ignore one and obey the other. Instead, a tool's
tasks are left out of `asyncio.all_tasks()` while it runs, and one stand-in is listed for them. A
cancellation that is aimed at one of them works as usual.
"""

import asyncio
import contextvars
import weakref
from collections.abc import Callable
from typing import Any

from famrun_transition_sidecar.guard.task_watch import watch_tasks

# The shelters of the tools that this task or thread is in, or was spawned in, outermost first.
_SHELTERS: contextvars.ContextVar[tuple["_Shelter", ...]] = contextvars.ContextVar(
    "shelters", default=()
)


def sheltered(start: Callable[[], asyncio.Future[Any]]) -> asyncio.Future[Any]:
    """Start some work, and hide each task that it makes on this loop until its future is done."""
    shelter = _Shelter()
    context = contextvars.copy_context()
    context.run(_SHELTERS.set, (*shelter.outer, shelter))
    try:
        ended = context.run(start)
    except BaseException:
        shelter.close()
        raise
    ended.add_done_callback(lambda _: shelter.close())
    return ended


class _Shelter:
    """The hidden tasks of one call of a tool."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.is_open: bool = True
        self.outer = tuple(each for each in _SHELTERS.get() if each.is_open)
        self.tasks: weakref.WeakSet[asyncio.Task[Any]] = weakref.WeakSet()
        self._cancelled: asyncio.Future[list[asyncio.Task[Any]]] = self.loop.create_future()
        self._stand_in = _StandIn(self._wait(), loop=self.loop, name="famrun tool")
        self._stop_watching = watch_tasks(self.loop, _hide)

    def close(self) -> None:
        """Pass the tasks that are left to an outer tool, or else give them back to the loop."""
        self.is_open = False
        self._stop_watching()
        left = [task for task in self.tasks if not task.done()]
        cancelled = []
        if outer := _innermost(self.outer, self.loop):
            outer.tasks.update(left)
        else:
            for task in left:
                asyncio._register_task(task)
            if self._stand_in.was_cancelled:
                cancelled = [task for task in left if task.cancel()]
        self._cancelled.set_result(cancelled)

    async def _wait(self) -> None:
        """Whoever cancelled the stand-in waits for it, and so for the tasks that it stood for."""
        if cancelled := await self._cancelled:
            await asyncio.wait(cancelled)


class _StandIn(asyncio.Task[None]):
    """A task that only notes a cancellation. Nothing but `all_tasks()` leads to it."""

    was_cancelled = False

    def cancel(self, msg: Any = None) -> bool:
        self.was_cancelled = True
        return not self.done()


def _hide(task: asyncio.Task[Any]) -> None:
    """Hide a new task, if a running tool made it."""
    if shelter := _innermost(_SHELTERS.get(), task.get_loop()):
        shelter.tasks.add(task)
        asyncio._unregister_task(task)  # Despite its name, this is in asyncio's documentation.


def _innermost(shelters: tuple[_Shelter, ...], loop: asyncio.AbstractEventLoop) -> _Shelter | None:
    return next((each for each in reversed(shelters) if each.is_open and each.loop is loop), None)
