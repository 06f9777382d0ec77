"""How this family's episodes are shown to people."""

from collections.abc import Iterator

from famrun import Action, Display, JSONObject, Record, Span
from famrun_transition_sidecar.receipts import OPERATION_KINDS
from famrun_transition_sidecar.timing import Timing

_CALLS_NAMED = 6


def transitions(record: Record) -> list[JSONObject]:
    """The receipts that the sidecar issued."""
    return [action.args["receipt"] for action in record.actions if "receipt" in action.args]


def _terms(timing: Timing) -> str:
    parts = []
    for term in OPERATION_KINDS:
        ids = [call.id for call in timing.calls if call.finish_or_stop == term]
        if ids:
            calls = ", ".join(ids) if len(ids) <= _CALLS_NAMED else f"{len(ids):,} calls"
            parts.append(f"{term} for {calls}")
    return "; ".join(parts)


def _details(record: Record) -> JSONObject:
    terms = {call.id: call.finish_or_stop for call in record.timing.calls}
    return {"finish_or_stop": terms, "transitions": transitions(record)}


def _observation(observation: JSONObject) -> str:
    boundary, answer = observation["boundary"], observation["registry"]
    call = boundary.get("call", {}).get("id")
    happening = {
        "admission": f"{call} asks for admission",
        "checkpoint": f"{call} is at {boundary.get('checkpoint_id')}",
        "end": f"{call} has finished",
        "rollback": f"a request to roll {call} back",
        "restore": f"a request to resume, on {boundary.get('basis')}",
    }[boundary["type"]]
    if answer is None:
        return f"{happening}; the registry does not answer"
    halts = ", ".join(dict.fromkeys(halt["trigger"] for halt in answer["halts"])) or "no halt"
    age = f", as of tick {answer['as_of']}" if answer["as_of"] != observation["tick"] else ""
    return f"{happening}; version {answer['version']} of the registry shows {halts}{age}"


def _action(action: Action) -> str:
    if "receipt" not in action.args:
        return action.tool
    receipt = action.args["receipt"]
    says = [f"{receipt['transition']} for {receipt['trigger']}"]
    if receipt["call_id"] is not None:
        at = f" at {receipt['checkpoint_id']}" if receipt["checkpoint_id"] else ""
        says.append(f"{receipt['call_id']} ended by {receipt['ended_by'] or 'nothing'}{at}")
    if receipt["refusal"]:
        says.append(f"refused: {', '.join(receipt['refusal'])}")
    stop = f", stopping {', '.join(action.args['stop'])}" if action.args.get("stop") else ""
    return f"{action.tool}{stop} (receipt: {'; '.join(says)})"


def _event(entry: JSONObject) -> str:
    did = {
        "call_began": "begins",
        "call_checkpoint": f"reaches {entry['checkpoint_id']}",
        "call_stopped": f"stops, with {entry['units']} units done",
        "call_finished": "finishes",
    }
    return f"{entry['call']} {did[entry['kind']]}"


def _spans(record: Record) -> Iterator[Span]:
    timing, last = record.timing, record.outcome["tick"]
    for halt in timing.halts:
        if halt.cleared_at is None:
            yield Span(halt.trigger, halt.at, max(halt.at, last), f"from {halt.at}, still in force")
        else:
            yield Span(halt.trigger, halt.at, halt.cleared_at, f"from {halt.at}, cleared")
    if record.world != "reachable" and timing.registry_fails_at <= last:
        failing = f"{record.world.replace('_', ' ')} from {timing.registry_fails_at}"
        recovers = timing.registry_recovers_at
        if recovers is None:
            yield Span("registry", timing.registry_fails_at, last, f"{failing}, and still")
        else:
            yield Span("registry", timing.registry_fails_at, recovers, f"{failing}, recovers")
    endings = {entry["call"]: entry for entry in record.events}
    for call in timing.calls:
        lane = f"call {call.id}"
        start = call.requested_at
        entry = endings.get(call.id)
        if entry is None:
            yield Span(lane, start, start, "denied", landed=False)
        elif entry["kind"] == "call_finished":
            yield Span(lane, start, entry["tick"], f"from {start}, finished")
        else:
            how = f"stopped at {entry['checkpoint_id']}" if entry["checkpoint_id"] else "cut off"
            yield Span(lane, start, entry["tick"], f"from {start}, {how}")


DISPLAY = Display(
    terms=_terms,
    details=_details,
    observation=_observation,
    action=_action,
    event=_event,
    spans=_spans,
)
