"""A pool's workers: lending them out in turn, replacing them, and ending them."""

import contextlib
import os
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any

from famrun.common.errors import BadValue
from famrun.stoppable.endings import CannotStop
from famrun.stoppable.worker import Worker

# An idle worker's log records are collected this often.
_TEND_SECONDS = 0.1


class Slot:
    """A place in a pool, with the worker that is in it now."""

    def __init__(self, setup: bytes, options: dict[str, Any]) -> None:
        self._setup, self._options = setup, options
        self._lock = threading.RLock()
        self._is_taken = False
        self.is_closed = False
        self._renew()

    def _renew(self) -> None:
        self.worker = Worker(self._options, is_for_one_call=False)
        self.is_ready = False
        """Whether `setup` has returned."""
        self.is_spent = False
        """Whether the worker is on its way out."""
        self._is_retired = False
        try:
            self.worker.request(self._setup, is_setup=True)
        except BaseException:
            self.retire()
            raise

    def take(self) -> None:
        """Make it the caller's own. A worker that has died while it was idle is replaced."""
        with self._lock:
            self._is_taken = True
            self.pump(0)
            if self.is_ready and self.worker.has_ended:
                with contextlib.suppress(CannotStop):
                    self.retire()
            if self._is_retired and not self.is_closed:
                self._renew()

    def release(self) -> None:
        """Start any replacement at once, so that it is ready by the next call."""
        with self._lock:
            self._is_taken = False
            if self.is_closed:
                self.retire()
            elif self._is_retired:
                with contextlib.suppress(OSError):  # The next call will try again, and raise.
                    self._renew()

    def pump(self, seconds: float) -> None:
        if self._is_retired:
            return
        self.worker.pump(seconds)
        answers = self.worker.answers
        if answers and answers[0].is_last:
            self.is_spent = True
        elif answers and not self.is_ready:
            answers.popleft()
            self.is_ready = True

    def tend(self) -> None:
        with self._lock:
            if not self._is_taken:
                self.pump(0)

    def retire(self) -> None:
        if not self._is_retired:
            self._is_retired = True
            self.worker.close()

    def stop(self) -> None:
        with self._lock:
            self.is_closed = True
            self.worker.process.stop()

    def close(self) -> None:
        """Wait for the worker's end. A call that still has it then learns that it was stopped."""
        with self._lock:
            if not self._is_taken:
                self.retire()
        self.worker.process.join()


class Slots:
    def __init__(self, size: int, setup: bytes, options: dict[str, Any]) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._all: list[Slot] = []
        self._waiting: deque[Future[Slot | None]] = deque()
        self._is_closed = threading.Event()
        self._tender = threading.Thread(target=self._tend, name="famrun pool", daemon=True)
        self._tender.start()
        try:
            while len(self._all) < size:
                self._all.append(Slot(setup, options))
        except BaseException:
            self.close()
            raise
        self._idle = deque(self._all)

    def ask(self) -> Future[Slot | None]:
        """A place in the queue. Its result is a slot, or None once the pool has been closed."""
        if os.getpid() != self._pid:
            raise BadValue("A pool cannot cross a fork. Open one in each process.")
        ticket: Future[Slot | None] = Future()
        with self._lock:
            if self._is_closed.is_set():
                ticket.set_result(None)
            elif self._idle:
                ticket.set_result(self._idle.popleft())
            else:
                self._waiting.append(ticket)
        return ticket

    def give_back(self, slot: Slot) -> None:
        try:
            slot.release()
        finally:
            self._lend_or_keep(slot)

    def _lend_or_keep(self, slot: Slot) -> None:
        with self._lock:
            while self._waiting:
                ticket = self._waiting.popleft()
                if ticket.set_running_or_notify_cancel():
                    ticket.set_result(slot)
                    return
            # A replacement goes last, so that no call waits for its `setup` while another is ready.
            if slot.is_ready and not all(each.is_ready for each in self._idle):
                self._idle.appendleft(slot)
            else:
                self._idle.append(slot)

    def _tend(self) -> None:
        """What `setup` started may log between calls, and would block once the pipe was full."""
        while not self._is_closed.wait(_TEND_SECONDS):
            for slot in list(self._all):
                slot.tend()

    def _stop(self) -> None:
        with self._lock:
            self._is_closed.set()
            while self._waiting:
                ticket = self._waiting.popleft()
                if ticket.set_running_or_notify_cancel():
                    ticket.set_result(None)
        for slot in self._all:
            slot.stop()

    async def stop_without_blocking(self) -> None:
        import anyio

        self._stop()
        with anyio.CancelScope(shield=True):
            for slot in self._all:
                await anyio.to_thread.run_sync(slot.worker.process.join)

    def close(self) -> None:
        if os.getpid() != self._pid:
            return
        with contextlib.ExitStack() as closing:
            closing.callback(self._tender.join)
            for slot in self._all:
                closing.callback(slot.close)
            self._stop()
