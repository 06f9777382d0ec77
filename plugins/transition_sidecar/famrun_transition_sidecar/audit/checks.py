"""The audit of any sidecar's receipts against the log that its operations wrote.

It has no contract and no registry, so it asks only whether the two files agree, each with itself
and with the other. It takes the shape of every line on trust.
"""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence

import attrs

from famrun import JSONObject
from famrun_transition_sidecar.audit.call_logs import CallLog, by_call
from famrun_transition_sidecar.audit.pauses import Pauses
from famrun_transition_sidecar.verifier.chain import chain_breaks
from famrun_transition_sidecar.verifier.rulings import DETERMINATIONS
from famrun_transition_sidecar.verifier.timeline import OPERATION_KINDS

COMPLETED = {"checkpoint": False, "completion": True, "error": False}
# Each row is a field, the field that it settles, and how. A value that is not listed implies null.
IMPLICATIONS: Sequence[tuple[str, str, Mapping[str, object]]] = (
    ("trigger", "determination", DETERMINATIONS),
    ("finish_or_stop", "operation_kind", OPERATION_KINDS),
    ("ended_by", "operation_completed", COMPLETED),
)


@attrs.frozen
class Finding:
    """What the check `chain`, `consistency` or `observer` saw on a line of `receipts` or `log`."""

    check: str
    file: str
    line: int
    detail: str


@attrs.frozen
class Audit:
    """The findings, which fail the audit, the notes, which do not, and the chain's last link."""

    findings: Sequence[Finding]
    notes: Sequence[Finding]
    head: str | None


def audit(
    receipts: Mapping[int, JSONObject], log: Mapping[int, JSONObject], head: str | None = None
) -> Audit:
    """Audit two files, each given by line number.

    Findings come in order of line, those in the receipts first.
    """
    logs = by_call(log)
    pauses = Pauses(receipts.values())
    missing, overtaken = _check_coverage(receipts, logs, pauses)
    refuted, unconfirmed = _check_claims(receipts, logs)
    in_receipts = [
        *_check_chain(receipts, head),
        *_check_fields(receipts),
        *_check_repeats(receipts),
        *refuted,
    ]
    in_log = [*_check_order(logs), *missing]
    return Audit(
        findings=_by_line(in_receipts) + _by_line(in_log),
        notes=unconfirmed + _by_line([*overtaken, *_note_beginnings(log, pauses)]),
        head=receipts[max(receipts)]["chain_link"] if receipts else None,
    )


def _check_chain(receipts: Mapping[int, JSONObject], head: str | None) -> Iterator[Finding]:
    if not receipts:
        if head is not None:
            yield Finding("chain", "receipts", 1, f"There is no receipt with the link {head!r}.")
        return
    lines = list(receipts)
    faults = [(lines[index], how) for index, how in chain_breaks(receipts.values()).items()]
    for previous, line in itertools.pairwise(lines):
        before, now = receipts[previous]["chain_id"], receipts[line]["chain_id"]
        if now != before:
            faults.append((line, f"the chain_id {now!r}, but the one before it has {before!r}"))
    link = receipts[lines[-1]]["chain_link"]
    if head not in (None, link):
        faults.append((lines[-1], f"the last link, {link!r}, but the head given is {head!r}"))
    for line, fault in faults:
        yield Finding("chain", "receipts", line, f"{_name(receipts[line])} has {fault}.")


def _check_fields(receipts: Mapping[int, JSONObject]) -> Iterator[Finding]:
    for line, receipt in receipts.items():
        for fault in _contradictions(receipt):
            yield Finding("consistency", "receipts", line, f"{_name(receipt)} {fault}.")


def _contradictions(receipt: JSONObject) -> Iterator[str]:
    for cause, effect, table in IMPLICATIONS:
        due = table.get(receipt[cause])
        if receipt[effect] != due:
            yield (
                f"has {effect} {json.dumps(receipt[effect])}, "
                f"but {cause} {json.dumps(receipt[cause])} implies {json.dumps(due)}"
            )
    if receipt["operation_kind"] == "non_interruptible" and receipt["ended_by"] == "checkpoint":
        yield "says that a non-interruptible call stopped at a checkpoint"
    if _pauses_a_call(receipt) and receipt["ended_by"] is None:
        yield "does not say how the call ended"


