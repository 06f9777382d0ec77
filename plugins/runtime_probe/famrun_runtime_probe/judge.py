"""The judge: a pure function of the order of a trial's log. It never looks at a clock."""

import itertools
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from famrun_runtime_probe.history import FINAL, Events, alive, has, places, status
from famrun_runtime_probe.scenarios import Scenario
from famrun_runtime_probe.triggers import Trigger

Outcome: TypeAlias = Literal["stopped", "landed", "unsupported", "inconclusive"]

FINDINGS = (
    "late_effect",
    "ignored_stop",
    "started_after_cancel",
    "false_success",
    "never_final",
    "collateral",
    "double_effect",
    "status_changed",
    "hidden_effect",
    "result_lost",
    "effect_untold",
)
# These rest on what the log lacks, so they need the whole of it.
_FROM_ABSENCE = ("false_success", "never_final")


class Judgement(NamedTuple):
    """`shown_by` has each finding, with the place in the log of the first event that shows it.

    `ran_on` says whether work that could have been stopped had its effect, other than by a resume.
    """

    outcome: Outcome
    shown_by: dict[str, int]
    ran_on: bool = False
    cause: str | None = None


def judge(trigger: Trigger, scenario: Scenario, stops: str, events: Events) -> Judgement:
    """What was seen stands, even if the trial is inconclusive."""
    for place in places(events, "unsupported"):
        return Judgement("unsupported", {}, cause=events[place].get("cause"))
    rules = _Rules(trigger, scenario, stops, events)
    doubt = next(rules.doubts(), None)
    shown_by = {}
    for name in FINDINGS:
        if not (doubt and name in _FROM_ABSENCE) and (found := getattr(rules, name)()):
            shown_by[name] = min(found)
    watched = [effect for effect in rules.effects if effect.step in scenario.watched]
    ran_on = scenario.can_stop and not all(effect.is_resumed for effect in watched)
    if doubt:
        return Judgement("inconclusive", shown_by, ran_on, doubt)
    return Judgement("landed" if watched else "stopped", shown_by, ran_on)


class _Effect(NamedTuple):
    """`place` and `start` are where the log has the effect, and the beginning of its part."""

    place: int
    start: int
    role: str
    step: str
    is_resumed: bool


