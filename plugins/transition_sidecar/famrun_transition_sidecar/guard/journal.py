"""The guard's journal: its memory, its calls, its decisions and its receipts."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from famrun import JSONObject
from famrun_transition_sidecar.decisions import Ending, Memory, Pause
from famrun_transition_sidecar.guard.database import Database, as_journal_errors
from famrun_transition_sidecar.guard.errors import JournalError
from famrun_transition_sidecar.guard.owners import Owner, is_alive
from famrun_transition_sidecar.guard.registry import Root
from famrun_transition_sidecar.guard.tables import create_or_upgrade, format_of

RUNNING_CALLS = "SELECT owner, id, attempt FROM calls INDEXED BY running WHERE ended_by IS NULL"
_CALLS = "SELECT id, attempt, finish_or_stop, checkpoint_id, ended_by, missed FROM calls"


class JournalCall(NamedTuple):
    """One attempt. While it runs, `checkpoint_id` is the last one passed, or where it started."""

    id: str
    attempt: int
    finish_or_stop: str
    checkpoint_id: str | None
    ended_by: str | None = None
    missed: str | None = None

    @property
    def ending(self) -> Ending | None:
        return Ending(self.ended_by, self.checkpoint_id) if self.ended_by else None

    @property
    def missed_pause(self) -> Pause | None:
        """The first pause that ended while this attempt ran."""
        return _pause(json.loads(self.missed)) if self.missed else None


class Journal:
    """One guard's connection to a journal. Use every method but `close` inside `transaction`."""

    _db: sqlite3.Connection

    def __init__(self, path: Path, terms: JSONObject) -> None:
        self.path = path.resolve()
        # Another program's file is refused before anything is made. One that a guard has begun may
        # have a write to undo, which only a writer can.
        if self.path.exists() and not Path(f"{self.path}-owners").exists():
            with contextlib.closing(Database(self.path, writes=False)) as read, read.turn() as db:
                format_of(db, self.path)
        self._database = Database(self.path, writes=True)
        with contextlib.ExitStack() as opened:
            opened.callback(self._database.close)
            with self._database.turn() as db:
                format_of(db, self.path)
                self._owner = Owner(self._database.folder, self.path)
                opened.callback(self._owner.leave)
                self._owner.remove_dead()
                db.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                create_or_upgrade(self._db, self.path, terms, _stored(Memory()))
                self.terms: JSONObject = json.loads(self._state("terms"))
            opened.pop_all()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Exclude every other guard. On leaving, all is on disk or none of it is."""
        with self._database.transaction() as self._db:
            yield

    def close(self) -> None:
        """Let go of the journal. A call of this guard that still runs will end by `unknown`."""
        with contextlib.suppress(JournalError), self._database.turn():
            self._owner.leave()
            others_alive = self._owner.remove_dead()
            if not others_alive:
                self._database.merge_log()
        self._database.close()
        with contextlib.suppress(JournalError), as_journal_errors(self.path):
            self._owner.leave()

    def memory(self) -> Memory:
        fields = json.loads(self._state("memory"))
        return Memory(**fields | {"pause": _pause(fields["pause"])})

    def remember(self, memory: Memory) -> None:
        self._db.execute("UPDATE state SET memory = ?", [_stored(memory)])

    def newest_root(self) -> Root:
        return Root(self.memory().newest_version, json.loads(self._state("halts")))

    def remember_halts(self, root: Root) -> None:
        self._db.execute("UPDATE state SET halts = ?", [json.dumps(root.halts)])

    def start_from(self, root: Root) -> None:
        """Take this root as the first that the journal knows, unless it has decided something."""
        memory = self.memory()
        [rows] = self._db.execute("SELECT max(number) FROM decisions").fetchone()
        if rows == 1:  # The first row is only the start.
            self.remember(attrs.evolve(memory, newest_version=root.version))
            self.remember_halts(root)
            [start] = self._db.execute("SELECT decision FROM decisions").fetchone()
            changed = json.dumps(json.loads(start) | {"version": root.version})
            self._db.execute("UPDATE decisions SET decision = ?", [changed])

    def registry_names(self) -> list[str] | None:
        stored = self._state("registry")
        return list(json.loads(stored)) if stored else None

    def bind(self, names: list[str]) -> None:
        self._db.execute("UPDATE state SET registry = ?", [json.dumps(names)])

    def record(self, decision: JSONObject, receipt: JSONObject | None) -> None:
        self._db.execute("INSERT INTO decisions (decision) VALUES (?)", [json.dumps(decision)])
        if receipt:
            self._db.execute("INSERT INTO receipts (receipt) VALUES (?)", [json.dumps(receipt)])

    def latest(self, call_id: str, *, admitted: bool = False) -> JournalCall | None:
        """A call's latest attempt, or the latest that was `admitted`."""
        only = " AND ended_by IS NOT 'denial'" if admitted else ""
        return self._call(f"WHERE id = ?{only} ORDER BY attempt DESC LIMIT 1", call_id)

    def attempt(self, call_id: str, attempt: int) -> JournalCall | None:
        return self._call("WHERE id = ? AND attempt = ?", call_id, attempt)

    def add_call(self, call: JournalCall) -> None:
        self._db.execute(
            "INSERT INTO calls (id, attempt, finish_or_stop, checkpoint_id, owner)"
            " VALUES (?, ?, ?, ?, ?)",
            [call.id, call.attempt, call.finish_or_stop, call.checkpoint_id, self._owner.name],
        )

    def update_call(
        self, call: JournalCall, checkpoint_id: str | None, ended_by: str | None
    ) -> None:
        # Setting `ended_by` to what it is would rewrite the index, at every checkpoint.
        ended = ", ended_by = :ended_by" if ended_by else ""
        self._db.execute(
            f"UPDATE calls SET checkpoint_id = :at{ended} WHERE id = :id AND attempt = :attempt",
            {"at": checkpoint_id, "ended_by": ended_by, "id": call.id, "attempt": call.attempt},
        )

    def note_missed(self, pause: Pause) -> None:
        """Note a pause that is ending on each running call, unless it has an earlier one."""
        self._db.execute(
            "UPDATE calls INDEXED BY running SET missed = ?"
            " WHERE ended_by IS NULL AND missed IS NULL",
            [_stored(pause)],
        )

    def orphans(self) -> list[JournalCall]:
        """The calls that were running when their guard died or was closed."""
        calls = []
        for owner in self._busy_owners():
            if owner != self._owner.name and not is_alive(self._database.folder, owner):
                rows = self._db.execute(f"{RUNNING_CALLS} AND owner = ?", [owner]).fetchall()
                calls += [self.attempt(call_id, number) for _, call_id, number in rows]
        return [call for call in calls if call]

    def is_running(self, call_id: str) -> bool:
        """Whether an attempt at this call has no ending, however many were denied after it."""
        query = f"{RUNNING_CALLS} AND owner = ? AND id = ?"
        return any(
            self._db.execute(query, [owner, call_id]).fetchone() for owner in self._busy_owners()
        )

    def _busy_owners(self) -> Iterator[str]:
        """The guards that have a running call. Each takes one look-up, however many it has."""
        query = f"{RUNNING_CALLS} AND owner > ? ORDER BY owner LIMIT 1"
        owner = ""
        while row := self._db.execute(query, [owner]).fetchone():
            owner, _, _ = row
            yield owner

    def _call(self, where: str, *values: object) -> JournalCall | None:
        row = self._db.execute(f"{_CALLS} {where}", values).fetchone()
        return JournalCall(*row) if row else None

    def _state(self, column: str) -> str:
        [value] = self._db.execute(f"SELECT {column} FROM state").fetchone()
        return str(value or "")


def _pause(fields: JSONObject | None) -> Pause | None:
    if not fields:
        return None
    return attrs.evolve(Pause(**fields), seen=frozenset(fields["seen"]))


def _stored(value: Memory | Pause) -> str:
    return json.dumps(attrs.asdict(value), default=sorted)
