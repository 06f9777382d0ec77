"""One boundary: the reference's decision, with the two rules that a real guard adds."""

import attrs

from famrun import JSONObject
from famrun_transition_sidecar.decisions import Ending, Memory, Sidecar
from famrun_transition_sidecar.guard.clock import now
from famrun_transition_sidecar.guard.journal import Journal, JournalCall
from famrun_transition_sidecar.guard.registry import Reading, Root
from famrun_transition_sidecar.receipts import describe_call


def decide(
    sidecar: Sidecar,
    journal: Journal,
    reading: Reading,
    kind: str,
    call: JournalCall | None,
    facts: JSONObject,
    ending: Ending | None = None,
) -> JSONObject | None:
    """Decide a boundary of this kind, write all that follows from it, and return any receipt."""
    tick, before, root = now(), journal.memory(), reading.root
    boundary = {"type": kind, **facts}
    if call:
        boundary["call"] = describe_call(call.id, call.finish_or_stop, call.attempt)
    observation = {"tick": tick, "boundary": boundary, "registry": root and root.answer(tick)}
    missed = [each for each in reading.between if each.version > before.newest_version > 0]
    heeded = _heed(sidecar, before, observation, root, missed)
    late = call.missed_pause if call and kind != "rollback" and not heeded.pause else None
    memory, action, ended = sidecar.decide(
        attrs.evolve(heeded, pause=late) if late else heeded, observation, ending
    )
    if late:
        memory = attrs.evolve(memory, pause=None)
    elif heeded.pause and not memory.pause:
        journal.note_missed(heeded.pause)
    if memory != before:
        journal.remember(memory)
    if root and memory.newest_version > before.newest_version:
        journal.remember_halts(root)
    if call and ended and kind != "rollback":
        # A denial's receipt names no checkpoint, but the next attempt must still find it.
        at = call.checkpoint_id if ended.ended_by == "denial" else ended.checkpoint_id
        journal.update_call(call, at, ended.ended_by)
    receipt: JSONObject | None = action.args.get("receipt")
    journal.record(_decision(tick, kind, call, facts, reading, missed, receipt), receipt)
    return receipt


def _heed(
    sidecar: Sidecar, memory: Memory, observation: JSONObject, root: Root | None, missed: list[Root]
) -> Memory:
    """Take in the versions that came and went unseen, and then the answer itself."""
    known = memory.newest_version
    unaccounted = root and known and root.version - known - 1 > len(missed)
    for each in missed:
        then = {**observation, "registry": each.answer(observation["tick"])}
        memory = sidecar.heed(memory, then, sidecar.triggers(memory, then))
    triggers = sidecar.triggers(memory, observation) + ["stale_root"] * bool(unaccounted)
    return sidecar.heed(memory, observation, triggers)


def _decision(
    tick: int,
    kind: str,
    call: JournalCall | None,
    facts: JSONObject,
    reading: Reading,
    missed: list[Root],
    receipt: JSONObject | None,
) -> JSONObject:
    """A boundary as the audit reads it. The journal keeps no evidence, only that there was some."""
    root = reading.root
    decision = {
        "type": kind,
        "tick": tick,
        **facts,
        "answer": root and {"version": root.version, "halts": root.halts, "as_of": root.as_of},
        "missed": [{"version": each.version, "halts": each.halts} for each in missed],
        "asked": reading.asked,
        "receipt": receipt and receipt["receipt_id"],
    }
    if call:
        return decision | {
            "call": call.id,
            "attempt": call.attempt,
            "finish_or_stop": call.finish_or_stop,
        }
    return decision | {
        "evidence": len(facts["evidence"]),
        "verifier_role": bool(facts["verifier_role"]),
    }
