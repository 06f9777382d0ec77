"""Five ways to stop a command: what each leaks, what it costs, and how quickly it stops.

Run it as a user who is not root. Each way is written as a careful user would write it: SIGTERM,
a grace, then SIGKILL.
"""

import asyncio
import contextlib
import os
import signal
import socket
import statistics
import struct
import subprocess
import sys
import time
from pathlib import Path

import processkit
import psutil
import tabulate

from famrun import stoppable

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.trees import LEAVES_A_DAEMON, TREES, Gate

FAMRUN = Path(sys.executable).with_name("famrun")
GRACE = 0.2
RUNS = 200
TEN_THAT_OBEY = "for n in 1 2 3 4 5 6 7 8 9; do {} & done; wait"


async def ended(process, send):
    """Wait for a process. If the task is cancelled, end it with `send`."""
    try:
        await process.wait()
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            send(signal.SIGTERM)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), GRACE)
            send(signal.SIGKILL)
        await process.wait()
        raise


async def by_subprocess(command):
    process = await asyncio.create_subprocess_exec(*command)
    await ended(process, process.send_signal)


async def by_group(command):
    process = await asyncio.create_subprocess_exec(*command, start_new_session=True)
    await ended(process, lambda number: os.killpg(process.pid, number))


async def by_psutil(command):
    process = await asyncio.create_subprocess_exec(*command)
    try:
        await process.wait()
    except asyncio.CancelledError:
        descendants = psutil.Process(process.pid).children(recursive=True)
        for each in [process, *descendants]:
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                each.terminate()
        _, alive = await asyncio.to_thread(psutil.wait_procs, descendants, GRACE)
        for each in [process, *alive]:
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                each.kill()
        await process.wait()
        raise


async def by_processkit(command):
    described = processkit.Command(command[0], command[1:]).kill_on_parent_death()
    async with await described.astart() as process:
        await process.aoutcome()


async def by_stoppable(command):
    await stoppable.arun(command, grace=GRACE)


WAYS = {
    "subprocess": by_subprocess,
    "process group": by_group,
    "psutil": by_psutil,
    "processkit": by_processkit,
    "stoppable": by_stoppable,
}
# Each case is a tree, and what then happens to its owner.
CASES = {
    **{name: (tree, "cancel") for name, tree in TREES.items()},
    "the command exits, and leaves a daemon": (LEAVES_A_DAEMON, "nothing"),
    "the caller is killed": (TREES["the command has a child"], "kill"),
    "the caller's process group is killed": (TREES["the command has a child"], "killpg"),
    "the call is cancelled twice": (TREES["the child ignores SIGTERM"], "cancel twice"),
}


async def own(way, command):
    """Be an owner. SIGUSR1 cancels the work, and a line is printed once the call is over."""
    task = asyncio.create_task(WAYS[way](command))
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, task.cancel)
    await asyncio.wait([task])
    print("over", flush=True)
    await asyncio.Event().wait()


def verdict(way, tree, event):
    with Gate() as gate:
        command = [sys.executable, __file__, way, *gate.command(tree)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, start_new_session=True, **streams) as owner:
            gate.reached()
            peer = gate.connections[0].getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            time.sleep(0.05)  # So that a chain of forks is under way.
            if event.startswith("kill"):
                getattr(os, event)(owner.pid, signal.SIGKILL)
                at_once = True
            else:
                for _ in range({"nothing": 0, "cancel": 1, "cancel twice": 2}[event]):
                    owner.send_signal(signal.SIGUSR1)
                    time.sleep(GRACE / 10 if event == "cancel twice" else 0)
                owner.stdout.readline()
                at_once = gate.is_deserted()
            in_the_end = gate.is_deserted(1)
            if "stopped" in tree and not in_the_end:
                os.kill(struct.unpack("3i", peer)[0], signal.SIGKILL)
            owner.kill()
    if not in_the_end:
        return "leak"
    return "ok" if at_once else "early"


def leaks():
    rows = []
    for name, case in CASES.items():
        seen = [{verdict(way, *case) for _ in range(3)} for way in WAYS]
        rows.append([name, *(max(each, key=["ok", "early", "leak"].index) for each in seen)])
    print(tabulate.tabulate(rows, ["", *WAYS], "github"))


def costs():
    """They are timed in turn, so that a slow moment falls on all alike."""
    jobs = {
        "python -c pass": lambda: subprocess.run([sys.executable, "-c", "pass"]),
        "python -I -S -c pass": lambda: subprocess.run([sys.executable, "-I", "-S", "-c", "pass"]),
        "subprocess.run": lambda: subprocess.run(["true"]),
        "with a process group": lambda: subprocess.run(["true"], start_new_session=True),
        "psutil.Popen": lambda: psutil.Popen(["true"]).communicate(),
        "processkit": lambda: processkit.Command("true").output(),
        "stoppable.run": lambda: stoppable.run(["true"]),
        "stoppable.call": lambda: stoppable.call(int),
        "famrun stoppable": lambda: subprocess.run([FAMRUN, "stoppable", "--", "true"]),
    }
    times = {name: [] for name in jobs}
    for _ in range(RUNS):
        for name, job in jobs.items():
            began = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - began)
    ms = {name: 1000 * statistics.median(each) for name, each in times.items()}
    print(tabulate.tabulate(ms.items(), ["", "ms"], "github", floatfmt=".2f"))
    extra = ms["stoppable.run"] - ms["subprocess.run"]
    for start in list(jobs)[:2]:
        print(f"stoppable.run adds {extra / ms[start]:.2f} times `{start}`.")
    ratio = ms["famrun stoppable"] / ms["python -c pass"]
    print(f"`famrun stoppable -- true` takes {ratio:.2f} times `python -c pass`.")


async def time_to_stop(way):
    """Milliseconds from the cancel until the call is over and the tree is gone."""
    with Gate() as gate:
        task = asyncio.create_task(WAYS[way](gate.command(TEN_THAT_OBEY)))
        await asyncio.to_thread(gate.reached, 9)
        began = time.perf_counter()
        task.cancel()
        await asyncio.wait([task])
        return 1000 * (time.perf_counter() - began) if gate.is_deserted(1) else None


def stops():
    for way in list(WAYS)[1:]:
        ms = [asyncio.run(time_to_stop(way)) for _ in range(30)]
        print(f"Ten processes, {way}: median {statistics.median(ms):.1f} ms, most {max(ms):.1f}")
    print(f"The machine had {len(psutil.pids())} processes.")


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(own(sys.argv[1], sys.argv[2:]))
    costs()
    stops()
    leaks()
