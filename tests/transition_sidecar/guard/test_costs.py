"""No step costs more because of how many came before it, or how many wait beside it."""

import asyncio
import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from famrun_transition_sidecar.guard import Root, waiting
from support.guards import FINISH, denial, until


def test_waiters_share_one_timer_and_leave_none(guard):
    async def main():
        loop, gate, began = asyncio.get_running_loop(), asyncio.Event(), []

        def timers():
            return sum(not timer.cancelled() for timer in loop._scheduled)

        @guard.tool(FINISH)
        async def tool():
            began.append(True)
            await gate.wait()

        async def run():
            async with guard.scope():
                await tool()

        runs = asyncio.gather(*(run() for _ in range(10)))
        await until(lambda: len(began) == 10)
        during = timers()
        gate.set()
        await runs
        return during, timers()

    assert asyncio.run(main()) == (1, 0)


def test_only_the_main_thread_polls():
    replies = SimpleNamespace(get=lambda timeout=None: timeout)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(waiting.receive, replies).result() is None
    assert waiting.receive(replies) == 0.1


def sqlite_steps(guard, action):
    """How many instructions SQLite runs for an action."""
    steps = []
    db = guard._worker.ask(lambda boundaries: boundaries._journal._db)
    db.set_progress_handler(lambda: steps.append(1), 1)
    action()
    db.set_progress_handler(None, 1)
    return len(steps)


def test_a_denial_costs_the_same_after_many_of_its_id(guard, registry):
    registry.revoke()
    costs = [sqlite_steps(guard, lambda: denial(guard)) for _ in range(20)]
    assert costs[-1] == costs[2]


def test_an_outcome_costs_the_same_however_many_calls_run(guard):
    costs = []
    with contextlib.ExitStack() as running:
        for number in range(20):
            running.enter_context(guard.call(str(number), FINISH))
            costs.append(sqlite_steps(guard, lambda: guard.outcome("0")))
    assert costs[-1] == costs[2]


def write_history(registry, lines, version):
    Path("registry.json.history").write_text("\n".join(lines))
    registry.path.write_text(json.dumps({"format": 1, "version": version, "halts": {}}))


def line(version, **halts):
    return json.dumps({"version": version, "halts": halts, "shown": None})


def test_a_change_and_catching_up_read_only_the_end_of_the_history(guard, registry, monkeypatch):
    write_history(registry, map(line, range(1, 1001)), 1000)
    for _ in range(2):
        with guard.call("A", FINISH):
            pass
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text, **how: parsed.append(1) or loads(text, **how))
    registry.revoke("expiry")
    registry.clear()
    assert denial(guard)["trigger"] == "expiry"
    assert len(parsed) < 50


@pytest.mark.parametrize(("after", "before"), [(0, 10**9), (1, 4), (497, 500), (499, 502), (9, 9)])
def test_in_the_history_the_later_line_holds_and_a_damaged_one_is_a_gap(registry, after, before):
    """The registry was put back to an earlier version, and its history went on from there."""
    lines = [line(version, expiry=1) for version in range(1, 601) if version != 3]
    lines += [line(version) for version in range(4, 499)] + ["x" * 20_000, "", line(499)[:-5]]
    write_history(registry, lines, 500)
    known = [Root(1, {"expiry": 1}), Root(2, {"expiry": 1}), *map(Root, range(4, 499))]
    known += [Root(499, {"expiry": 1}), Root(500)]
    assert registry.history(after, before) == [
        root for root in known if after < root.version < before
    ]
