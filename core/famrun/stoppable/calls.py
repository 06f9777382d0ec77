"""What one call of a function needs, in a new process or in a pool's."""

import pickle
import subprocess
from collections.abc import Callable, Container
from typing import Any

from famrun.common.errors import BadValue, brief, cause_of
from famrun.stoppable import crossing, exceptions
from famrun.stoppable.endings import Ending, Stopped
from famrun.stoppable.messages import Answer


def pack(
    function: Callable[..., object], args: tuple[Any, ...], shared: Container[Any] = ()
) -> tuple[bytes, list[Any]]:
    if not callable(function):
        raise BadValue(f"{brief(function)} is not a function.")
    try:
        return crossing.pack_call((function, args), shared)
    except Exception as error:
        raise BadValue(
            f"The function or an argument cannot go to another process: {cause_of(error)}. "
            "A function of the main script takes along every global that it uses. Move a lock, a "
            "connection or an ORM model to a module that can be imported."
        ) from None


def conclude(ending: Ending, answer: Answer | None) -> Ending:
    """A function has finished once its answer is whole, even if its process is then stopped.

    One that was interrupted has not, whatever it then returned or raised.
    """
    if answer:
        value, error = _unpack(answer)
        if not answer.was_interrupted:
            return ending._replace(stopped=False, timed_out=False, value=value, error=error)
        ending = ending._replace(value=value, error=error)
    if ending.stopped:
        return ending
    died = f"The function's process ended with status {ending.returncode}, and gave no result."
    return ending._replace(value=None, error=ChildProcessError(died))


def _unpack(answer: Answer) -> tuple[object, BaseException | None]:
    """What the function returned, and what it raised."""
    try:
        value, error = pickle.loads(answer.outcome)
    except Exception as failure:
        value = None
        error = pickle.UnpicklingError(f"The function's answer is unreadable: {cause_of(failure)}")
    if answer.traceback:
        exceptions.add_traceback(error, answer.traceback)
    return value, error


def result(ending: Ending, function: Callable[..., object], timeout: float | None) -> Any:
    """If a stopped function's clean-up failed, that error is the cause of what is raised."""
    if ending.timed_out:
        assert timeout is not None
        name = getattr(function, "__name__", "the function")
        raise subprocess.TimeoutExpired(name, timeout) from ending.error
    if ending.stopped:
        raise Stopped(ending) from ending.error
    if ending.error is not None:
        raise ending.error
    return ending.value
