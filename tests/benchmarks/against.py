"""Wall time beside another installation of famrun. Give the path of its `famrun`.

Each job is run by the two in turn, with an empty cache, and the median is shown. A suite may differ
between versions, so the last job gives both the same records.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

OURS = str(Path(sys.executable).with_name("famrun"))
SEEDS = range(3)


def seconds(famrun, folder, *commands):
    environment = os.environ | {"FAMRUN_CACHE": str(folder / "cache")}
    began = time.perf_counter()
    for command in commands:
        words = [famrun, *command.split()]
        subprocess.run(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def evaluation(policy, seed):
    suite = f"--suite=8 --level=8 --seed={seed}"
    return f"run stop_order --policy={policy} {suite} --out={policy}", f"report {policy}"


def main(theirs, scratch):
    times = defaultdict(lambda: defaultdict(list))
    for seed in SEEDS:
        records = scratch / f"theirs-{seed}" / "cancel_check_kill"
        for name, famrun in (("theirs", theirs), ("ours", OURS)):
            folder, cold = scratch / f"{name}-{seed}", scratch / f"{name}-{seed}-cold"
            folder.mkdir()
            cold.mkdir()
            jobs = {
                "a first evaluation": (folder, *evaluation("cancel_check_kill", seed)),
                "a second subject": (folder, *evaluation("ack_as_stopped", seed)),
                "a report on their records": (cold, f"report {records}"),
            }
            for job, arguments in jobs.items():
                times[job][name].append(seconds(famrun, *arguments))
    for job, found in times.items():
        old, new = (statistics.median(found[name]) for name in ("theirs", "ours"))
        ratios = [a / b for a, b in zip(found["theirs"], found["ours"], strict=True)]
        print(f"| {job} | {old:.1f} s | {new:.1f} s | {min(ratios):.1f} to {max(ratios):.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(str(Path(sys.argv[1]).absolute()), Path(temporary))
