"""The journal's format, and the way to it from the one before."""

import json
import sqlite3
from pathlib import Path

from famrun import JSONObject
from famrun_transition_sidecar.guard.clock import now
from famrun_transition_sidecar.guard.errors import JournalError

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"famr")

_FORMAT_1 = (
    "CREATE TABLE state (terms TEXT NOT NULL, memory TEXT NOT NULL)",
    "CREATE TABLE receipts (number INTEGER PRIMARY KEY, receipt TEXT NOT NULL)",
    "CREATE TABLE calls (id, finish_or_stop, owner, checkpoint_id, ended_by)",
)
# `registry` has the names of the journal's registry, and `halts` those of its newest root.
# `missed` is a pause that a call ran through, and `upgraded` marks the calls of format 1.
_TO_FORMAT_2 = (
    "ALTER TABLE state ADD registry TEXT",
    "ALTER TABLE state ADD halts TEXT NOT NULL DEFAULT '{}'",
    "CREATE TABLE decisions (number INTEGER PRIMARY KEY, decision TEXT NOT NULL)",
    "CREATE TABLE attempts (id TEXT, attempt INTEGER, finish_or_stop TEXT NOT NULL,"
    " owner TEXT NOT NULL, checkpoint_id TEXT, ended_by TEXT, missed TEXT, upgraded INTEGER,"
    " PRIMARY KEY (id, attempt)) WITHOUT ROWID",
    "INSERT INTO attempts SELECT id, 1, finish_or_stop, owner, checkpoint_id, ended_by, NULL, 1"
    " FROM calls",
    "DROP TABLE calls",
    "ALTER TABLE attempts RENAME TO calls",
    "CREATE INDEX running ON calls (owner) WHERE ended_by IS NULL",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


def format_of(db: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file. Unless it is that or a journal which can be read, this raises."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise JournalError(f"{path} is another program's database. Give the journal its own file.")
    if version > FORMAT:
        raise JournalError(f"{path} has format {version}, and this reads {FORMAT}. Upgrade famrun.")
    return int(version) if tables else 0


def bring_up_to_date(db: sqlite3.Connection, path: Path, terms: JSONObject, memory: str) -> None:
    """A new journal is made in format 1 and upgraded like any other."""
    version = format_of(db, path)
    if version == 0:
        for statement in _FORMAT_1:
            db.execute(statement)
        db.execute("INSERT INTO state VALUES (?, ?)", [json.dumps(terms), memory])
    if version < FORMAT:
        for statement in _TO_FORMAT_2:
            db.execute(statement)
        known = json.loads(db.execute("SELECT memory FROM state").fetchone()[0])
        [receipts] = db.execute("SELECT count(*) FROM receipts").fetchone()
        start = {"version": known["newest_version"], "receipts": receipts, "pause": known["pause"]}
        first = json.dumps({"type": "start", "tick": now(), **start})
        db.execute("INSERT INTO decisions (decision) VALUES (?)", [first])
