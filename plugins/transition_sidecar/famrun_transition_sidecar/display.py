"""How this family's episodes are shown to people."""

from famrun import Display, JSONObject, Record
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


DISPLAY = Display(terms=_terms, details=_details)