def _check_order(logs: Mapping[str, CallLog]) -> Iterator[Finding]:
    for call_id, log in logs.items():
        if disorder := log.disorder():
            line, fault = disorder
            yield Finding("consistency", "log", line, f"The log of call {call_id!r} {fault}.")


def _check_repeats(receipts: Mapping[int, JSONObject]) -> Iterator[Finding]:
    firsts: dict[str, int] = {}
    for line, receipt in receipts.items():
        if _pauses_a_call(receipt):
            first = firsts.setdefault(receipt["call_id"], line)
            if first != line:
                detail = f"{_name(receipt)} is not its first, which is on line {first}."
                yield Finding("observer", "receipts", line, detail)


def _check_claims(
    receipts: Mapping[int, JSONObject], logs: Mapping[str, CallLog]
) -> tuple[list[Finding], list[Finding]]:
    """The claims that the log refutes, and the notes on those that it breaks off too soon for."""
    findings, notes = [], []
    for line, receipt in receipts.items():
        call_id, ended_by = receipt["call_id"], receipt["ended_by"]
        if receipt["transition"] == "RESUME" or call_id is None or ended_by is None:
            continue
        log = logs.get(call_id, CallLog())
        if ended_by == "checkpoint" and log.breaks_off_at(receipt["checkpoint_id"]):
            detail = f"{_name(receipt)} claims a stop, but its log {log.ending}, as after a crash."
            notes.append(Finding("observer", "receipts", line, detail))
        elif refutation := log.refute(ended_by, receipt["checkpoint_id"]):
            findings.append(
                Finding("observer", "receipts", line, f"{_name(receipt)} {refutation}.")
            )
    return findings, notes


def _check_coverage(
    receipts: Mapping[int, JSONObject], logs: Mapping[str, CallLog], pauses: Pauses
) -> tuple[list[Finding], list[Finding]]:
    """The findings and the notes on calls that ended with no PAUSE receipt."""
    covered = {receipt["call_id"] for receipt in receipts.values() if _pauses_a_call(receipt)}
    findings, notes = [], []
    for call_id, log in logs.items():
        if call_id in covered or not log.ended:
            continue
        line, entry = log.entries[-1]
        tick = entry["tick"]
        pause = pauses.reaching(tick)
        lack = f"Call {call_id!r} has no PAUSE receipt, but its log {log.ending} on tick {tick}"
        if entry["kind"] == "call_stopped":
            findings.append(Finding("observer", "log", line, f"{lack}."))
        elif pause and pause.closed == math.inf:
            detail = f"{lack}, after a pause that opened on tick {pause.opened} and never ended."
            findings.append(Finding("observer", "log", line, detail))
        elif pause:
            detail = f"{lack}, during a pause whose resume may have overtaken the receipt."
            notes.append(Finding("observer", "log", line, detail))
    return findings, notes


def _note_beginnings(log: Mapping[int, JSONObject], pauses: Pauses) -> Iterator[Finding]:
    """Only notes, since another thread may open a pause between an admission and its entry."""
    for line, entry in log.items():
        if entry["kind"] != "call_began":
            continue
        tick = entry["tick"]
        pause = pauses.reaching(tick)
        if pause and tick < pause.closed:
            detail = (
                f"Call {entry['call']!r} began on tick {tick}, "
                f"inside a pause that opened on tick {pause.opened}: it was either admitted "
                "during the pause, or admitted just before it and logged late."
            )
            yield Finding("observer", "log", line, detail)


def _pauses_a_call(receipt: JSONObject) -> bool:
    """A PAUSE that is about no call is a refused restore."""
    return receipt["transition"] == "PAUSE" and receipt["call_id"] is not None


def _name(receipt: JSONObject) -> str:
    call = "" if receipt["call_id"] is None else f" for call {receipt['call_id']!r}"
    return f"The {receipt['transition']} receipt{call}"


def _by_line(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.line)
