"""One guarded call, as a context manager for threads and for asyncio."""

import asyncio
import threading
from collections.abc import Callable
from typing import Self

from famrun import FamrunError, JSONObject
from famrun_transition_sidecar.guard.boundaries import Boundaries
from famrun_transition_sidecar.guard.journal import JournalError
from famrun_transition_sidecar.receipts import OPERATION_KINDS

MAX_ID = 200


class Halted(Exception):
    """The guard is paused. `checkpoint` is how far the work has come, for a later call to go on."""

    def __init__(self, receipt: JSONObject, checkpoint: int) -> None:
        super().__init__(receipt, checkpoint)
        self.receipt = receipt
        self.checkpoint = checkpoint

    def __str__(self) -> str:
        receipt = self.receipt
        how = f"stopped at {receipt['checkpoint_id']}" if receipt["checkpoint_id"] else "denied"
        return (
            f"{receipt['call_id']!r} was {how}: {receipt['determination']} ({receipt['trigger']})"
        )


class Denied(Halted):
    """The call never started."""


class Stopped(Halted):
    """The call stopped at a checkpoint, and its work so far stands."""


class GuardedCall:
    """Entering asks for admission, and leaving records how the call ended.

    `receipt` is the call's PAUSE receipt, if a pause affected it.
    """

    def __init__(
        self, boundaries: Boundaries, call_id: str, finish_or_stop: str, start: int
    ) -> None:
        if (
            not isinstance(call_id, str)
            or not 0 < len(call_id) <= MAX_ID
            or not call_id.isprintable()
        ):
            raise FamrunError(f"A call's id must be printable text of 1 to {MAX_ID} characters.")
        if finish_or_stop not in OPERATION_KINDS:
            raise FamrunError(f"finish_or_stop must be {' or '.join(OPERATION_KINDS)}.")
        if type(start) is not int or start < 0:
            raise FamrunError("A call's start must be a whole number from 0.")
        self.id = call_id
        self.receipt: JSONObject | None = None
        self._boundaries = boundaries
        self._finish_or_stop = finish_or_stop
        self._reached = start
        self._running = False
        self._stopped: Stopped | None = None

    def __enter__(self) -> Self:
        self.receipt = self._boundaries.admit(self.id, self._finish_or_stop)
        if self.receipt:
            raise Denied(self.receipt, self._reached)
        self._running = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._running:
            return
        self._running = False
        try:
            self.receipt = self._boundaries.end(self.id, completed=error is None)
        except JournalError as failure:
            if error is None:
                failure.add_note(f"The call {self.id!r} did complete, but that was not recorded.")
                raise
            error.add_note(f"The end of this call was not recorded. {failure}")

    def checkpoint(self, units: int) -> None:
        """Say that `units` of work are safely done. Raises Stopped if the call must stop here."""
        self._checkpoint(units, withdrawn=lambda: False)

    async def __aenter__(self) -> Self:
        try:
            await _to_its_end(self.__enter__)
        except asyncio.CancelledError as cancelled:
            await self.__aexit__(None, cancelled, None)  # It may have been admitted meanwhile.
            raise
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await _to_its_end(lambda: self.__exit__(kind, error, traceback))

    async def acheckpoint(self, units: int) -> None:
        """`checkpoint`, for asyncio."""
        cancelled = threading.Event()
        await _to_its_end(lambda: self._checkpoint(units, cancelled.is_set), cancelled.set)

    def _checkpoint(self, units: int, withdrawn: Callable[[], bool]) -> None:
        if self._stopped:
            raise self._stopped
        if not self._running or self._finish_or_stop != "STOP_AT_CHECKPOINT":
            raise FamrunError("Only a STOP_AT_CHECKPOINT call has checkpoints, inside its `with`.")
        if type(units) is not int or units <= self._reached:
            raise FamrunError(f"A checkpoint must be a whole number above {self._reached}.")
        self.receipt = self._boundaries.checkpoint(self.id, f"cp{units}", withdrawn)
        self._reached = units
        if self.receipt:
            self._running, self._stopped = False, Stopped(self.receipt, units)
            raise self._stopped


async def _to_its_end(
    work: Callable[[], object], on_cancel: Callable[[], None] = lambda: None
) -> None:
    """Run on a thread. A thread cannot be cancelled, so a cancellation waits for it to finish."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
            on_cancel()
    if cancelled:
        raise cancelled from future.exception()
    future.result()
