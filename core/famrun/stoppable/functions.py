"""Running a Python function in a new interpreter.

A fork would be unsafe beside threads, and Celery's workers may have no `multiprocessing` children.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from famrun.common.errors import BadValue, brief, cause_of
from famrun.stoppable.arguments import Word
from famrun.stoppable.endings import Ending, Stopped
from famrun.stoppable.process import GRACE, Process
from famrun.stoppable.supervisor import Supervisor

T = TypeVar("T")

_HOST = str(Path(__file__).with_name("function_host.py"))


def call(
    function: Callable[..., T],
    *args: Any,
    timeout: float | None = None,
    grace: float = GRACE,
    cancel: threading.Event | None = None,
    on_end: Callable[[Ending], object] | None = None,
    cwd: Word | None = None,
    env: Mapping[str, str] | None = None,
    best_effort: bool = False,
) -> T:
    """Run `function(*args)` in a process of its own. Give its result, or raise its exception.

    It is stopped as `run` stops a command. For keyword arguments, use `functools.partial`.
    """
    options = {"grace": grace, "cwd": cwd, "env": env, "best_effort": best_effort}
    with _supervised(function, args, cancel, on_end, timeout=timeout, **options) as supervisor:
        return cast(T, _result(supervisor.run(), function, timeout))


async def acall(
    function: Callable[..., T],
    *args: Any,
    timeout: float | None = None,
    grace: float = GRACE,
    cancel: threading.Event | None = None,
    on_end: Callable[[Ending], object] | None = None,
    cwd: Word | None = None,
    env: Mapping[str, str] | None = None,
    best_effort: bool = False,
) -> T:
    """As `call`, under asyncio or AnyIO. Cancelling the task stops the work, and waits for that."""
    options = {"grace": grace, "cwd": cwd, "env": env, "best_effort": best_effort}
    with _supervised(function, args, cancel, on_end, timeout=timeout, **options) as supervisor:
        return cast(T, _result(await supervisor.arun(), function, timeout))


class _FunctionSupervisor(Supervisor):
    """A function has finished once its answer is whole, even if its process is then stopped."""

    answer: IO[bytes]

    def conclude(self, ending: Ending) -> Ending:
        self.answer.seek(0)
        size = int.from_bytes(self.answer.read(8))
        data = self.answer.read()
        if data and len(data) == size:
            value, error = _unpack(data)
            return ending._replace(stopped=False, timed_out=False, value=value, error=error)
        if ending.stopped:
            return ending
        died = f"The function's process ended with status {ending.returncode}, and gave no result."
        return ending._replace(error=ChildProcessError(died))


def _unpack(answer: bytes) -> tuple[object, BaseException | None]:
    """What the function returned, and what it raised."""
    pickled, traceback = pickle.loads(answer)
    try:
        value, error = pickle.loads(pickled)
    except Exception as failure:
        value = None
        error = pickle.UnpicklingError(f"The function's answer is unreadable: {cause_of(failure)}")
    if traceback:
        error.add_note(f"In the function's own process:\n{traceback}")
    return value, error


@contextlib.contextmanager
def _supervised(
    function: Callable[..., object],
    args: tuple[Any, ...],
    cancel: threading.Event | None,
    on_end: Callable[[Ending], object] | None,
    **options: Any,
) -> Iterator[Supervisor]:
    import cloudpickle  # Late: commands do not need it.

    if not callable(function):
        raise BadValue(f"{brief(function)} is not a function.")
    try:
        work = cloudpickle.dumps((function, args))
    except Exception as error:
        raise BadValue(
            f"The function or an argument cannot go to another process: {cause_of(error)}."
        ) from None
    with tempfile.TemporaryFile() as answer:
        # The function's module must be found as it was here, whatever the new working folder is.
        folders = [str(Path(folder).absolute()) for folder in [*sys.path, os.curdir]]
        command = [sys.executable, "-P", _HOST, str(answer.fileno()), *folders]
        process = Process(command, stdin=subprocess.PIPE, pass_fds=[answer.fileno()], **options)
        supervisor = _FunctionSupervisor(process, work, cancel, on_end)
        supervisor.answer = answer
        yield supervisor


def _result(ending: Ending, function: Callable[..., object], timeout: float | None) -> object:
    if ending.timed_out:
        assert timeout is not None
        raise subprocess.TimeoutExpired(getattr(function, "__name__", "the function"), timeout)
    if ending.stopped:
        raise Stopped(ending)
    if ending.error is not None:
        raise ending.error
    return ending.value
