"""`stoppable.Pool` beside `ProcessPoolExecutor` and pebble: what a warm call costs, and what leaks.

Each pool has one worker. A call is stopped by the best means that its pool has, which for
`ProcessPoolExecutor` is `Future.cancel`. `leak` means that the work was alive a second later.
"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pebble
import tabulate

from famrun import stoppable

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.trees import LEAVES_A_DAEMON, TREES, Gate

RUNS = 2000
GRACE = 0.2


class Executor:
    def __init__(self, stack):
        self.pool = stack.enter_context(ProcessPoolExecutor(1))

    def start(self, function, *args):
        return self.pool.submit(function, *args).cancel

    def call(self, function, *args):
        return self.pool.submit(function, *args).result()


class Pebble:
    def __init__(self, stack):
        self.pool = stack.enter_context(pebble.ProcessPool(1))

    def start(self, function, *args):
        return self.pool.schedule(function, args).cancel

    def call(self, function, *args):
        return self.pool.schedule(function, args).result()


class Stoppable:
    def __init__(self, stack):
        self.threads = stack.enter_context(ThreadPoolExecutor(1))
        self.pool = stack.enter_context(stoppable.Pool(1, grace=GRACE))
        self.call = self.pool.call

    def start(self, function, *args):
        cancel = threading.Event()
        self.threads.submit(self.pool.call, function, *args, cancel=cancel)
        return cancel.set


POOLS = {"ProcessPoolExecutor": Executor, "pebble": Pebble, "stoppable.Pool": Stoppable}


def square(number):
    return number * number


CALLS = {
    "a built-in": (abs, -1),
    "a function of the script": (square, 3),
    "1 MB each way": (bytes, b"a" * 2**20),
}


def costs():
    """They are timed in turn, so that a slow moment falls on all alike."""
    with contextlib.ExitStack() as stack:
        pools = [kind(stack) for kind in POOLS.values()]
        rows = []
        for name, call in CALLS.items():
            times = [[] for _ in pools]
            for _ in range(RUNS):
                for pool, seconds in zip(pools, times, strict=True):
                    began = time.perf_counter()
                    pool.call(*call)
                    seconds.append(time.perf_counter() - began)
            ms = [1000 * statistics.median(seconds) for seconds in times]
            rows.append([name, *ms, ms[-1] / ms[0]])
    headers = ["a warm call, ms", *POOLS, "ratio to the first"]
    print(tabulate.tabulate(rows, headers, "github", floatfmt=".2f"))


def cleans_up(command, path):
    try:
        subprocess.run(command)
    finally:
        Path(path).touch()


def verdict(kind, tree, is_stopped):
    with contextlib.ExitStack() as stack:
        marker = Path(stack.enter_context(tempfile.TemporaryDirectory()), "cleaned up")
        pool = kind(stack)
        pool.call(abs, 0)  # A worker that is forked later would hold the gate open.
        with Gate() as gate:
            stop = pool.start(cleans_up, gate.command(tree), marker)
            gate.reached()
            if is_stopped:
                stop()
            time.sleep(1)
            is_gone, is_clean = gate.is_deserted(), marker.exists()
    return "ok" if is_gone else "leak", "yes" if is_clean else "no"


def leaks():
    cases = {
        "stopped, with a child": ("exec {}", True),
        "stopped, with a child that ignores SIGTERM": ("exec {} deaf", True),
        "stopped, with a daemon": (TREES["setsid"], True),
        "it returns, and leaves a daemon": (LEAVES_A_DAEMON, False),
    }
    seen = {name: [verdict(kind, *case) for kind in POOLS.values()] for name, case in cases.items()}
    rows = [[name, *(leak for leak, _ in verdicts)] for name, verdicts in seen.items()]
    rows.append(["a stop runs `finally`", *(clean for _, clean in seen["stopped, with a child"])])
    print(tabulate.tabulate(rows, ["", *POOLS], "github"))


if __name__ == "__main__":
    costs()
    leaks()
