"""No guarded call outlives the scope in which it began."""

import asyncio
import contextlib
import contextvars
import sys
import threading

import pytest

import famrun
from famrun_transition_sidecar.guard import Cancelled, Stopped
from support.guard_scopes import (
    by_anyio,
    by_cancel,
    by_cancelling_again_and_again,
    by_exception,
    by_return,
    by_timeout,
    spawn,
)
from support.guards import EVIDENCE, FINISH, STOP, Gated, audited, cancelled_waits, endings, until

kinds = pytest.mark.parametrize("kind", ["tool", "async tool", "block", "async block"])


@kinds
@pytest.mark.parametrize("terms", [STOP, FINISH])
@pytest.mark.parametrize(
    "leave",
    [by_return, by_exception, by_cancel, by_cancelling_again_and_again, by_timeout, by_anyio],
)
def test_however_a_scope_is_left_its_calls_have_ended(cli, guard, log, leave, terms, kind):
    gated, tasks = Gated(), []

    async def run(body):
        async with guard.scope():
            tasks.append(spawn(kind, guard, log, terms, gated))
            with gated.opening_after():
                await body()

    async def main():
        await leave(run, gated)
        return gated.steps, guard.outcome("A")

    due = (1, ("error", "cp1")) if terms == STOP else (3, ("completion", None))
    assert asyncio.run(main()) == due
    assert gated.steps == due[0]
    if "tool" in kind:
        audited(cli, *EVIDENCE)


def test_the_wait_does_not_spin_under_anyio(guard, log, monkeypatch):
    gated, tasks, cancelled = Gated(), [], cancelled_waits(monkeypatch)

    async def run(body):
        async with guard.scope():
            tasks.append(spawn("block", guard, log, FINISH, gated))
            with gated.opening_after():
                await body()

    asyncio.run(by_anyio(run, gated))
    assert (gated.steps, cancelled) == (3, [])


@kinds
def test_no_call_begins_once_its_scope_is_left(guard, log, kind):
    gated = Gated()
    gated.open()

    async def late(left):
        await left.wait()
        async with guard.scope():  # A new one is no way out.
            await spawn(kind, guard, log, FINISH, gated)

    async def main():
        left = asyncio.Event()
        async with guard.scope():
            task = asyncio.create_task(late(left))
        left.set()
        await asyncio.wait([task])
        assert task.cancelled() == ("tool" in kind)
        assert await guard.tool(FINISH)(lambda: "afterwards")() == "afterwards"

    asyncio.run(main())
    assert gated.steps == 0
    with pytest.raises(famrun.FamrunError, match="no call 'A'"):
        guard.outcome("A")


@kinds
def test_a_call_that_awaits_admission_as_the_scope_is_left_does_no_work(
    guard, registry, log, kind, monkeypatch
):
    asking, gated, read = Gated(), Gated(), registry.read
    gated.open()
    monkeypatch.setattr(registry, "read", lambda: asking.step() or read())

    async def main():
        async with guard.scope():
            task = spawn(kind, guard, log, FINISH, gated)
            with asking.opening_after():
                await asking.started()
        assert guard.outcome("A") == ("error", None)
        await asyncio.wait([task])

    asyncio.run(main())
    assert gated.steps == 0


def test_other_runs_and_outer_scopes_are_not_touched(guard, log):
    other, outer, inner = Gated(), Gated(), Gated()

    def tool(gated):
        def work():
            for units in (1, 2):
                gated.step()
                guard.checkpoint(units)

        return guard.tool(STOP)(work)()

    async def another_run():
        async with guard.scope():
            await tool(other)

    async def main():
        tasks = [asyncio.create_task(another_run())]
        async with guard.scope():
            tasks.append(asyncio.create_task(tool(outer)))
            async with guard.scope():
                stopped = asyncio.create_task(tool(inner))
                with inner.opening_after():
                    await asyncio.gather(other.started(), outer.started(), inner.started())
            assert (other.steps, outer.steps, inner.steps) == (0, 0, 1)
            other.open()
            outer.open()
            await asyncio.gather(*tasks, stopped, return_exceptions=True)

    asyncio.run(main())
    assert (other.steps, outer.steps, inner.steps) == (2, 2, 1)


