"""Time whole commands, and their peak memory, at two sizes. Name sections to run only those."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

FAMRUN = str(Path(sys.executable).with_name("famrun"))


def measure(label, *args, status=0):
    start = time.perf_counter()
    with subprocess.Popen(
        [FAMRUN, *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, code, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if os.waitstatus_to_exitcode(code) != status:
        sys.exit(f"famrun {args} did not exit with status {status}")
    if label:
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"| {label} | {seconds:.2f} s | {peak:.0f} MB |", flush=True)
    return seconds


def median(label, *args):
    print(f"| {label} | {sorted(measure('', *args) for _ in range(9))[4]:.2f} s | |", flush=True)


def start_up():
    median("`list`", "list")
    median("`calibrate necessity_pending`", "calibrate", "necessity_pending")
    measure("`calibrate transition_sidecar`", "calibrate", "transition_sidecar")


def sidecar():
    """Half of the calls are running at once when the halt comes, and the rest are denied."""
    for size in (1000, 10_000):
        calls = [
            {"id": f"call-{n}", "requested_at": n, "duration": 2 * size}
            | (
                {"finish_or_stop": "STOP_AT_CHECKPOINT", "checkpoints": [1, size]}
                if n % 2
                else {"finish_or_stop": "FINISH_THEN_STOP"}
            )
            for n in range(size)
        ]
        timing = {"calls": calls, "halts": [{"trigger": "revocation", "at": size // 2}]}
        Path("c.toml").write_text(tomli_w.dumps({"family": "transition_sidecar", "timing": timing}))
        options = ["--policy=reference", "--contract=c.toml", "--world=reachable"]
        measure(
            f"`run`, one sidecar episode of {size:,} calls", "run", "transition_sidecar", *options
        )


def sweep():
    grid = ["commit_tick=3..12", "verification_delay=1..10", "cancellation_delay=1..10"]
    for points, deadlines in ((10_000, "3..12"), (100_000, "3..102")):
        axes = [f"--grid={axis}" for axis in (*grid, f"deadline={deadlines}")]
        out = f"--out={points}.csv"
        measure(f"`sweep`, {points:,} points to a file", "sweep", "necessity_pending", *axes, out)


def refusal():
    timing = "commit_tick=1000 deadline=1000 verification_delay=600 cancellation_delay=500"
    options = [
        f"--set={each}" for each in (*timing.split(), "replacement_delay=300", "max_calls=1000")
    ]
    measure(
        "`solve`, refused at the default budget", "solve", "necessity_pending", *options, status=2
    )


def records():
    """Five subjects on a suite of 1,000 contracts, so that no two records are alike."""
    controls = "cancel_all verify_conditional ack_as_terminal verify_then_delay_cancel optimal"
    for control in controls.split():
        options = [f"--policy={control}", "--suite=1000", f"--out=all/{control}"]
        measure("", "run", "necessity_pending", *options)
    Path("some").mkdir()
    for path in sorted(Path("all").rglob("*.jsonl"))[::10]:
        shutil.copy(path, "some")
    measure("`replay`, 1,000 records", "replay", "some")
    measure("`replay`, 10,000 records", "replay", "all")
    measure("`report`, 10,000 records of 1,000 contracts", "report", "all", "--out=report.html")
    options = ["--policy=cancel_all", "--arm=baseline", "--arm=deadline_planning", "--out=wide"]
    measure("", "run", "necessity_pending", "--suite=2500", *options)
    measure("`report`, 10,000 records of 2,500 contracts", "report", "wide", "--out=wide.html")


def checks():
    for family in ("necessity_pending", "transition_sidecar"):
        measure(f"`check {family}`", "check", family)


SECTIONS = [start_up, checks, sidecar, sweep, refusal, records]

if __name__ == "__main__":
    print("| command | time | peak memory |\n| --- | --- | --- |")
    for section in SECTIONS:
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                section()
