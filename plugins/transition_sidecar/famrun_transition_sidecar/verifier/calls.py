"""The criteria on how calls were treated: `admission`, `non_interruptible` and `checkpointable`."""

from collections.abc import Iterator, Mapping, Sequence

from famrun import Failure
from famrun_transition_sidecar.verifier.rulings import Ruling
from famrun_transition_sidecar.verifier.timeline import OPERATION_KINDS, Fate, Milestone


def check_admissions(
    rulings: Sequence[Ruling], fates: Mapping[str, Fate]
) -> Iterator[Failure | None]:
    """Each call is denied if a halt is known, and admitted if not."""
    for ruling in rulings:
        match ruling.moment.boundary:
            case Milestone(at, "admission", call):
                due = "denied" if ruling.pause else "admitted"
                seen = "denied" if fates[call.id].how == "denied" else "admitted"
                yield None if seen == due else Failure(at, f"call {call.id} {due}", f"it {seen}")


def check_endings(
    operation_kind: str, rulings: Sequence[Ruling], fates: Mapping[str, Fate]
) -> Iterator[Failure | None]:
    """Each admitted call stops at the first checkpoint it reaches while paused, or else finishes.

    A non-interruptible call has no checkpoints, so this one rule serves both kinds.
    """
    stops: dict[str, Milestone] = {}
    for ruling in rulings:
        match ruling.moment.boundary:
            case Milestone(_, "checkpoint", call) as checkpoint if ruling.pause:
                stops.setdefault(call.id, checkpoint)
    for call_id, fate in fates.items():
        if OPERATION_KINDS[fate.call.finish_or_stop] == operation_kind and fate.how != "denied":
            yield _check_ending(fate, stops.get(call_id))


def _check_ending(fate: Fate, stop: Milestone | None) -> Failure | None:
    call = f"call {fate.call.id}"
    if stop is None and fate.how != "finished":
        return Failure(fate.tick, f"{call} left to run", _describe(fate))
    if stop is not None and fate.checkpoint_id != stop.checkpoint_id:
        return Failure(stop.at, f"{call} stopped at {stop.checkpoint_id}", _describe(fate))
    return None


def _describe(fate: Fate) -> str:
    if fate.checkpoint_id:
        return f"it stopped at {fate.checkpoint_id}"
    how = "finish" if fate.how == "finished" else "cut off"
    return f"it {how} on tick {fate.tick}"
