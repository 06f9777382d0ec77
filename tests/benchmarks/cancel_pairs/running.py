"""Run one tool on one release, in a process of its own, and read what it found."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pairs import Pair

HERE = Path(__file__).parent
LIMIT = 300

# The project's own pytest settings, fixtures and other plugins stay out of it.
PYTEST = [
    *("-m", "pytest", "-q", "-c", os.devnull, "--rootdir", ".", "--noconftest", "--assert=plain"),
    *("-p", "no:cacheprovider", "-p", "asyncio", "-p", "cancel_anywhere"),
    *("-o", "asyncio_default_fixture_loop_scope=function", "--import-mode=importlib"),
]
CAUSE = re.compile(
    r"^\S+:\d+: (.+) after a cancel, at \d+ of \d+ points?(?: tried)?$", re.MULTILINE
)
ERROR = re.compile(r"^ +E +(?:AssertionError: (.+)|([\w.]+))", re.MULTILINE)


@dataclass(frozen=True)
class Release:
    pair: Pair
    folder: Path
    port: int

    def python(self, *arguments):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(self.folder), str(HERE)]),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PAIR": self.pair.name,
            "PAIR_PORT": str(self.port),
        }
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, env=environment, cwd=HERE, capture_output=True, text=True, timeout=LIMIT
        )


@dataclass(frozen=True)
class Result:
    """`note` says why there is no verdict, if there is none."""

    failures: list[str]
    note: str | None
    seconds: float


def cancel_anywhere(release):
    """Only what the report prints counts, which is one failure for each cause."""
    process = release.python(*PYTEST, "tools/anywhere.py")
    _, *parts = CAUSE.split(process.stdout)
    failures = set()
    for cause, report in zip(parts[::2], parts[1::2], strict=True):
        error = cause == "the test fails" and ERROR.search(report)
        failures.add(error[1] or error[2] if error else cause)
    if process.returncode and not failures:
        return _broken(process)
    return sorted(failures), None


def cancellens(release):
    return ([], "cannot run") if release.pair.sync else _peer(release, "tools.lens")


def random_delay(release):
    return _peer(release, "tools.delay")


TOOLS = {"cancel_anywhere": cancel_anywhere, "cancellens": cancellens, "random delay": random_delay}


def run(tool, release):
    start = time.perf_counter()
    try:
        failures, note = TOOLS[tool](release)
    except subprocess.TimeoutExpired:
        failures, note = [], "timed out"
    return Result(failures, note, time.perf_counter() - start)


def reproduce(release):
    """The failures that the pair's reproduction shows on this release, with none of the tools."""
    script = HERE / "reproductions" / f"{release.pair.shares or release.pair.name}.py"
    if not script.exists():
        return []
    process = release.python("-m", f"reproductions.{script.stem}", str(release.port))
    if process.returncode:
        _broken(process)
    return process.stdout.splitlines()


def _peer(release, module):
    process = release.python("-m", module)
    if process.returncode:
        return _broken(process)
    answer = json.loads(process.stdout)
    return answer["failures"], answer["note"]


def _broken(process):
    print(process.stdout, process.stderr, file=sys.stderr)
    return [], "error"
