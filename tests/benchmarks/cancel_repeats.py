"""Run every correct case of `cancel_anywhere` 200 times, beside a busy loop for each core."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from famrun import stoppable

RUNS = int(sys.argv[1]) if sys.argv[1:] else 200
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
    command += ["-k", "test_correct", "--keep-duplicates", *files * RUNS]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with contextlib.ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.enter_context(stoppable.Process([sys.executable, "-c", "while True: pass"]))
        return subprocess.run(command, cwd=CASES, env=environment).returncode


sys.exit(main())
