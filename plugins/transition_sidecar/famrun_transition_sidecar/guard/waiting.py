"""Waiting for work on other threads, without leaving it half done or sleeping through a signal."""

import asyncio
import contextlib
import queue
from collections.abc import Callable
from typing import TypeVar

import anyio

T = TypeVar("T")

# Only the main thread runs a signal's handler, and a signal does not wake it if it goes to another
# thread, or comes just before the wait. So a wait is never longer than this at a stretch.
_WAKE_SECONDS = 0.1


def receive(replies: queue.SimpleQueue[T]) -> T:
    """The next reply, however long it takes to come."""
    while True:
        with contextlib.suppress(queue.Empty):
            return replies.get(timeout=_WAKE_SECONDS)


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
    while not future.done():
        try:
            with anyio.CancelScope(shield=shield or cancelled is not None):
                await asyncio.wait([future], timeout=_WAKE_SECONDS)
        except asyncio.CancelledError as error:
            cancelled = cancelled or error
            on_cancel()
    if cancelled:
        cause = None if future.cancelled() else future.exception()
        raise cancelled from cause
    return future.result()
