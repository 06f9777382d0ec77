"""Run the case under cancellens, with its default of one cancel and then two.

Its budgets are raised so that they never cut a sweep short. It leaves a sweep unresolved if real
I/O changes the trace, so such a sweep is tried again.
"""

import asyncio
import contextlib

import cancellens
from tools import peers
from tools.chosen import set_up

SWEEPS = 5
LIMITS = cancellens.Limits(max_points=1000, max_attempts=1000, phase_timeout=5, total_timeout=120)


async def factory():
    stack = contextlib.AsyncExitStack()
    return stack, await stack.enter_async_context(set_up())


async def operation(state):
    await peers.operate(state[1])


async def oracle(state, completion):
    found = await peers.complaints(state[1], completion.exception)
    cancellens.require(not found, "\n".join(found))


async def teardown(state):
    await state[0].aclose()


async def main():
    case, once, twice = cancellens.Case(factory, operation, oracle, teardown), set(), set()
    for _ in range(SWEEPS):
        report = await cancellens.sweep(case, limits=LIMITS)
        for attempt in report.attempts:
            if attempt.outcome is cancellens.Outcome.FAIL:
                if not attempt.schedule.cancel_at:
                    raise RuntimeError(f"With no cancel: {attempt.oracle.detail}")
                found = once if len(attempt.schedule.cancel_at) == 1 else twice
                found.update(attempt.oracle.detail.splitlines())
        if report.outcome is not cancellens.Outcome.UNRESOLVED:
            break
    failures = [*once, *(f"{failure}, after two cancels" for failure in twice - once)]
    decided = failures or report.outcome is cancellens.Outcome.PASS
    peers.finish(failures, None if decided else report.outcome.value.lower())


asyncio.run(main())
