"""A pytest plugin that cancels your code at every point where it can be cancelled.

Tests use it through the fixture `cancel_anywhere`. The names here are for type annotations and
warning filters. Every pytest run imports this module, `plugin` and `stash`, so keep them light.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

__all__ = ["Block", "CancelAnywhere", "CancelAnywhereWarning", "Stop"]


class Stop:
    """What `with cancel_anywhere() as stop` gives."""

    cancelled = False
    """Whether the block was cancelled in this run of the test."""


class Block(Protocol):
    """Use `async with` around async code, and `with` around synchronous code."""

    def __enter__(self) -> Stop: ...

    def __exit__(self, *exception: object) -> bool: ...

    async def __aenter__(self) -> Stop: ...

    async def __aexit__(self, *exception: object) -> bool: ...


class CancelAnywhere(Protocol):
    """The type of the fixture."""

    def __call__(
        self,
        *,
        by: str | type[BaseException] | Sequence[str | type[BaseException]] | None = None,
        allow: str | Sequence[str] = (),
        watch: Callable[[], object] | None = None,
        timeout: float | None = None,
    ) -> Block: ...


class CancelAnywhereWarning(UserWarning):
    """A point could not be tried, or failed once and never again."""
