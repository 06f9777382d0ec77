"""What a case is made of. Each module in `cases` has a context manager `set_up` that yields one."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

LATENCY = 0.02
PATIENCE = 1.0


@dataclass(frozen=True)
class Case:
    """The functions are all async, or all synchronous.

    Every tool stops `operation`, and then calls `check`. Where cancel_anywhere has a built-in
    check for the bug, `peer_check` is the same thing as an assertion, for the other tools.
    """

    operation: Callable
    check: Callable | None = None
    peer_check: Callable | None = None


@contextlib.asynccontextmanager
async def promptly(complaint):
    """Turn a wait that does not end into a failed assertion."""
    try:
        async with asyncio.timeout(PATIENCE):
            yield
    except TimeoutError:
        raise AssertionError(complaint) from None
