"""In a task, tool or step, await `run_stoppably` instead of calling the work.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

from collections.abc import Callable
from typing import Any

from famrun import stoppable


async def run_stoppably(work: Callable[..., Any], *arguments: Any) -> Any:
    return await stoppable.acall(work, *arguments, best_effort=True)
