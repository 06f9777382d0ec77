"""Await `run_stoppably` in each tool, and `run_once` in each resolver.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import Context

from famrun import stoppable


async def run_stoppably(work: Callable[..., Any], *arguments: Any) -> Any:
    return await stoppable.acall(work, *arguments, best_effort=True)


async def run_once(
    context: Context, work: Callable[..., Any], *arguments: Any
) -> None:
    """Skip the work when the resolver is rerun with the user's answer."""
    if not context.input_responses:
        await run_stoppably(work, *arguments)
