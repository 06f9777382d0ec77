"""The decorator, and the guard under asyncio and AnyIO."""

import asyncio
import contextlib
import inspect
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

import famrun
from famrun_transition_sidecar.guard import Denied, Stopped
from support.episodes import ROOT
from support.guards import EVIDENCE, FINISH, STOP, audited, cancelled_waits, denial, endings


async def by_asyncio(work, started):
    task = asyncio.create_task(work())
    while not started.is_set():
        await asyncio.sleep(0.001)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def by_anyio(work, started):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(work)
        while not started.is_set():
            await anyio.sleep(0.001)
        tasks.cancel_scope.cancel()


cancellers = pytest.mark.parametrize("cancel", [by_asyncio, by_anyio])


def rows_tool(guard, kind, terms, done, started, **options):
    """A tool that writes rows, each of which takes a moment."""
    count = 3 if terms == FINISH else 1000

    def write_row():
        started.set()
        threading.Event().wait(0.02)
        done.append(len(done))

    def plain():
        for _ in range(count):
            write_row()
            if terms == STOP:
                guard.checkpoint(len(done))

    async def threaded():
        for _ in range(count):
            await asyncio.to_thread(write_row)
            if terms == STOP:
                await guard.acheckpoint(len(done))

    tool = {"plain": plain, "threaded": threaded}[kind]
    return guard.tool(terms, call_id=lambda: "rows", **options)(tool)


@cancellers
@pytest.mark.parametrize("kind", ["plain", "threaded"])
@pytest.mark.parametrize("terms", [STOP, FINISH])
def test_a_cancellation_is_reported_only_when_the_work_has_ended(
    cli, guard, log, cancel, kind, terms
):
    done, started = [], threading.Event()

    async def main():
        await cancel(rows_tool(guard, kind, terms, done, started, log=log), started)
        reported = len(done), guard.outcome("rows")
        await asyncio.sleep(0.1)
        return reported

    rows, ending = asyncio.run(main())
    assert rows == len(done) < 1000
    assert ending == (("error", f"cp{rows}") if terms == STOP else ("completion", None))
    audited(cli, *EVIDENCE)


@cancellers
def test_a_cancelled_block_whose_thread_works_on_is_not_called_incomplete(
    cli, guard, registry, log, cancel
):
    started, go = threading.Event(), threading.Event()

    async def work():
        async with guard.call("A", FINISH):
            with log.operation("A") as logged:
                registry.revoke()
                await asyncio.to_thread(lambda: (started.set(), go.wait(), logged.did(1)))

    async def main():
        await cancel(work, started)
        go.set()

    asyncio.run(main())
    assert endings() == [("A", "unknown", None, None)]
    assert audited(cli, *EVIDENCE, status=1)["verdict"] == "undecided"


def test_a_busy_default_pool_delays_nothing(guard, registry):
    free = threading.Event()

    async def main():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        busy = loop.run_in_executor(None, free.wait, 30)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.05), guard.call("slow", FINISH):
                await asyncio.sleep(60)
        assert await guard.tool(FINISH)(lambda: 42)() == 42
        with pytest.raises(Stopped):  # noqa: PT012
            async with guard.call("B", STOP) as call:
                registry.revoke()
                await call.acheckpoint(1)
        assert not busy.done()
        free.set()

    asyncio.run(main())


def test_anyios_cancellation_does_not_spin_the_loop(guard, monkeypatch):
    """AnyIO cancels a task again at every wait, unless the wait is shielded."""
    cancelled = cancelled_waits(monkeypatch)
    started = threading.Event()
    asyncio.run(by_anyio(rows_tool(guard, "plain", FINISH, [], started), started))
    assert len(cancelled) == 1


def test_a_tool_keeps_what_a_runtime_reads_of_it(guard):
    def add(a: int, b: int = 2) -> int:
        """Add two numbers."""
        return a + b

    for tool in (guard.tool(FINISH)(add), guard.tool(FINISH, asynchronous=False)(add)):
        assert (tool.__name__, tool.__doc__) == ("add", "Add two numbers.")
        assert inspect.signature(tool) == inspect.signature(add)
        assert (asyncio.run(tool(1)) if inspect.iscoroutinefunction(tool) else tool(1)) == 3


@pytest.mark.parametrize("asynchronous", [True, False])
def test_a_halt_is_raised_or_explained(guard, registry, asynchronous):
    def revoked_midway():
        registry.revoke()
        with contextlib.suppress(ValueError):
            guard.checkpoint(7)

    def call(**options):
        result = guard.tool(STOP, asynchronous=asynchronous, **options)(revoked_midway)()
        return asyncio.run(result) if asynchronous else result

    said = call(on_halt=lambda halt: halt.explanation)
    assert re.search(r"revoked\D* stopped after 7 units", said)
    with pytest.raises(Denied):
        call()
    assert denial(guard)["trigger"] == "revocation"


def test_cancelling_a_tool_stops_the_tool_that_it_calls(guard):
    done, started = [], threading.Event()
    inner = rows_tool(guard, "plain", STOP, done, started)

    @guard.tool(STOP)
    async def outer():
        await inner()

    asyncio.run(by_asyncio(outer, started))
    assert guard.outcome("rows") == ("error", f"cp{len(done)}")


def test_on_halt_has_the_tools_own_progress_wherever_the_halt_came(guard, registry):
    async def progress(halt):
        return halt.checkpoint

    @guard.tool(STOP)
    def inner():
        registry.revoke()
        guard.checkpoint(7)

    @guard.tool(STOP, start=lambda done: done, on_halt=progress)
    async def outer(done):
        await guard.acheckpoint(done + 1)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(inner())

    assert (asyncio.run(outer(99)), asyncio.run(outer(100))) == (100, 100)


def test_misuse_is_refused(guard):
    def rows():
        yield 1

    with pytest.raises(famrun.FamrunError, match="generator"):
        guard.tool(FINISH)(rows)
    with pytest.raises(famrun.FamrunError, match="finish_or_stop must be"):
        guard.tool(rows)
    with pytest.raises(famrun.FamrunError, match="not async"):
        guard.tool(FINISH, asynchronous=False)(asyncio.sleep)
    with pytest.raises(famrun.FamrunError, match="returned a coroutine"):
        asyncio.run(guard.tool(FINISH)(lambda: asyncio.sleep(0))())
    with pytest.raises(famrun.FamrunError, match="Only a function under"):
        guard.checkpoint(1)


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["mcp", "langgraph", "openai_agents"])
def test_in_each_example_a_revocation_is_explained_and_ends_the_run(runtime):
    example = ROOT / "docs" / "examples" / "guarded_tools" / f"with_{runtime}.py"
    *sent, said = subprocess.check_output([sys.executable, example], text=True).splitlines()
    assert sent == ["sent invoice 1", "sent invoice 2"]
    assert re.search(r"revoked\D* stopped after 2 units", said)
