"""What a caller and a function's process say to each other. Each message follows its length."""

import pickle
from typing import Any, NamedTuple

from famrun.stoppable.logs import Settings


class Greeting(NamedTuple):
    """What the process takes over from its caller, so that a script behaves as it did there."""

    argv: list[str]
    main: dict[str, object]
    """Such attributes of the main module as `__file__`."""
    main_module: str | None
    """Its name, if it was run with `python -m`."""
    grace: float
    is_for_one_call: bool


class Request(NamedTuple):
    work: bytes
    log_settings: Settings | None
    """None if they have not changed."""
    is_setup: bool = False


class Answer(NamedTuple):
    outcome: bytes
    """The pickled pair of what the function returned and what it raised."""
    traceback: str
    was_interrupted: bool
    is_last: bool
    """Whether the process now ends."""


def framed(message: Greeting | Request | Answer) -> bytes:
    data = pickle.dumps(tuple(message), pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


def take_message(unread: bytearray) -> tuple[Any, ...] | None:
    """Remove the first message from these bytes, if it is whole."""
    end = 8 + int.from_bytes(unread[:8])
    if len(unread) < end:
        return None
    message: tuple[Any, ...] = pickle.loads(memoryview(unread)[8:end])
    del unread[:end]
    return message
