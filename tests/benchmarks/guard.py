"""What the guard's steps cost, and whether that grows with their number.

The first table has an admission and a checkpoint, beside a bare SQLite commit on the same disk. All
are timed in turn, so that a slow spell of the disk falls on all alike. The second has the cost of
each of many steps, as a ratio to that of each of a few: linear work gives about 1. Give a folder to
measure another disk than the one for temporary files.
"""

import asyncio
import functools
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from famrun_transition_sidecar.guard import Denied, FileRegistry, Guard

ROUNDS = 2000
RECEIPTS = 100_000
FEW, MANY = 500, 8000


def timed(times, function, *args):
    start = time.perf_counter()
    function(*args)
    times.append(time.perf_counter() - start)


def filled(guard, registry):
    registry.revoke()
    for number in range(RECEIPTS):
        with suppress(Denied), guard.call(f"denied {number}", "FINISH_THEN_STOP"):
            sys.exit("A call was admitted after a revocation.")
    registry.clear()
    until = datetime.now(UTC) + timedelta(minutes=1)
    guard.resume(evidence=["benchmark"], verifier_role="benchmark", valid_until=until)
    return guard


def beside_a_commit(folder):
    quiet, registry = FileRegistry(folder / "quiet.json"), FileRegistry(folder / "registry.json")
    quiet.create()
    registry.create()
    with (
        Guard(folder / "empty.db", quiet) as empty,
        Guard(folder / "full.db", registry) as full,
        closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare,
    ):
        bare.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "CREATE TABLE bare (text)"
        )
        guards = {"no receipts": empty, f"{RECEIPTS:,} receipts": filled(full, registry)}
        commits = []
        admissions = {label: [] for label in guards}
        checkpoints = {label: [] for label in guards}
        for number in range(ROUNDS):
            for label, guard in guards.items():
                call = guard.call(f"call {number}", "STOP_AT_CHECKPOINT")
                timed(commits, bare.execute, "INSERT INTO bare VALUES (?)", [call.id])
                timed(admissions[label], call.__enter__)
                timed(checkpoints[label], call.checkpoint, 1)
                call.__exit__(None, None, None)
    commit = statistics.median(commits)
    print("| journal | bare commit | admission | checkpoint |\n| --- | --- | --- | --- |")
    for label in guards:
        medians = [statistics.median(times[label]) for times in (admissions, checkpoints)]
        cells = [f"{median * 1e6:.0f} µs ({median / commit:.1f} times)" for median in medians]
        print(f"| {label} | {commit * 1e6:.0f} µs | {' | '.join(cells)} |")


def deny(guard):
    with suppress(Denied), guard.call("again", "FINISH_THEN_STOP"):
        sys.exit("A call was admitted after a revocation.")


def change(registry, count):
    for _ in range(count // 2):
        registry.revoke()
        registry.clear()


def tools_at_once(guard, registry, count, *, plain=False, scoped=False):
    """No tool ends until all have begun."""
    began = []
    all_began, all_threads_began = asyncio.Event(), threading.Event()

    async def async_tool():
        began.append(True)
        if len(began) == count:
            all_began.set()
        await all_began.wait()

    def plain_tool():
        began.append(True)
        if len(began) == count:
            all_threads_began.set()
        all_threads_began.wait()

    tool = guard.tool("FINISH_THEN_STOP")(plain_tool if plain else async_tool)

    async def in_a_scope():
        async with guard.scope():
            await tool()

    async def run():
        await asyncio.gather(*((in_a_scope if scoped else tool)() for _ in range(count)))

    asyncio.run(run())


def tools_50_at_a_time(guard, registry, count):
    for _ in range(count // 50):
        tools_at_once(guard, registry, 50)


def outcomes_of_running_calls(guard, registry, count):
    with ExitStack() as running:
        for number in range(count):
            running.enter_context(guard.call(str(number), "FINISH_THEN_STOP"))
            guard.outcome(str(number))


def denials_of_one_id(guard, registry, count):
    registry.revoke()
    for _ in range(count):
        deny(guard)


def changes(guard, registry, count):
    change(registry, count)


def changes_caught_up_on_at_once(guard, registry, count):
    change(registry, count)
    deny(guard)


def changes_caught_up_on_in_pairs(guard, registry, count):
    for _ in range(count // 2):
        change(registry, 2)
        deny(guard)


STEPS = {
    "async tools, 50 at a time": tools_50_at_a_time,
    "async tools at once": tools_at_once,
    "async tools at once, each in a scope": functools.partial(tools_at_once, scoped=True),
    "plain tools at once": functools.partial(tools_at_once, plain=True),
    "outcomes of running calls": outcomes_of_running_calls,
    "denials of one id": denials_of_one_id,
    "changes of the registry": changes,
    "changes, caught up on at once": changes_caught_up_on_at_once,
    "changes, caught up on in pairs": changes_caught_up_on_in_pairs,
}


def seconds_for(steps, count, parent):
    times = []
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        registry = FileRegistry(Path(folder, "registry.json"))
        registry.create()
        with Guard(Path(folder, "journal.db"), registry) as guard:
            timed(times, steps, guard, registry, count)
    return times[0]


def growth(folder):
    print(f"| steps | each of {FEW:,} | each of {MANY:,} | ratio |\n| --- | --- | --- | --- |")
    for label, steps in STEPS.items():
        few, many = (seconds_for(steps, count, folder) / count for count in (FEW, MANY))
        print(f"| {label} | {few * 1e3:.2f} ms | {many * 1e3:.2f} ms | {many / few:.1f} |")


if __name__ == "__main__":
    parent = sys.argv[1] if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        beside_a_commit(Path(folder))
        print()
        growth(Path(folder))
