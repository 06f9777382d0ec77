"""Waiting for work on other threads, without leaving it half done or sleeping through a signal."""

import asyncio
import contextlib
import contextvars
import queue
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import anyio

T = TypeVar("T")

# Only the main thread runs a signal's handler, and a signal does not wake it if it goes to another
# thread, or comes just before the wait. So it never sleeps longer than this at a stretch.
_WAKE_SECONDS = 0.1


def receive(replies: queue.SimpleQueue[T]) -> T:
    """The next reply, however long it takes to come."""
    is_main = threading.get_ident() == threading.main_thread().ident
    while True:
        with contextlib.suppress(queue.Empty):
            return replies.get(timeout=_WAKE_SECONDS if is_main else None)


async def wait_uninterrupted(
    future: asyncio.Future[T],
    on_cancel: Callable[[], object] = lambda: None,
    *,
    shield: bool = False,
) -> T:
    """Wait for a future's result, and go on waiting if this task is cancelled.

    The cancellation is raised once the future is done, with the future's exception as its cause.
    AnyIO cancels again at every wait, so after the first time this is shielded from it. With
    `shield`, it is so from the start, and AnyIO's cancellation comes at the caller's next wait.
    """
    cancelled = None
    with _kept_awake(future):
        while not future.done():
            try:
                with anyio.CancelScope(shield=shield or cancelled is not None):
                    await asyncio.wait([future])
            except asyncio.CancelledError as error:
                cancelled = cancelled or error
                on_cancel()
    if cancelled:
        cause = None if future.cancelled() else future.exception()
        raise cancelled from cause
    return future.result()


class _Alarm:
    """One timer that keeps waking a loop, however many of its tasks wait.

    It holds what they wait for, and so the tasks too, which the loop itself holds only weakly.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.awaited: set[asyncio.Future[Any]] = set()
        self._loop = loop
        self._set()

    def _set(self) -> None:
        # In an empty context, since the timer may outlast the task that began it.
        self.timer = self._loop.call_later(_WAKE_SECONDS, self._set, context=contextvars.Context())


_ALARMS: weakref.WeakValueDictionary[asyncio.AbstractEventLoop, _Alarm] = (
    weakref.WeakValueDictionary()
)


@contextlib.contextmanager
def _kept_awake(future: asyncio.Future[Any]) -> Iterator[None]:
    loop = future.get_loop()
    alarm = _ALARMS.get(loop)
    if alarm is None or not alarm.awaited:
        alarm = _ALARMS[loop] = _Alarm(loop)
    alarm.awaited.add(future)
    try:
        yield
    finally:
        alarm.awaited.discard(future)
        if not alarm.awaited:
            alarm.timer.cancel()
