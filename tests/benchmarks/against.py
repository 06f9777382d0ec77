"""Wall time beside another installation of famrun. Give the path of its `famrun`, and any seeds.

The two run the jobs in turn, and each starts with an empty cache. A suite may differ between
versions, so the last job gives both the same records.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OURS = str(Path(sys.executable).with_name("famrun"))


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


def timed(famrun, folder, seed, records):
    cold = folder / "cold"
    cold.mkdir(parents=True)
    return {
        "a first evaluation": seconds(famrun, folder, *evaluation("cancel_check_kill", seed)),
        "a second subject": seconds(famrun, folder, *evaluation("ack_as_stopped", seed)),
        "a report on their records": seconds(famrun, cold, f"report {records}"),
    }


def compare(theirs, seed, scratch):
    records = scratch / "theirs" / "cancel_check_kill"
    old = timed(theirs, scratch / "theirs", seed, records)
    new = timed(OURS, scratch / "ours", seed, records)
    for job in old:
        ratio = old[job] / new[job]
        print(f"| {seed} | {job} | {old[job]:.1f} s | {new[job]:.1f} s | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    for seed in sys.argv[2:] or ["0"]:
        with tempfile.TemporaryDirectory() as temporary:
            compare(str(Path(sys.argv[1]).absolute()), seed, Path(temporary))
