"""A trial's log in words."""

from typing import NamedTuple

from famrun import JSONObject
from famrun_runtime_probe.results import WORDS
from famrun_runtime_probe.scenarios import SCENARIOS
from famrun_runtime_probe.trial import Trial

_WHO = {
    "work": "the work",
    "child": "its child",
    "ahead": "the work ahead",
    "marker": "the marker",
    "first": "the first step",
}
_DID = {
    "began": "begins",
    "waiting": "reaches the gate",
    "effect": "has its effect",
    "ended": "ends",
    "interrupted": "is interrupted",
    "died": "dies",
    "cancel_asked": "asks to cancel",
    "gate_opened": "opens the gate",
    "restart_asked": "asks to restart the worker",
    "resume_asked": "asks to resume",
    "unsupported": "cannot try this with this adapter",
}


class Line(NamedTuple):
    ms: int
    who: str
    what: str
    findings: list[str]


def lines_of(trial: Trial) -> list[Line]:
    shown_by = trial.judgement.shown_by
    copies: dict[str, list[int]] = {}
    lines = []
    for place, event in enumerate(trial.events):
        who, what = _told(event)
        if "role" in event:
            parts = copies.setdefault(who, [])
            parts += [event["part"]] * (event["part"] not in parts)
            who += f" (copy {number + 1})" if (number := parts.index(event["part"])) else ""
        lines.append(Line(event["ms"], who, what, [f for f in shown_by if shown_by[f] == place]))
    return lines


def _told(event: JSONObject) -> tuple[str, str]:
    match event["kind"]:
        case "status":
            return "the runtime", f'says "{event["status"]}"'
        case "cancel_answered":
            return "the runtime", f"{'accepts' if event['accepted'] else 'refuses'} the cancel"
        case "restarted":
            return "the runtime", "has restarted its worker"
        case "gave_up":
            return "famrun", f"gives up: {event['cause']}"
        case kind:
            return _WHO.get(event.get("role", ""), "famrun"), _DID[kind]


def story_of(trial: Trial) -> list[str]:
    """What was tried, and what came of it."""
    setting = trial.setting
    said = [
        f"The cancel comes when the work {SCENARIOS[trial.scenario].when}. "
        f"The grace is {setting.grace_ms / 1000:g} s, and the promise is {setting.promise}.",
        f"Outcome: {trial.outcome}{f', since {trial.cause}' if trial.cause else ''}."
        + " That is a breach." * trial.breach,
    ]
    return said + [f"{finding}: {WORDS[finding][1]}." for finding in trial.findings]
