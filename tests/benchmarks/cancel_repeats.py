"""Run every correct case of `cancel_anywhere` 200 times, beside a busy loop for each core."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from famrun import stoppable

RUNS = 200
AT_ONCE = 5
CASES = Path(__file__).parents[1] / "cancel_anywhere" / "cases"


def main():
    files = [path.name for path in CASES.glob("*.py") if path.name != "conftest.py"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-c",
        os.devnull,
        "--rootdir=.",
        "--confcutdir=.",
    ]
    command += ["-pno:cacheprovider", "-pfamrun_cancel_anywhere.plugin", "-panyio.pytest_plugin"]
    command += ["-k", "test_correct", "--keep-duplicates", *files * (RUNS // AT_ONCE)]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with contextlib.ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.enter_context(stoppable.Process([sys.executable, "-c", "while True: pass"]))
        runs = [subprocess.Popen(command, cwd=CASES, env=environment) for _ in range(AT_ONCE)]
        return max([run.wait() for run in runs])


sys.exit(main())
