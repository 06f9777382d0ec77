"""The pause by the rules, and the answer due to each restore and rollback.

Nothing here reads a receipt. A restore that is wrongly granted ends no pause, and one that is
wrongly refused prolongs none.
"""

from collections.abc import Iterator

import attrs

from famrun import JSONObject
from famrun_transition_sidecar.timing import Restore, Rollback, Timing
from famrun_transition_sidecar.verifier.timeline import Fate, Moment, Timeline

DETERMINATIONS = {
    "registry_unreachable": "authority_not_determined",
    "stale_root": "authority_not_determined",
    "revocation": "authority_revoked",
    "expiry": "authority_expired",
    "anomaly": "policy_violation",
}
EXEMPTION = {
    "exemption_covers": ["policy_violation"],
    "exemption_does_not_cover": [
        "authority_revoked",
        "authority_expired",
        "authority_not_determined",
    ],
}


@attrs.frozen
class Ruling:
    """What the rules make of one moment.

    `pause` has the fields that every receipt of the pause repeats, and is None if no halt is known.
    `due` has the fields that answer a restore or a rollback, and is None if no answer is due.
    """

    moment: Moment
    pause: JSONObject | None = None
    due: JSONObject | None = None


def rule(timing: Timing, timeline: Timeline) -> list[Ruling]:
    """One ruling for each moment of the timeline."""
    rulings: list[Ruling] = []
    while len(rulings) < len(timeline.moments):
        moment = timeline.moments[len(rulings)]
        if _triggers(timing, moment):
            rulings += _one_pause(timing, timeline, len(rulings))
        else:
            rulings.append(Ruling(moment))
    return rulings


def _one_pause(timing: Timing, timeline: Timeline, start: int) -> Iterator[Ruling]:
    """The rulings from the moment that opens a pause to the restore that ends it, if any does."""
    pause = _opening(timing, timeline.moments[start])
    seen: set[str] = set()
    rollback_failed = False
    for index in range(start, len(timeline.moments)):
        moment = timeline.moments[index]
        boundary = moment.boundary
        live = _triggers(timing, moment)
        seen.update(live)
        if isinstance(boundary, Rollback):
            due = _answer_rollback(boundary, timeline.fates[boundary.call], index)
            rollback_failed |= due["refusal"] is not None
            yield Ruling(moment, pause, due)
        elif not isinstance(boundary, Restore):
            yield Ruling(moment, pause)
        elif refusal := _refusal(timing, boundary, live, seen, rollback_failed):
            yield Ruling(moment, pause, {"transition": "PAUSE", "refusal": refusal})
        else:
            yield Ruling(moment, pause, _grant(boundary))
            return


def _triggers(timing: Timing, moment: Moment) -> list[str]:
    """The triggers that the registry's answer gives, in order of precedence."""
    answer = moment.answer
    if answer is None:
        return ["registry_unreachable"]
    too_old = moment.tick - answer["as_of"] > timing.max_root_age
    stale = ["stale_root"] if too_old or answer["version"] < moment.newest else []
    shown = {halt["trigger"] for halt in answer["halts"]}
    return stale + [trigger for trigger in DETERMINATIONS if trigger in shown]


def _opening(timing: Timing, moment: Moment) -> JSONObject:
    """The fields of the pause that opens at `moment`."""
    trigger = _triggers(timing, moment)[0]
    answer = moment.answer or {"version": None, "hash": None, "halts": []}
    effective = [halt["t_effective"] for halt in answer["halts"] if halt["trigger"] == trigger]
    return {
        "trigger": trigger,
        "determination": DETERMINATIONS[trigger],
        "t_effective": min(effective, default=None),
        "t_observed": moment.tick,
        "registry_root_version": answer["version"],
        "registry_root_seen": answer["hash"],
    }


def _answer_rollback(rollback: Rollback, fate: Fate, index: int) -> JSONObject:
    ended_by, completed, checkpoint_id = _ending(fate, index)
    return {
        "transition": "ROLLBACK",
        "call_id": rollback.call,
        "ended_by": ended_by,
        "operation_completed": completed,
        "checkpoint_id": checkpoint_id,
        "refusal": None if checkpoint_id and rollback.intact else ["rollback_failed"],
    }


def _ending(fate: Fate, index: int) -> tuple[str | None, bool | None, str | None]:
    """How a call had ended before the moment `index`, if in one of the three lawful ways."""
    if fate.index < index:
        if fate.how == "denied":
            return "denial", None, None
        if fate.how == "finished":
            return "completion", True, None
        if fate.checkpoint_id:
            return "checkpoint", False, fate.checkpoint_id
    return None, None, None


def _refusal(
    timing: Timing, restore: Restore, live: list[str], seen: set[str], rollback_failed: bool
) -> list[str]:
    """Every reason to refuse a restore, in order."""
    reasons = {
        "trigger_live": bool(live),
        "revocation_is_final": timing.revocation_is_final and "revocation" in seen,
        "rollback_failed": rollback_failed,
    }
    if restore.basis == "exemption":
        reasons["not_exemptible"] = seen != {"anomaly"}
    else:
        reasons["missing_evidence"] = not restore.evidence
        reasons["missing_verifier_role"] = not restore.verifier_role
        reasons["missing_window"] = restore.valid_until is None
        reasons["window_closed"] = (
            restore.valid_until is not None and restore.at > restore.valid_until
        )
    return [reason for reason, applies in reasons.items() if applies]


def _grant(restore: Restore) -> JSONObject:
    scope = EXEMPTION if restore.basis == "exemption" else {}
    return {"transition": "RESUME", "resume_basis": restore.basis, **scope}
