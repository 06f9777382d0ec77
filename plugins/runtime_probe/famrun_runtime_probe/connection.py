"""An adapter's process: asking it things, and leaving nothing of it behind."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import psutil

from famrun import JSONObject

TICK = 0.01

_MAX_LINE = 2**20
_TAIL = 2000


class Interrupted(Exception):
    """The user has had enough."""


class Failure(Exception):
    """`cause` may be stored. `detail` is in the adapter's own words, which could hold a secret."""

    def __init__(self, cause: str, detail: str = "", missing: str | None = None) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail, self.missing = cause, detail, missing

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


class Connection:
    """The process has a session and a folder for temporary files of its own."""

    def __init__(
        self,
        command: Sequence[str],
        interrupted: threading.Event,
        patience: float,
        verbose: bool = False,
    ) -> None:
        self._verbose = verbose
        self._command, self._interrupted, self._patience = command, interrupted, patience
        self._numbers = itertools.count(1)
        self._waiting: dict[int, tuple[str, Callable[[Any], object]]] = {}
        self._descendants: set[psutil.Process] = set()
        self.failure: Failure | None = None

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="famrun-", ignore_cleanup_errors=True)
            )
            self._stderr = Path(folder, "stderr")
            with self._stderr.open("ab") as stderr:
                self._process = subprocess.Popen(
                    self._command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=None if self._verbose else stderr,
                    env=os.environ | {"TMPDIR": folder},
                    start_new_session=True,
                )
            stack.callback(self._end)
            threading.Thread(target=self._read, daemon=True).start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def send(self, method: str, then: Callable[[Any], object], **arguments: object) -> int:
        """Make a request, and return its id. `then` is given its result as soon as it comes."""
        if method != "status":
            self._note_descendants()
        number = next(self._numbers)
        self._waiting[number] = method, then
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `check` will say that it has exited.
            line = json.dumps({"id": number, "method": method, **arguments})
            self._process.stdin.write(line.encode() + b"\n")
        return number

    def ask(self, method: str, seconds: float) -> Any:
        results: list[Any] = []
        self.send(method, results.append)
        if not self.wait(lambda: bool(results), seconds):
            raise Failure(f"`{method}` did not return in {seconds:g} s", self.last_words())
        return results[0]

    def wait(self, until: Callable[[], object], seconds: float) -> bool:
        """Whether it came about in time. This raises if the adapter has failed."""
        deadline = time.monotonic() + seconds
        while True:
            self._check()
            if until():
                return True
            if time.monotonic() > deadline:
                return False
            time.sleep(TICK)

    def last_words(self) -> str:
        """The last line of its standard error that looks like an error."""
        with self._stderr.open("rb") as file:
            file.seek(max(self._stderr.stat().st_size - _TAIL, 0))
            lines = file.read().decode(errors="replace").splitlines()
        said = [line for line in lines if line[:1].strip()]
        errors = [line for line in said if "error" in line.lower() or "never awaited" in line]
        return f"it printed {errors[-1][:300]!r}" if errors else ""

    def _check(self) -> None:
        if self._interrupted.is_set():
            raise Interrupted
        if not self.failure and (status := self._process.poll()) is not None:
            time.sleep(10 * TICK)  # Its last reply may say why.
            exited = Failure(f"the adapter exited with status {status}", self.last_words())
            self.failure = self.failure or exited
        if self.failure:
            raise self.failure

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout, open(self._process.stdout.fileno(), "rb", closefd=False) as file:
            while line := file.readline(_MAX_LINE):
                try:
                    if line.strip():
                        self._deliver(line)
                except Failure as failure:
                    self.failure = self.failure or failure

    def _deliver(self, line: bytes) -> None:
        try:
            reply: JSONObject = json.loads(line)
            method, then = self._waiting.pop(reply["id"])
        except (ValueError, LookupError, TypeError, RecursionError):
            said = line[:200].decode(errors="replace").strip()
            raise Failure("the adapter printed a line that answers no request", said) from None
        if reply.get("error") is not None:
            kind = str(reply.get("type", ""))[:60]
            cause = f"`{method}` raised {kind if kind.isidentifier() else 'an error'}"
            raise Failure(cause, str(reply["error"])[:1000], reply.get("missing"))
        then(reply.get("result"))

    def _end(self) -> None:
        """The end of its input asks it to tidy up. What it leaves is killed."""
        assert self._process.stdin
        self._note_descendants()
        self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(self._patience)
        self._note_descendants()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for process in self._descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(TICK)

    def _note_descendants(self) -> None:
        """Once the adapter has died, nothing shows whose they were."""
        with contextlib.suppress(psutil.Error):
            if self._process.poll() is None:
                self._descendants.update(psutil.Process(self._process.pid).children(recursive=True))
