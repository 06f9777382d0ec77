"""Processor time and memory beside another installation: give the path of its `famrun`.

Each command is run five times by each, in turn, and the median is shown. Both read the same
records, and must write the same ones.
"""

import contextlib
import filecmp
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

OURS = str(Path(sys.executable).with_name("famrun"))
RUN = "run necessity_pending --policy=verify_conditional"


def usage(famrun, command):
    with subprocess.Popen([famrun, *command.split()], stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{famrun} {command} failed")
    return used


def main(theirs):
    for folder, famrun in (("theirs", theirs), ("ours", OURS)):
        usage(famrun, f"{RUN} --suite=1000 --out={folder}/pending")
        usage(famrun, f"calibrate transition_sidecar --out={folder}/sidecar")
    for family in ("pending", "sidecar"):
        names = [path.name for path in Path("theirs", family).iterdir()]
        same, *_ = filecmp.cmpfiles(f"theirs/{family}", f"ours/{family}", names, shallow=False)
        print(f"{family}: {len(same):,} of {len(names):,} records have the same bytes")
    print("| command | theirs | ours | ratio |\n| --- | --- | --- | --- |")
    shown = json.loads(subprocess.check_output([theirs, "show", "transition_sidecar", "--json"]))
    contracts = " ".join(f"--contract={each['name']}" for each in shown["contracts"])
    for command in (
        "replay theirs/pending",
        "replay theirs/sidecar",
        f"calibrate transition_sidecar {contracts}",
        "calibrate transition_sidecar",
    ):
        runs = [[usage(famrun, command) for famrun in (theirs, OURS)] for _ in range(5)]
        old, new = (
            statistics.median(used.ru_utime + used.ru_stime for used in each)
            for each in zip(*runs, strict=True)
        )
        command = command.replace(contracts, "THEIR_CONTRACTS")
        print(f"| `{command}` | {old:.2f} s | {new:.2f} s | {new / old:.2f} |", flush=True)
    for name, famrun in (("theirs", theirs), ("ours", OURS)):
        few, many = (usage(famrun, f"{RUN} --repeat={n} --out={name}/{n}") for n in (50, 550))
        print(
            f"{name}: `run --out` keeps {(many.ru_maxrss - few.ru_maxrss) / 4000:.2f} KB an episode"
        )


if __name__ == "__main__":
    other = str(Path(sys.argv[1]).absolute())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(other)
