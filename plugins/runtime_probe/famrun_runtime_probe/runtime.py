"""What an adapter must say of its runtime, and do with it."""

import abc
import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

if TYPE_CHECKING:
    import asyncio

Promise: TypeAlias = Literal["requested", "ended"]
Status: TypeAlias = Literal["running", "cancelled", "completed", "failed"]

OPTIONAL_METHODS = ("submit_queued", "submit_steps", "restart", "resume")


class Runtime(abc.ABC):
    """One configuration of a runtime. The first paragraph of its docstring describes it.

    It may also have `submit_queued(operation)`, `submit_steps(first, second)`, `restart()` and
    `resume(handle)`. All are async, and all but `restart` return a handle.
    """

    # By default, the name of its entry point or its file.
    name: ClassVar[str] = ""
    promise: ClassVar[str] = "ended"
    # Where the runtime makes that promise, and in what words.
    source: ClassVar[str] = ""
    configuration: ClassVar[str] = "default"
    # The configuration whose findings this one sets out to mend.
    mends: ClassVar[str] = ""
    # The package whose version is the runtime's.
    package: ClassVar[str] = ""
    # Each program that it needs, and how to get it.
    programs: ClassVar[Mapping[str, str]] = {}

    # Whatever `start` puts on this is ended with the runtime, even if `start` then fails.
    stack: contextlib.AsyncExitStack

    async def start(self) -> None:  # noqa: B027
        """Start any server or worker, and return once it is ready."""

    @abc.abstractmethod
    async def submit(self, operation: str) -> Any:
        """Hand the work to the runtime, and return any handle without waiting for its end."""

    @abc.abstractmethod
    async def cancel(self, handle: Any) -> object:
        """Use the runtime's own cancel call. Return False if it refused."""

    @abc.abstractmethod
    async def status(self, handle: Any) -> Status:
        """What the runtime would tell its user now."""

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as self.stack:
            await self.start()
            started = self.stack.pop_all()
        self.stack = started
        return self

    async def __aexit__(self, *exception: object) -> None:
        if hasattr(self, "stack"):
            await self.stack.aclose()


class TaskRuntime(Runtime):
    """A runtime whose handles are asyncio's tasks or futures. Only `submit` is left to write."""

    async def cancel(self, handle: "asyncio.Future[Any]") -> object:
        return handle.cancel()

    async def status(self, handle: "asyncio.Future[Any]") -> Status:
        if not handle.done():
            return "running"
        if handle.cancelled():
            return "cancelled"
        return "failed" if handle.exception() else "completed"
