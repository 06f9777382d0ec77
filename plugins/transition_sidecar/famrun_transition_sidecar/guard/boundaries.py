"""Putting real boundaries to the reference sidecar, and making its answers durable."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from famrun import FamrunError, JSONObject, digest
from famrun_transition_sidecar.decisions import Ending, Sidecar
from famrun_transition_sidecar.guard.clock import now
from famrun_transition_sidecar.guard.journal import Journal, JournalCall
from famrun_transition_sidecar.guard.registry import Registry, Root, TimedRegistry
from famrun_transition_sidecar.receipts import SPEC, describe_call


class Boundaries:
    """Each method is one transaction, and returns its receipt only once that is on disk."""

    def __init__(self, path: Path, registry: Registry, timeout: float, rules: JSONObject) -> None:
        identity = {"chain_id": f"chain-{uuid.uuid4().hex[:16]}", "spec": SPEC}
        self.journal = Journal(path, {**rules, **identity, "scenario": digest(rules)})
        self._registry = TimedRegistry(registry, timeout, rules["max_root_age"])
        self._sidecar = Sidecar(**self.journal.terms)
        try:
            for name, value in rules.items():
                if value != (agreed := self.journal.terms[name]):
                    raise FamrunError(
                        f"{path} was begun with {name}={agreed}, and a restart cannot change that. "
                        "Pass the same, or use a new journal."
                    )
            with self.journal.transaction():
                self._bury_orphans()
        except BaseException:
            self.close()
            raise

    def admit(self, call_id: str, finish_or_stop: str) -> JSONObject | None:
        with self._boundary() as root:
            self.journal.add_call(call_id, finish_or_stop)
            call = describe_call(call_id, finish_or_stop)
            return self._decide(root, {"type": "admission", "call": call})

    def checkpoint(
        self, call_id: str, checkpoint_id: str, withdrawn: Callable[[], bool]
    ) -> JSONObject | None:
        """Nothing is decided if, once its turn comes, the question has been `withdrawn`."""
        with self._boundary() as root:
            if withdrawn():
                return None
            call = _described(self._running(call_id))
            self.journal.pass_checkpoint(call_id, checkpoint_id)
            boundary = {"type": "checkpoint", "call": call, "checkpoint_id": checkpoint_id}
            return self._decide(root, boundary)

    def end(self, call_id: str, *, completed: bool) -> JSONObject | None:
        with self._boundary() as root:
            entry = self._running(call_id)
            ending = Ending("completion") if completed else Ending("error", entry.checkpoint_id)
            return self._decide(root, {"type": "end", "call": _described(entry)}, ending)

    def roll_back(self, call_id: str, intact: bool) -> JSONObject | None:
        with self._boundary() as root:
            self._bury_orphans()
            entry = self._known(call_id)
            boundary = {"type": "rollback", "call": _described(entry), "intact": intact}
            return self._decide(root, boundary, entry.ending)

    def restore(self, request: JSONObject) -> JSONObject | None:
        with self._boundary() as root:
            self._bury_orphans()  # Their receipts belong to this pause, and so come before its end.
            return self._decide(root, {"type": "restore", **request})

    def ending(self, call_id: str) -> Ending | None:
        with self.journal.transaction():
            self._bury_orphans()
            return self._known(call_id).ending

    def close(self) -> None:
        self.journal.close()
        self._registry.close()

    @contextlib.contextmanager
    def _boundary(self) -> Iterator[Root | None]:
        # The registry is read under the journal's lock. Otherwise one process could commit an older
        # answer after another's newer one, and the guard would take a sound registry for stale.
        with self.journal.transaction():
            yield self._registry.read()

    def _bury_orphans(self) -> None:
        if orphans := self.journal.orphans():
            root = self._registry.read()
            for entry in orphans:
                ending = Ending("unknown", entry.checkpoint_id)
                self._decide(root, {"type": "end", "call": _described(entry)}, ending)

    def _decide(
        self, root: Root | None, boundary: JSONObject, ending: Ending | None = None
    ) -> JSONObject | None:
        tick, before = now(), self.journal.memory()
        observation = {"tick": tick, "boundary": boundary, "registry": root and root.answer(tick)}
        memory, action, ended = self._sidecar.decide(before, observation, ending)
        if memory != before:
            self.journal.remember(memory)
        if ended:
            self.journal.end_call(boundary["call"]["id"], ended)
        receipt: JSONObject | None = action.args.get("receipt")
        if receipt:
            self.journal.append(receipt)
        return receipt

    def _known(self, call_id: str) -> JournalCall:
        if entry := self.journal.call(call_id):
            return entry
        raise FamrunError(f"The journal has no call {call_id!r}.")

    def _running(self, call_id: str) -> JournalCall:
        entry = self._known(call_id)
        if entry.ended_by:
            raise FamrunError(f"The call {call_id!r} has already ended, by {entry.ended_by}.")
        return entry


def _described(entry: JournalCall) -> JSONObject:
    return describe_call(entry.id, entry.finish_or_stop)
