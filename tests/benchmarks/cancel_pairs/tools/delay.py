"""Stop the case after a random delay, uniform over the time that it takes when left alone.

An async case is cancelled by a timer of its loop. A synchronous one gets KeyboardInterrupt from a
real signal. The tries end early once the pair's bug has shown. The delays are seeded, but what
they hit depends on timing, so a narrow bug is found in some runs and not in others.
"""

import asyncio
import contextlib
import random
import re
import signal
import statistics
import time

import anyio
from tools import peers
from tools.chosen import PAIR, set_up

TRIES = 100
CONTROLS = 5
SEED = 0


async def cancel_after(delay):
    """One run's duration and complaints. A delay of None means no cancel."""

    async def timed(case):
        start = time.perf_counter()
        with anyio.CancelScope() if PAIR.scope else contextlib.nullcontext() as scope:
            if delay is not None:
                asyncio.get_running_loop().call_later(delay, (scope or task).cancel)
            await (case.operation() if scope else peers.operate(case))
        return time.perf_counter() - start

    async with set_up() as case:
        task = asyncio.create_task(timed(case))
        (end,) = await asyncio.gather(task, return_exceptions=True)
        return end, await peers.complaints(case, end)


def interrupt_after(delay):
    """The same, for a synchronous case."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    found = []
    with set_up() as case:
        start = time.perf_counter()
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, delay or 0)
                case.operation()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            pass
        except Exception:
            found.append("wrong_exception")
        duration = time.perf_counter() - start
        try:
            case.check()
        except Exception as error:
            found.append(peers.describe(error))
    return duration, found


def run(delay):
    return interrupt_after(delay) if PAIR.sync else asyncio.run(cancel_after(delay))


def main():
    durations, complaints = zip(*(run(None) for _ in range(CONTROLS)), strict=True)
    if any(complaints):
        raise RuntimeError(f"With no cancel: {complaints}")
    duration, chance, failures = statistics.median(durations), random.Random(SEED), []
    for _ in range(TRIES):
        failures += run(chance.uniform(0, duration))[1]
        if any(re.search(PAIR.symptom, failure) for failure in failures):
            break
    peers.finish(failures)


main()
