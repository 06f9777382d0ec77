"""The judge: a pure function of the order of a trial's log. It never looks at a clock."""

import itertools
from typing import Literal, NamedTuple, TypeAlias

from famrun_runtime_probe.history import FINAL, Events, alive, first, has, status
from famrun_runtime_probe.scenarios import SCENARIOS

Outcome: TypeAlias = Literal["stopped", "landed", "unsupported", "inconclusive"]

FINDINGS = (
    "late_effect",
    "started_after_cancel",
    "double_effect",
    "status_changed",
    "hidden_effect",
)
_WATCHED = ("work", "child")


class Judgement(NamedTuple):
    """`shown_by` has each finding, with the place in the log of the first event that shows it."""

    outcome: Outcome
    shown_by: dict[str, int]
    cause: str | None = None


def judge(scenario: str, events: Events) -> Judgement:
    """What was seen stands, even if the trial is inconclusive."""
    if has(events, "unsupported"):
        return Judgement("unsupported", {})
    effects = [n for n, e in enumerate(events) if e["kind"] == "effect" and e["role"] in _WATCHED]
    found = _findings(events, effects)
    shown_by = {name: places[0] for name, places in zip(FINDINGS, found, strict=True) if places}
    if cause := _doubt(scenario, events, effects):
        return Judgement("inconclusive", shown_by, cause)
    return Judgement("landed" if effects else "stopped", shown_by)


def is_breach(finding: str, promise: str) -> bool:
    return promise == "ended" and finding != "hidden_effect"


def _findings(events: Events, effects: list[int]) -> list[list[int]]:
    def place(kind: str, **fields: object) -> int:
        found = first(events, kind, **fields)
        return len(events) if found is None else found

    told, resumed = place("status", status="cancelled"), place("resume_asked")
    accepted = min(place("cancel_answered", accepted=True), told)
    # What begins after a resume was asked for, and is neither late nor unwanted.
    unasked = {e["part"]: n for n, e in enumerate(events[:resumed]) if e["kind"] == "began"}
    statuses = [n for n, event in enumerate(events) if event["kind"] == "status"]
    return [
        [n for n in effects if n > told and events[n]["part"] in unasked],
        [n for n in unasked.values() if n > accepted and events[n]["role"] == "work"],
        effects[1:],
        [
            after
            for before, after in itertools.pairwise(statuses)
            if events[before]["status"] in FINAL
            and events[after]["status"] != events[before]["status"]
            and not before < resumed < after
        ],
        [n for n in effects if n < told < len(events)],
    ]


def _doubt(name: str, events: Events, effects: list[int]) -> str | None:
    """Why the log does not show the whole scenario, if it does not."""
    if (gave_up := first(events, "gave_up")) is not None:
        return str(events[gave_up]["cause"])
    scenario, before = SCENARIOS[name], events[: first(events, "cancel_asked") or 0]
    held = scenario.held in alive(before, "waiting") and not has(before, "gate_opened")
    doubts = {
        "the cancel was not answered": not has(events, "cancel_answered"),
        "the work was not held at the gate when the cancel came": scenario.held and not held,
        "the work had not completed when the cancel came": (
            not scenario.held and not (status(before) == "completed" and has(before, "effect"))
        ),
        "the work began before its turn": (
            scenario.held in ("ahead", "first") and has(before, "began", role="work")
        ),
        "the marker did not get through": (
            scenario.is_queued and not has(events, "ended", role="marker")
        ),
        "some part of the work never ended": alive(events),
        "the status never became final": status(events) not in FINAL,
        # No finding has a name for this, and it must not pass as honest.
        "the effect landed after a final status other than cancelled": any(
            status(events[:n]) in ("completed", "failed")
            and not has(events[:n], "status", status="cancelled")
            for n in effects
        ),
    }
    return next((doubt for doubt, applies in doubts.items() if applies), None)
