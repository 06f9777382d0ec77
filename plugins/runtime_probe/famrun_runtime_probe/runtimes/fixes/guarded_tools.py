"""Make each tool with `guarded_tool`, and read the stream inside `streamed`."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Runner,
    RunResultStreaming,
    function_tool,
)


def guarded_tool(
    guard: Any, function: Callable[..., Any], name: str
) -> FunctionTool:
    """`guard` is famrun's `Guard`. The tool stops at a guard checkpoint."""
    guarded = guard.tool("STOP_AT_CHECKPOINT")(function)
    return function_tool(
        guarded, name_override=name, failure_error_function=None
    )


@contextlib.asynccontextmanager
async def streamed(
    guard: Any, agent: Agent[Any], prompt: Any
) -> AsyncIterator[RunResultStreaming]:
    async with guard.scope():
        yield Runner.run_streamed(agent, prompt)
