"""The guard: what a runtime holds, and asks before and during each call."""

import inspect
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, Self

from famrun import FamrunError, JSONObject
from famrun_transition_sidecar.decisions import Ending
from famrun_transition_sidecar.guard.boundaries import Boundaries
from famrun_transition_sidecar.guard.calls import GuardedCall
from famrun_transition_sidecar.guard.registry import Registry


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


class Guard:
    """Threads may share a guard. Processes share a journal, each through a guard of its own.

    The registry has `timeout` to answer, and an answer older than `max_root_age` is stale.
    """

    def __init__(
        self,
        journal: Path | str,
        registry: Registry,
        *,
        timeout: timedelta = timedelta(seconds=1),
        max_root_age: timedelta = timedelta(seconds=5),
        revocation_is_final: bool = False,
    ) -> None:
        if not all(isinstance(t, timedelta) and t >= timedelta() for t in (timeout, max_root_age)):
            raise FamrunError("timeout and max_root_age must each be a timedelta, not negative.")
        read = getattr(registry, "read", None)
        if not callable(read) or inspect.iscoroutinefunction(read):
            raise FamrunError(
                "A registry needs a `read` method, which is run on a thread and so cannot be "
                "async. For a file, use FileRegistry(path)."
            )
        rules = {
            "max_root_age": max_root_age // timedelta(milliseconds=1),
            "revocation_is_final": _flag("revocation_is_final", revocation_is_final),
        }
        self._boundaries = Boundaries(Path(journal), registry, timeout.total_seconds(), rules)

    def call(
        self,
        call_id: str,
        finish_or_stop: Literal["FINISH_THEN_STOP", "STOP_AT_CHECKPOINT"],
        *,
        start: int = 0,
    ) -> GuardedCall:
        """Declare a call, for `with` or `async with`. `start` is the work that earlier ones did."""
        return GuardedCall(self._boundaries, call_id, finish_or_stop, start)

    def rollback(self, call_id: str, *, intact: bool) -> JSONObject | None:
        """Record a stopped call's return to its checkpoint. The caller does the undoing."""
        return _unless_refused(self._boundaries.roll_back(call_id, _flag("intact", intact)))

    def resume(
        self, *, evidence: Sequence[str], verifier_role: str, valid_until: datetime
    ) -> JSONObject | None:
        """End the pause on evidence. Returns the RESUME receipt, or None if there was no pause."""
        pieces = [evidence] if isinstance(evidence, str) else evidence
        if not isinstance(pieces, Sequence) or not all(
            isinstance(text, str) for text in (*pieces, verifier_role)
        ):
            raise FamrunError("evidence must be a list of texts, and verifier_role a text.")
        if not isinstance(valid_until, datetime) or valid_until.utcoffset() is None:
            raise FamrunError(
                "valid_until must be a datetime with a time zone, such as "
                "datetime.now(UTC) + timedelta(minutes=5)."
            )
        request = {
            "basis": "evidence",
            "evidence": [text for text in pieces if text.strip()],
            "verifier_role": verifier_role.strip(),
            "valid_until": int(valid_until.timestamp() * 1000),
        }
        return _unless_refused(self._boundaries.restore(request))

    def resume_by_exemption(self) -> JSONObject | None:
        """End a pause in which nothing but an anomaly was seen, since someone accepts the risk."""
        request: JSONObject = {
            "basis": "exemption",
            "evidence": [],
            "verifier_role": None,
            "valid_until": None,
        }
        return _unless_refused(self._boundaries.restore(request))

    def outcome(self, call_id: str) -> Ending | None:
        """How a call ended (`ended_by` and `checkpoint_id`), or None while it runs."""
        return self._boundaries.ending(call_id)

    @property
    def paused(self) -> bool:
        """Whether a halt is known. This does not ask the registry."""
        with self._boundaries.journal.transaction():
            return self._boundaries.journal.memory().pause is not None

    def close(self) -> None:
        """Let go of the journal."""
        self._boundaries.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _flag(name: str, value: object) -> bool:
    """The text "false" must not count as true."""
    if not isinstance(value, bool):
        raise FamrunError(f"{name} must be True or False.")
    return value


def _unless_refused(receipt: JSONObject | None) -> JSONObject | None:
    if receipt and receipt["refusal"]:
        raise Refused(receipt)
    return receipt