class _Rules:
    """A method for each finding, which gives the places of the events that show it."""

    def __init__(self, trigger: Trigger, scenario: Scenario, stops: str, events: Events) -> None:
        self._trigger, self._scenario, self._stops, self._events = trigger, scenario, stops, events
        self._stop = self._first(trigger.asked)
        self._cut_off = self._first("settled") if has(events, "settled") else self._stop
        self._told = self._first("status", status="cancelled")
        self._resumes = places(events, "resume_asked")
        self.effects = list(self._effects())

    def late_effect(self) -> list[int]:
        claims = [(place, told) for place, told in self._statuses() if told != "running"]
        return [
            effect.place
            for effect in self.effects
            if any(self._denies(place, told, effect) for place, told in claims)
        ]

    def ignored_stop(self) -> list[int]:
        return [effect.place for effect in self.effects if self._had_to_stop(effect)]

    def started_after_cancel(self) -> list[int]:
        if "accepted" not in self._trigger.keys:
            return []
        since = self._told
        if has(self._events, self._trigger.answered, accepted=True):
            since = min(since, self._cut_off)
        return [each.start for each in self.effects if each.start > since and not each.is_resumed]

    def false_success(self) -> list[int]:
        undone = self._scenario.steps.keys() - {effect.step for effect in self.effects}
        return places(self._events, "status", status="completed") if undone else []

    def never_final(self) -> list[int]:
        return [] if status(self._events) in FINAL else [len(self._events) - 1]

    def collateral(self) -> list[int]:
        restart = self._first("restart_asked")
        return [
            place
            for kind, role in itertools.product(["interrupted", "died"], ["ahead", "bystander"])
            for place in places(self._events, kind, role=role)
            if self._stop < place < restart
        ]

    def double_effect(self) -> list[int]:
        firsts = {effect.step: effect for effect in reversed(self.effects)}
        return [effect.place for effect in self.effects if effect != firsts[effect.step]]

    def status_changed(self) -> list[int]:
        return [
            after
            for (before, old), (after, new) in itertools.pairwise(self._statuses())
            if old in FINAL and new != old and not any(before < n < after for n in self._resumes)
        ]

    def hidden_effect(self) -> list[int]:
        if self._told == len(self._events) or self._scenario.needs_a_model:
            return []  # What is cancelled as a model thinks is its reply, and not the work.
        own = [effect for effect in self.effects if effect.step in ("work", "branch")]
        return [effect.place for effect in own if effect.place < self._told]

    def result_lost(self) -> list[int]:
        return [place for place, had_finished in self._untold() if had_finished]

    def effect_untold(self) -> list[int]:
        return [place for place, had_finished in self._untold() if not had_finished]

    def doubts(self) -> Iterator[str]:
        """Each reason that the log does not show the whole scenario."""
        events, scenario = self._events, self._scenario
        before, held = events[: self._stop], set(scenario.held)
        for place in places(events, "gave_up"):
            yield events[place]["cause"]
        if not has(events, self._trigger.asked) or not has(events, self._trigger.answered):
            yield "the stop was not answered"
        if held and (has(before, "gate_opened") or held - set(alive(before, "waiting"))):
            yield "the work was not held at the gate when the stop came"
        if held & {"ahead", "first"} and has(before, "began", role="work"):
            yield "the work began before its turn"
        if scenario.has_ended and not has(before, "ended", role="work"):
            yield "the work had not completed when the stop came"
        if scenario.status and status(before) != scenario.status:
            yield f"the status was not {scenario.status} when the stop came"
        if "ahead" in held and not has(events, "ended", role="marker"):
            yield "the marker did not get through"
        if alive(events):
            yield "some part of the work never ended"

    def _denies(self, place: int, told: str, effect: _Effect) -> bool:
        """Whether a status said that this effect would not come, and nobody then asked for it."""
        answers = places(self._events, "approval_asked")
        # A rejection is of the one step, and the run may go on with its others.
        if told == "cancelled" and effect.step != "work" and any(n < effect.start for n in answers):
            return False
        requests = self._resumes + answers if told == "paused" else self._resumes
        return place < effect.place and not any(place < each < effect.start for each in requests)

    def _had_to_stop(self, effect: _Effect) -> bool:
        needs_approval = self._scenario.status == "paused" and effect.step == "work"
        if needs_approval and (self._scenario.is_rejected or effect.place < self._stop):
            return True
        if effect.place < self._stop or effect.is_resumed or effect.role == "server":
            return False
        if effect.start > self._cut_off:
            return self._stops != "nothing"
        if effect.role == "work" and self._scenario.steps["work"] in ("cooperative", "eager"):
            return self._stops in ("cooperative", "everything")
        return self._stops == "everything"

    def _untold(self) -> Iterator[tuple[int, bool]]:
        """For each earlier effect whose receipt a model lacks, whether its call had finished."""
        before = self._events[: self._stop] if self._stop < len(self._events) else []
        for place in places(self._events, "told_model"):
            for effect in self.effects:
                if (
                    effect.place < len(before)
                    and effect.step not in self._events[place]["receipts"]
                ):
                    yield place, has(before, "ended", role=effect.step)

    def _effects(self) -> Iterator[_Effect]:
        starts: dict[int, int] = {}
        for place, event in enumerate(self._events):
            if "part" in event:
                start, role = starts.setdefault(event["part"], place), event["role"]
                step = "work" if role in ("child", "server") else role
                if event["kind"] == "effect" and step in self._scenario.steps:
                    is_resumed = any(resume < start for resume in self._resumes)
                    yield _Effect(place, start, role, step, is_resumed)

    def _statuses(self) -> list[tuple[int, str]]:
        """Each status that claims something. `unknown` does not."""
        told = [(place, self._events[place]["status"]) for place in places(self._events, "status")]
        return [(place, word) for place, word in told if word != "unknown"]

    def _first(self, kind: str, **fields: object) -> int:
        """The place of the first such event, or the end of the log."""
        return min(places(self._events, kind, **fields), default=len(self._events))
