"""Call `run_stoppably` in each task, and await the results with `wait_for`.

Give each run one `distributed.Event`. To cancel, set that event, and do not
call `cancel()`.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any

import distributed

from famrun import stoppable


def run_stoppably(stop: distributed.Event, work: Callable[[], Any]) -> Any:
    """Each check of `stop` waits briefly, to limit load on the scheduler."""
    cancel: Any = SimpleNamespace(is_set=lambda: stop.wait(0.05))
    return stoppable.call(work, cancel=cancel, best_effort=True)


async def wait_for(results: Awaitable[Any], futures: Any, stop: Any) -> Any:
    """`results` may be `future.result(timeout)` or `gather(futures)`."""
    try:
        return await results
    finally:
        if stop.client.status == "running":
            await stop.set()
            await distributed.wait(futures)
