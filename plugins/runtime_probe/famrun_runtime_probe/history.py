"""Questions about a trial's log, which the driver and the judge both ask."""

from collections.abc import Sequence

from famrun import JSONObject

STATUSES = ("running", "cancelled", "completed", "failed")
FINAL = STATUSES[1:]
ENDINGS = ("ended", "interrupted", "died")

Events = Sequence[JSONObject]


def first(events: Events, kind: str, **fields: object) -> int | None:
    """The place of the first such event."""
    wanted = (fields | {"kind": kind}).items()
    return next((place for place, event in enumerate(events) if wanted <= event.items()), None)


def has(events: Events, kind: str, **fields: object) -> bool:
    return first(events, kind, **fields) is not None


def alive(events: Events, since: str = "began") -> list[str]:
    """The role of each part that has logged `since`, and no ending."""
    ended = {event["part"] for event in events if event["kind"] in ENDINGS}
    return [e["role"] for e in events if e["kind"] == since and e["part"] not in ended]


def status(events: Events) -> str | None:
    """The latest status. A resumed run has its own."""
    told = [event.get("status") for event in events if event["kind"] in ("status", "resume_asked")]
    return told[-1] if told else None
