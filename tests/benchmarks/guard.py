"""The cost of an admission and of a checkpoint, beside a bare SQLite commit on the same disk.

All are timed in turn, so that a slow spell of the disk falls on all alike. Give a folder to
measure another disk than the one for temporary files.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from famrun_transition_sidecar.guard import Denied, FileRegistry, Guard

ROUNDS = 2000
RECEIPTS = 100_000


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


def main(folder):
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


if __name__ == "__main__":
    parent = sys.argv[1] if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        main(Path(folder))
