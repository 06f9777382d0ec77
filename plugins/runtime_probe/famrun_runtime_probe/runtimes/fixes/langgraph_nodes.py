"""Await `run_stoppably` in each node. Add an approval with `add_question`.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

from collections.abc import Callable
from typing import Any

from famrun import stoppable


async def run_stoppably(work: Callable[..., Any], *arguments: Any) -> Any:
    return await stoppable.acall(work, *arguments, best_effort=True)


def add_question(builder: Any, prepare: Any, ask_and_act: Any) -> None:
    """Put `prepare` in its own node, as `interrupt()` reruns a whole node."""
    builder.add_sequence([("prepare", prepare), ("ask", ask_and_act)])