def test_an_outer_scope_stops_the_calls_of_an_inner_one_that_is_still_open(guard, log):
    gated = Gated()

    async def inner():
        async with guard.scope():
            await spawn("tool", guard, log, STOP, gated)

    async def main():
        async with guard.scope():
            task = asyncio.create_task(inner())
            with gated.opening_after():
                await gated.started()
        assert (gated.steps, guard.outcome("A")) == (1, ("error", "cp1"))
        await asyncio.wait([task])

    asyncio.run(main())


@pytest.mark.parametrize(
    ("terms", "done", "ended_by"),
    [(FINISH, ["debit", "credit"], "completion"), (STOP, [], "error")],
)
def test_a_call_that_must_finish_may_still_make_its_own_calls(guard, terms, done, ended_by):
    gated, booked = Gated(), []

    @guard.tool(STOP)
    def book(entry):
        guard.checkpoint(1)
        booked.append(entry)

    @guard.tool(terms, call_id=lambda: "transfer")
    async def transfer():
        await asyncio.to_thread(gated.step)
        for entry in ("debit", "credit"):
            async with asyncio.TaskGroup() as tasks:  # It would pass over a CancelledError.
                tasks.create_task(book(entry))

    async def main():
        async with guard.scope():
            task = asyncio.create_task(transfer())
            with gated.opening_after():
                await gated.started()
        assert (booked, guard.outcome("transfer").ended_by) == (done, ended_by)
        await asyncio.wait([task])
        assert task.cancelled() == (terms == STOP)

    asyncio.run(main())


def test_a_scope_inside_a_call_stops_its_own_calls_and_not_that_one(guard, log):
    gated = Gated()

    async def main():
        async with guard.call("outer", FINISH):
            async with guard.scope():
                task = spawn("tool", guard, log, STOP, gated)
                with gated.opening_after():
                    await gated.started()
            await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(main())
    assert (guard.outcome("A"), guard.outcome("outer")) == (("error", "cp1"), ("completion", None))


def test_it_waits_for_a_halted_call_to_clean_up(cli, guard, registry, log):
    gated = Gated()

    @guard.tool(STOP, call_id=lambda: "A", log=log)
    def tool():
        registry.revoke()
        try:
            guard.checkpoint(1)
        finally:
            gated.step()

    async def main():
        async with guard.scope():
            task = asyncio.create_task(tool())
            with gated.opening_after():
                await gated.started()
        assert gated.steps == 1
        with pytest.raises(Stopped):
            await task

    asyncio.run(main())
    assert endings() == [("A", "checkpoint", False, "cp1")]
    audited(cli, *EVIDENCE)


def test_it_waits_even_if_the_guard_has_been_closed(guard, log):
    gated = Gated()

    async def main():
        async with guard.scope():
            task = spawn("tool", guard, log, FINISH, gated)
            with gated.opening_after():
                await gated.started()
                guard.close()
        assert gated.steps == 3
        await task

    asyncio.run(main())


def test_a_call_whose_exit_a_signal_skipped_is_not_waited_for(guard):
    def interrupt(frame, event, argument):
        if frame.f_code.co_name == "__exit__":
            raise KeyboardInterrupt

    def interrupted():
        with contextlib.suppress(KeyboardInterrupt), guard.call("A", FINISH):
            sys.settrace(interrupt)

    async def main():
        async with guard.scope():
            thread = threading.Thread(target=contextvars.copy_context().run, args=[interrupted])
            thread.start()
            await until(lambda: not thread.is_alive())

    asyncio.run(main())
    assert guard.outcome("A").ended_by == "unknown"


def test_a_generator_that_the_scopes_own_task_left_suspended_does_not_hang_it(guard, caplog):
    async def rows():
        async with guard.call("A", STOP) as call:
            for units in (1, 2):
                yield units
                await call.acheckpoint(units)

    async def main():
        async with guard.scope():
            await anext(generator := rows())
        with pytest.raises(Cancelled):
            await anext(generator)

    asyncio.run(main())
    assert "'A' outlives its scope" in caplog.text


def test_a_scope_is_entered_once(guard):
    async def main():
        scope = guard.scope()
        async with scope, scope:
            pytest.fail("entered")

    with pytest.raises(famrun.FamrunError, match="has been entered"):
        asyncio.run(main())
