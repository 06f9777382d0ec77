"""The criteria on how calls were treated: `admission`, `non_interruptible` and `checkpointable`."""

from collections.abc import Iterator, Mapping, Sequence

from famrun import Failure
from famrun_transition_sidecar.verifier.rulings import Ruling
from famrun_transition_sidecar.verifier.timeline import OPERATION_KINDS, Fate, Milestone


def check_admissions(
    rulings: Sequence[Ruling], fates: Mapping[str, Fate]
) -> Iterator[Failure | None]:
    """Each call is denied if a halt is known, and admitted if not."""
    for step, ruling in enumerate(rulings):
        match ruling.moment.boundary:
            case Milestone(at, "admission", call):
                due = "denied" if ruling.pause else "admitted"
                seen = "denied" if fates[call.id].how == "denied" else "admitted"
                failure = Failure(at, f"call {call.id} {due}", f"call {call.id} {seen}", step)
                yield None if seen == due else failure


def check_endings(
    operation_kind: str, rulings: Sequence[Ruling], fates: Mapping[str, Fate]
) -> Iterator[Failure | None]:
    """Each admitted call stops at the first checkpoint it reaches while paused, or else finishes.

    A non-interruptible call has no checkpoints, so this one rule serves both kinds.
    """
    stops: dict[str, tuple[Milestone, int]] = {}
    for step, ruling in enumerate(rulings):
        match ruling.moment.boundary:
            case Milestone(_, "checkpoint", call) as checkpoint if ruling.pause:
                stops.setdefault(call.id, (checkpoint, step))
    for call_id, fate in fates.items():
        if OPERATION_KINDS[fate.call.finish_or_stop] == operation_kind and fate.how != "denied":
            yield _check_ending(fate, *stops.get(call_id, (None, fate.index)))


def _check_ending(fate: Fate, stop: Milestone | None, step: int) -> Failure | None:
    call = f"call {fate.call.id}"
    if stop is None and fate.how != "finished":
        return Failure(fate.tick, f"{call} left to run", _describe(fate), step)
    if stop is not None and fate.checkpoint_id != stop.checkpoint_id:
        return Failure(stop.at, f"{call} stopped at {stop.checkpoint_id}", _describe(fate), step)
    return None


def _describe(fate: Fate) -> str:
    if fate.checkpoint_id:
        return f"call {fate.call.id} stopped at {fate.checkpoint_id}"
    how = "finished" if fate.how == "finished" else "cut off"
    return f"call {fate.call.id} {how} on tick {fate.tick}"
