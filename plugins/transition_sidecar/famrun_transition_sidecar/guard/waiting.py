"""Waiting, under asyncio or AnyIO, for something that a cancellation must not leave half done."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import anyio

T = TypeVar("T")


async def to_its_end(
    future: asyncio.Future[T],
    on_cancel: Callable[[], object] = lambda: None,
    *,
    shield: bool = False,
) -> T:
    """A cancellation is raised only once the future is done, with its exception as the cause.

    AnyIO cancels again at every wait, so after the first time this is shielded from it. With
    `shield`, it is so from the start, and AnyIO's cancellation comes at the caller's next wait.
    """
    cancelled = None
    while not future.done():
        try:
            with anyio.CancelScope(shield=shield or cancelled is not None):
                await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = cancelled or error
            on_cancel()
    if cancelled:
        raise cancelled from future.exception()
    return future.result()
