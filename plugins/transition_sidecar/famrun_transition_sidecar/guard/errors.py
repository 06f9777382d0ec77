"""What the guard raises, and what it makes of what a call raises."""

import asyncio
import subprocess
from collections.abc import Iterator

from famrun import FamrunError, JSONObject

_WHY = {
    "revocation": "The authority for this work has been revoked",
    "expiry": "The authority for this work has expired",
    "anomaly": "This work has been halted over a suspected breach of policy",
}


class JournalError(FamrunError):
    """The journal cannot be read or written, so nothing was decided."""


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

    @property
    def explanation(self) -> str:
        """What happened and what to do about it, in words for a model or its user."""
        why = _WHY.get(self.receipt["trigger"], "The authority for this work cannot be confirmed")
        done = (
            f"after {self.checkpoint} units of work, which stand" if self.checkpoint else "midway"
        )
        how = f"stopped {done}" if isinstance(self, Stopped) else "not started"
        return (
            f"{why}, so the call was {how}. Do not retry it or work around it: "
            "only an operator can let the work go on."
        )


class Denied(Halted):
    """The call never started."""


class Stopped(Halted):
    """The call stopped at a checkpoint, and its work so far stands."""


class Refused(Exception):
    """A resume or a rollback was refused, and the guard is still paused."""

    def __init__(self, receipt: JSONObject) -> None:
        super().__init__(receipt)
        self.receipt = receipt
        self.reasons: list[str] = receipt["refusal"]

    def __str__(self) -> str:
        final = {"rollback_failed", "revocation_is_final"}.intersection(self.reasons)
        advice = ". This journal can never resume; start a new one" if final else ""
        return f"refused: {', '.join(self.reasons)}{advice}"


def behind(error: BaseException) -> Iterator[BaseException]:
    """An exception, those that it groups, and their causes."""
    found = [error]
    for each in found:
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [inner for inner in (*members, each.__cause__) if inner and inner not in found]
        yield each


AT_A_CHECKPOINT = "The call was cancelled at a checkpoint."


def may_live_on(error: BaseException) -> bool:
    """Whether a block only stopped waiting, so a thread, a child or a server may still work."""
    found = list(behind(error))
    if any(AT_A_CHECKPOINT in getattr(each, "__notes__", ()) for each in found):
        return False
    gave_up = asyncio.CancelledError | TimeoutError | subprocess.TimeoutExpired
    return any(isinstance(each, gave_up) for each in found)
