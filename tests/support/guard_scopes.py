"""Ways to leave a guard's scope, and ways to start a call inside one."""

import asyncio
import contextlib

import anyio
import pytest

from famrun_transition_sidecar.guard import Cancelled
from support.guards import STOP


async def by_return(run, gated):
    await run(gated.started)


async def by_exception(run, gated):
    async def fail():
        await gated.started()
        raise ValueError

    with pytest.raises(ValueError):  # noqa: PT011
        await run(fail)


async def by_cancel(run, gated):
    task = asyncio.current_task()

    async def cancel():
        await gated.started()
        task.cancel()
        await anyio.sleep_forever()

    with pytest.raises(asyncio.CancelledError):
        await run(cancel)


async def by_cancelling_again_and_again(run, gated):
    task = asyncio.create_task(run(anyio.sleep_forever))
    await gated.started()
    while task.cancel():
        await asyncio.sleep(0)
    assert task.cancelled()


async def by_timeout(run, gated):
    async def expire():
        await gated.started()
        timeout.reschedule(0)
        await anyio.sleep_forever()

    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as timeout:
            await run(expire)


async def by_anyio(run, gated):
    async def cancel():
        await gated.started()
        cancel_scope.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as cancel_scope:
        await run(cancel)
    assert cancel_scope.cancelled_caught


def spawn(kind, guard, log, terms, gated):
    """Start a call of three steps, whose first waits at the gate, in a task that nobody awaits."""

    def steps(checkpoint):
        for units in (1, 2, 3):
            gated.step()
            if terms == STOP:
                checkpoint(units)

    async def asteps(acheckpoint):
        for units in (1, 2, 3):
            await asyncio.to_thread(gated.step)
            if terms == STOP:
                await acheckpoint(units)

    def block():
        with contextlib.suppress(Cancelled), guard.call("A", terms) as call:
            steps(call.checkpoint)

    async def ablock():
        with contextlib.suppress(Cancelled):
            async with guard.call("A", terms) as call:
                await asteps(call.acheckpoint)

    async def atool():
        await asteps(guard.acheckpoint)

    tool = guard.tool(terms, call_id=lambda: "A", log=log)
    begin = {
        "tool": tool(lambda: steps(guard.checkpoint)),
        "async tool": tool(atool),
        "block": lambda: asyncio.to_thread(block),
        "async block": ablock,
    }
    return asyncio.create_task(begin[kind]())
