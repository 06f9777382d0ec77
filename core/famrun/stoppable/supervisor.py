"""Seeing a process through to its end, in a thread or a task, while its pipes are kept moving."""

import contextlib
import os
import selectors
import threading
from collections.abc import Callable
from typing import IO, Any

from famrun.common.errors import BadValue, brief
from famrun.stoppable.endings import Ending
from famrun.stoppable.process import WAKE_SECONDS, Process

# An Event has no descriptor to wait on, so it is looked at this often.
_CANCEL_SECONDS = 0.002
_CHUNK = 2**16


class Supervisor:
    """Runs one process to its end. However it ends, `on_end` is told how before the caller is."""

    ending: Ending

    def __init__(
        self,
        process: Process,
        data: bytes | memoryview,
        cancel: threading.Event | None,
        on_end: Callable[[Ending], object] | None,
    ) -> None:
        if cancel is not None and not callable(getattr(cancel, "is_set", None)):
            raise BadValue(f"cancel must be a threading.Event, not {brief(cancel)}.")
        if on_end is not None and not callable(on_end):
            raise BadValue(f"on_end must be a function, not {brief(on_end)}.")
        self._process, self._cancel, self._on_end = process, cancel, on_end
        self._unsent = memoryview(data).cast("B")
        self._output: dict[Any, list[bytes]] = {}
        self._selector: Any = None
        self._running = False

    def run(self) -> Ending:
        try:
            self._start()
            self._pump_until_done()
        except BaseException:
            self._process.stop()
            self._pump_until_done()
            raise
        finally:
            self._close()
        return self.ending

    async def arun(self) -> Ending:
        """As `run`. A cancellation stops the work, and is raised only once that has ended."""
        import anyio  # Late: it would double the time that this package takes to import.

        cancelled = anyio.get_cancelled_exc_class()
        try:
            await anyio.sleep(0)  # A task that is already cancelled must start nothing.
            self._start()
            await self._apump_until_done()
        except cancelled:
            self._process.stop()
            # AnyIO would otherwise cancel again at once, and this loop would spin.
            with anyio.CancelScope(shield=True):
                while self._running:
                    with contextlib.suppress(cancelled):
                        await self._apump_until_done()
            raise
        finally:
            self._close()
        return self.ending

    def conclude(self, ending: Ending) -> Ending:
        """The ending that the caller gets. A subclass may add what it knows of the work."""
        return ending

    def _start(self) -> None:
        if self._cancel and self._cancel.is_set():
            return
        process = self._process
        self._selector = selectors.DefaultSelector()
        process.start()
        self._selector.register(process, selectors.EVENT_READ)
        for pipe in filter(None, [process.stdout, process.stderr]):
            os.set_blocking(pipe.fileno(), False)
            self._output[pipe] = []
            self._selector.register(pipe, selectors.EVENT_READ)
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            self._selector.register(process.stdin, selectors.EVENT_WRITE)
        self._running = True

    def _pump_until_done(self) -> None:
        while self._running:
            self._pump(_CANCEL_SECONDS if self._cancel else WAKE_SECONDS)

    async def _apump_until_done(self) -> None:
        import anyio

        while self._running:
            with anyio.move_on_after(_CANCEL_SECONDS if self._cancel else None):
                await anyio.wait_readable(self._selector.fileno())
            self._pump(0)

    def _pump(self, seconds: float) -> None:
        """Wait at most this long for a pipe to be ready, and then write input and read output."""
        if self._cancel and self._cancel.is_set():
            self._process.stop()
            self._cancel = None
        stdin = self._process.stdin
        for key, _ in self._selector.select(seconds):
            if key.fileobj is self._process:
                self._running = False
            elif stdin and key.fileobj is stdin:
                self._write(stdin)
            else:
                self._read(key.fileobj)

    def _write(self, pipe: IO[bytes]) -> None:
        try:
            written = os.write(pipe.fileno(), self._unsent[:_CHUNK])
        except BlockingIOError:
            return
        except BrokenPipeError:
            written = len(self._unsent)  # Nobody will read the rest.
        self._unsent = self._unsent[written:]
        if not self._unsent:
            self._selector.unregister(pipe)
            pipe.close()

    def _read(self, pipe: IO[bytes], size: int = _CHUNK) -> None:
        with contextlib.suppress(BlockingIOError):
            if data := os.read(pipe.fileno(), size):
                self._output[pipe].append(data)
            elif pipe in self._selector.get_map():
                self._selector.unregister(pipe)

    def _close(self) -> None:
        process = self._process
        with contextlib.ExitStack() as closing:
            closing.callback(self._report_ending)
            if self._selector:
                closing.callback(self._selector.close)
            closing.callback(process.close)
            # One read empties a pipe. Its end may never come, if another daemon was handed it.
            for pipe in self._output:
                self._read(pipe, 2**20)

    def _report_ending(self) -> None:
        ending = self._process.wait()
        assert ending
        output = {pipe: b"".join(chunks) for pipe, chunks in self._output.items()}
        stdout, stderr = output.get(self._process.stdout), output.get(self._process.stderr)
        self.ending = self.conclude(ending._replace(stdout=stdout, stderr=stderr))
        if self._on_end:
            self._on_end(self.ending)
