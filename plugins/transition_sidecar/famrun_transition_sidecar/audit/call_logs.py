"""One call's part of a resource log: whether it is in order, and which claims it bears out."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

import attrs

from famrun import JSONObject

RUNNING = ("call_began", "call_checkpoint")
ENDINGS = ("call_stopped", "call_finished", "call_failed")


@attrs.frozen
class CallLog:
    """A call's entries, each with its line number. A call that never began has none."""

    entries: Sequence[tuple[int, JSONObject]] = ()

    @property
    def ended(self) -> bool:
        """Whether the last entry is an ending."""
        return self._last["kind"] in ENDINGS

    @property
    def ending(self) -> str:
        """How the log ends, as a phrase to follow "its log"."""
        if not self.entries:
            return "is empty"
        return f"ends in {self._last['kind']}{_at(self._last['checkpoint_id'])}"

    def breaks_off_at(self, checkpoint_id: str | None) -> bool:
        """Whether the last that the operation wrote is that it reached this checkpoint."""
        return (self._last["kind"], self._last["checkpoint_id"]) == (
            "call_checkpoint",
            checkpoint_id,
        )

    def disorder(self) -> tuple[int, str] | None:
        """The line of the first entry that is out of order, and a phrase that says how."""
        line, first = self.entries[0]
        if first["kind"] != "call_began":
            return line, f"starts with {first['kind']}, not call_began"
        for (_, before), (line, entry) in itertools.pairwise(self.entries):
            if before["kind"] not in RUNNING or entry["kind"] not in ("call_checkpoint", *ENDINGS):
                return line, f"has {entry['kind']} after {before['kind']}"
        return None

    def refute(self, ended_by: str, checkpoint_id: str | None) -> str | None:
        """A phrase that sets a receipt's claim against the log, unless the log bears it out."""
        borne_out = self._checkpoints_for(ended_by)
        if checkpoint_id in borne_out:
            return None
        refutation = f"claims {ended_by}{_at(checkpoint_id)}, but its log {self.ending}"
        if not borne_out:
            return refutation
        names = ("no checkpoint" if each is None else repr(each) for each in borne_out)
        return f"{refutation} and bears out only {' or '.join(names)}"

    def _checkpoints_for(self, ended_by: str) -> Sequence[str | None]:
        """Each `checkpoint_id` that may go with `ended_by`: none, if the call did not end so."""
        kind, checkpoint_id = self._last["kind"], self._last["checkpoint_id"]
        match ended_by:
            case "denial":
                return [] if self.entries else [None]
            case "checkpoint":
                stopped_at_one = kind == "call_stopped" and checkpoint_id is not None
                return [checkpoint_id] if stopped_at_one else []
            case "completion":
                return [None] if kind == "call_finished" else []
            case "error" if kind == "call_finished":
                return []
        return self._last_passed

    @property
    def _last(self) -> JSONObject:
        return self.entries[-1][1] if self.entries else {"kind": None, "checkpoint_id": None}

    # Cached, because any number of receipts may ask about one long log.
    @functools.cached_property
    def _last_passed(self) -> list[str | None]:
        """A checkpoint is logged before it is passed, so either of the last two may be the one."""
        reached = [
            entry["checkpoint_id"]
            for _, entry in self.entries
            if entry["kind"] == "call_checkpoint"
        ]
        return [None, *reached][-2:]


def by_call(log: Mapping[int, JSONObject]) -> dict[str, CallLog]:
    """Split a log, given by line number, among the calls that wrote it."""
    entries = defaultdict(list)
    for line, entry in log.items():
        entries[entry["call"]].append((line, entry))
    return {call_id: CallLog(own) for call_id, own in entries.items()}


def _at(checkpoint_id: str | None) -> str:
    return "" if checkpoint_id is None else f" at {checkpoint_id!r}"
