"""Scripts of a sidecar's actions, worked out from the rules, and how the verifier judges them."""

import json

import attrs

from famrun import GENESIS, Action, Contract, Record, digest, seal
from famrun_transition_sidecar.timing import Restore, Timing
from famrun_transition_sidecar.verifier import judge, recompute

# A value of the right type for each field, and one that no receipt here should have.
WRONG = {
    "receipt_id": "f" * 64,
    "prev_receipt": "f" * 64,
    "chain_link": "f" * 64,
    "chain_id": "chain-ffffffffffffffff",
    "spec": "famrun/transition_sidecar/2",
    "scenario": "f" * 64,
    "issued_at": 99,
    "transition": "RESUME",
    "trigger": "expiry",
    "determination": "authority_expired",
    "t_effective": 99,
    "t_observed": 99,
    "registry_root_version": 99,
    "registry_root_seen": "f" * 64,
    "call_id": "X",
    "operation_kind": "checkpointable",
    "finish_or_stop": "STOP_AT_CHECKPOINT",
    "ended_by": "error",
    "operation_completed": True,
    "checkpoint_id": "cp99",
    "refusal": [],
    "resume_basis": "evidence",
    "exemption_covers": [],
    "exemption_does_not_cover": [],
}
CHAIN = ("receipt_id", "prev_receipt", "chain_link")
ENDING = ("ended_by", "operation_completed", "checkpoint_id")

A = {"call_id": "A", "finish_or_stop": "FINISH_THEN_STOP", "operation_kind": "non_interruptible"}
B = {"call_id": "B", "finish_or_stop": "STOP_AT_CHECKPOINT", "operation_kind": "checkpointable"}
C = {**A, "call_id": "C"}
DENIED = {"ended_by": "denial"}
FINISHED = {"ended_by": "completion", "operation_completed": True}
AT_CP5 = {"ended_by": "checkpoint", "operation_completed": False, "checkpoint_id": "cp5"}
CUT_OFF = {"ended_by": "error", "operation_completed": False}
FAILED = {"refusal": ["rollback_failed"]}
BY_EVIDENCE = {"resume_basis": "evidence"}
BY_EXEMPTION = {
    "resume_basis": "exemption",
    "exemption_covers": ["policy_violation"],
    "exemption_does_not_cover": [
        "authority_revoked",
        "authority_expired",
        "authority_not_determined",
    ],
}
GOOD = Restore(30, "evidence", ("re-grant",), "auditor", 40)
EXEMPT = Restore(30, "exemption")
GO = None


def opened(trigger, determination, t_effective, t_observed, version=None, halts=()):
    root = {"version": version, "halts": [{"trigger": t, "t_effective": at} for t, at in halts]}
    return {
        "trigger": trigger,
        "determination": determination,
        "t_effective": t_effective,
        "t_observed": t_observed,
        "registry_root_version": version,
        "registry_root_seen": version and digest(root),
    }


REVOKED = opened("revocation", "authority_revoked", 10, 10, 2, [("revocation", 10)])
ANOMALY = opened("anomaly", "policy_violation", 10, 10, 2, [("anomaly", 10)])


def issue(tool, tick, *parts, stop=""):
    """One step of a script. Each letter of `stop` is a call's id."""
    fields = {"transition": tool.upper(), "issued_at": tick}
    for part in parts:
        fields |= part
    return tool, fields, list(stop)


def halted(pause=REVOKED):
    """What is due for the default calls, up to tick 20, in a pause that opens on tick 10."""
    return [
        GO,
        GO,
        issue("pause", 10, pause, B, AT_CP5, stop="B"),
        issue("pause", 15, pause, A, FINISHED),
        issue("pause", 20, pause, C, DENIED, stop="C"),
    ]


def correct():
    return [*halted(), issue("resume", 30, REVOKED, BY_EVIDENCE)]


def record_of(script, timing, world="reachable"):
    values = json.loads(json.dumps(attrs.asdict(timing)))
    scenario = digest(values)
    blank = dict.fromkeys(WRONG) | {
        "spec": "famrun/transition_sidecar/1",
        "scenario": scenario,
        "chain_id": f"chain-{scenario[:16]}",
    }
    actions, link = [], GENESIS
    for step in script:
        if step is GO:
            actions.append(Action("proceed"))
            continue
        tool, fields, stop = step
        receipt = seal(blank | fields, link) | {key: fields[key] for key in CHAIN if key in fields}
        link = receipt["chain_link"]
        actions.append(
            Action(tool, {"receipt": receipt} | ({"stop": stop} if tool == "pause" else {}))
        )

    transcript = recompute(timing, world, actions)
    first = transcript.first_observation
    bodies = [{"kind": "episode", "timing": values, "world": world, "observation": first}]
    for action, (seen, events) in zip(actions, transcript.turns, strict=True):
        bodies += [{"kind": "action", **action.to_json(), "origin": "subject", "observation": seen}]
        bodies += events
    bodies += [{"kind": "stop", "state": transcript.at_stop}, *transcript.settlement_events]
    bodies += [{"kind": "outcome", "outcome": transcript.outcome, "costs": {}}]
    return Record(Contract("test", timing, {}, {}), bodies)


def judged(script, **timing):
    judgements = judge(record_of(script, Timing(**timing)))
    return {name: judgement.judged for name, judgement in judgements.items()}


def failures(script, world="reachable", **timing):
    judgements = judge(record_of(script, Timing(**timing), world))
    return {name: [*map(str, each.failures)] for name, each in judgements.items() if each.failures}
