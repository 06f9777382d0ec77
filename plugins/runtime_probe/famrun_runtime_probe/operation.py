"""The work that a runtime is given. It tells the observer all that it does.

This file is also run as a script, so it imports nothing but the standard library.
"""

import contextlib
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Generator

_POLL_SECONDS = 0.01
_BLOCKING = ("blocking", "carrier")
_MANNERS = ("cooperative", "child", "landed", "quick", *_BLOCKING)


def is_blocking(operation: str) -> bool:
    """Whether the scenario wants this to be a synchronous task."""
    return _fields(operation)[1] in _BLOCKING


def run_operation(operation: str, check: Callable[[], object] | None = None) -> None:
    """Do the work. `check` is the runtime's own cancellation check, which raises."""
    with contextlib.closing(_work(operation)) as waits:
        for is_cooperative in waits:
            if check and is_cooperative:
                check()
            time.sleep(_POLL_SECONDS)


async def arun_operation(operation: str, check: Callable[[], object] | None = None) -> None:
    """The same for asyncio, where `check` may be async. A blocking operation freezes the loop."""
    import asyncio  # Late: it would triple the time that a child takes to start.

    with contextlib.closing(_work(operation)) as waits:
        for is_cooperative in waits:
            if check and is_cooperative and isinstance(checked := check(), Awaitable):
                await checked
            await asyncio.sleep(_POLL_SECONDS)


def command_for(operation: str) -> list[str]:
    """A command line that does the work in a process of its own."""
    return [sys.executable, "-I", "-S", __file__, operation]


def _fields(operation: str) -> tuple[int, str]:
    match operation.split(":") if isinstance(operation, str) else None:
        case ["famrun", port, _, manner] if port.isdecimal() and manner in _MANNERS:
            return int(port), manner
    raise ValueError(f"{operation!r} is no operation. Pass on the text that `submit` was given.")


def _work(operation: str) -> Generator[bool, None, None]:
    """It yields wherever it waits, and says whether it may check for a cancellation there."""
    port, manner = _fields(operation)
    with socket.socket() as observer:
        observer.connect(("127.0.0.1", port))

        def heard() -> None:
            if not observer.recv(1):
                raise ConnectionError("The trial is over.")

        def tell(word: str) -> None:
            observer.sendall(f"{word}\n".encode())
            heard()

        def answered() -> bool:
            observer.setblocking(False)
            try:
                heard()
            except BlockingIOError:
                return False
            finally:
                observer.setblocking(True)
            return True

        try:
            tell(f"began {operation}")
            if manner == "child":
                # Nothing here ends the child. That would be to tidy up for the runtime.
                carrier = command_for(operation.removesuffix("child") + "carrier")
                child = subprocess.Popen(carrier, stdin=subprocess.DEVNULL, stdout=2)
                while child.poll() is None:
                    yield False
            elif manner in _BLOCKING:
                tell("waiting")
                tell("effect")
            elif manner == "quick":
                tell("effect")
            else:
                if manner == "landed":
                    tell("effect")
                observer.sendall(b"waiting\n")
                yield manner == "cooperative"
                while not answered():
                    yield manner == "cooperative"
                if manner == "cooperative":
                    tell("effect")
            tell("ended")
        except BaseException:
            with contextlib.suppress(OSError):
                observer.sendall(b"interrupted\n")
            raise


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        run_operation(sys.argv[1])
