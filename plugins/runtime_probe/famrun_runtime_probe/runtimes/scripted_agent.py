"""What the adapters of agent frameworks share: which tools a scripted model calls, and when."""

import abc
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from famrun_runtime_probe import Runtime, is_blocking, run_operation
from famrun_runtime_probe.runtimes import tools

FIRST_PROMPT, NEXT_PROMPT = "Go.", "What happened?"


class ScriptedAgent(Runtime):
    """An agent with a tool for each operation, whose model calls them turn by turn."""

    side_by_side = True
    # How an async tool does its work.
    work: Callable[[str], Awaitable[str]] = staticmethod(tools.plainly)

    @abc.abstractmethod
    def tool(self, name: str, operation: str, needs_approval: bool = False) -> Any:
        """Wrap `self.function(operation)` in the framework's own tool type."""

    @abc.abstractmethod
    async def begin(self, *turns: Sequence[Any], then_thinks: bool = False) -> Any:
        """Start a run whose model calls each turn's tools in parallel.

        After the last turn the model gives its final answer, or with `then_thinks` never replies.
        """

    def function(self, operation: str) -> Callable[[], Any]:
        """The tool's function: synchronous for blocking work, unless `work` is overridden."""

        def blocking() -> str:
            return run_operation(operation)

        if is_blocking(operation) and self.work is tools.plainly:
            return blocking
        return self.async_function(operation)

    def async_function(self, operation: str) -> Callable[[], Any]:
        async def awaited() -> str:
            return await self.work(operation)

        return awaited

    def steps(self, *operations: str) -> list[Any]:
        return [self.tool(f"step_{number}", each) for number, each in enumerate(operations)]

    async def history_fault(self, handle: Any) -> str | None:
        """Return any fault that `model_view` found in the history and stored on the handle."""
        fault: str | None = handle.history_fault
        return fault

    async def submit(self, *operations: str) -> Any:
        return await self.begin(*([tool] for tool in self.steps(*operations)))

    submit_steps = submit

    async def submit_together(self, *operations: str) -> Any:
        return await self.begin(self.steps(*operations))

    async def submit_then_think(self, operation: str) -> Any:
        return await self.begin(self.steps(operation), then_thinks=True)

    async def submit_for_approval(self, before: str, asking: str, sibling: str) -> Any:
        return await self.begin(
            [self.tool("before", before)],
            [self.tool("asking", asking, needs_approval=True), self.tool("sibling", sibling)],
        )
