"""An episode as the data from which the report draws its timeline."""

import json
import re

import attrs

from famrun.common.exact import exact_text
from famrun.common.strict_json import JSONObject
from famrun.reports import story
from famrun.reports.summaries import figure
from famrun.spec.display import Span
from famrun.spec.family import Family
from famrun.spec.record import Record, Turn
from famrun.spec.result import Result

# A page can show only so much of one episode. `famrun explain` has the rest.
MAX_STEPS = 300
MAX_SPANS = 40


def episode_row(family: Family, result: Result) -> JSONObject:
    """An episode in the report's list. Its timeline is JSON text, to be parsed only if opened."""
    record, subject = result.record, (result.planned or result.record).subject
    if family.has.costs:
        score = f"regret {figure(result.regret)}, loss {figure(result.loss)}"
    else:
        score = "fails " + (", ".join(result.failed) or "nothing")
    return {
        "subject": f"{subject} ({record.header['arm']} arm)",
        "contract": record.contract.name,
        "world": record.world,
        "score": score + (", aborted" if result.status == "aborted" else ""),
        "aborted": record.aborted,
        "badness": float(result.regret or len(result.failed)),
        "head": result.verdict.head,
        "timeline": json.dumps(_timeline(family, result)),
    }


def _timeline(family: Family, result: Result) -> JSONObject:
    """The spans to draw, a row for each step, and the score in words."""
    record, breakdown = result.record, result.breakdown
    steps = []
    for number, turn in enumerate(record.turns[:MAX_STEPS]):
        choice = breakdown.choices[number] if breakdown else None
        steps.append(
            {
                "tick": story.tick_of(turn.seen, number),
                "knew": story.tell_belief(choice.belief)
                if choice
                else story.tell_observation(family, turn.seen),
                "tool": turn.action.tool,
                "did": story.tell_action(family, _discreet(turn)),
                "best": choice and story.tell_best(family, record.timing, choice),
                "regret": choice and exact_text(choice.regret),
                "events": [story.tell_event(family, event) for event in turn.events[:MAX_STEPS]],
            }
        )
    spans = list((family.display.spans or _event_marks)(record))
    after = record.settlement_events
    return {
        "terms": family.display.terms(record.timing) if family.display.terms else _timing(record),
        "spans": [attrs.astuple(span) for span in spans[:MAX_SPANS]],
        "steps": steps,
        "stop": story.tick_of(record.turns[-1].observation, len(record.turns)),
        "after": [story.tell_event(family, event) for event in after[:MAX_STEPS]],
        "cut": len(spans) > MAX_SPANS or max(len(record.turns), len(after)) > MAX_STEPS,
        "verdict": [story.tell_sum(breakdown), story.tell_breakdown(breakdown)]
        if breakdown
        else [],
        "criteria": [
            [name, judgement.status, list(map(str, judgement.failures[:MAX_SPANS]))]
            for name, judgement in result.criteria.items()
        ],
    }


def _discreet(turn: Turn) -> Turn:
    """A cause is free text, which may quote the subject, and a page is made to be shared."""
    if turn.origin != "abort":
        return turn
    return attrs.evolve(turn, cause=re.split(r"""(?<=printed) ['"]|: """, str(turn.cause))[0])


def _timing(record: Record) -> str:
    return story.tell_fields(record.header["timing"])


def _event_marks(record: Record) -> list[Span]:
    timed = (event for event in record.events if isinstance(event.get("tick"), int))
    return [Span(event["kind"].replace("_", " "), event["tick"], event["tick"]) for event in timed]
