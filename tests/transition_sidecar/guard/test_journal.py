"""The journal as a file: when it cannot be used, and the formats that were stored."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from famrun_transition_sidecar.guard import (
    FileRegistry,
    Guard,
    JournalError,
    database,
)
from support.episodes import DATA
from support.guards import EVIDENCE, FINISH, GRANT, STOP, audited, eventually


def test_if_the_journal_cannot_be_written_the_call_is_not_admitted(registry, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with (
        Guard("journal.db", registry) as guard,
        contextlib.closing(sqlite3.connect("journal.db")) as db,
    ):
        finishing, failing = (guard.call(name, FINISH).__enter__() for name in "AB")
        db.execute("BEGIN IMMEDIATE")
        with pytest.raises(JournalError, match="locked"), guard.call("C", FINISH):
            pytest.fail("admitted")
        finishing.__exit__(None, None, None)
        failing.__exit__(None, ValueError(), None)
        db.rollback()
        query = "SELECT id, ended_by FROM calls"
        eventually(lambda: dict(db.execute(query)) == {"A": "completion", "B": "error"})


@pytest.mark.parametrize("name", ["journal.db", "journal.db-wal"])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_guard_whose_journal_has_gone_admits_nothing(guard, name, replaced):
    Path(name).rename("elsewhere")
    if replaced:
        shutil.copy("elsewhere", name)
    with pytest.raises(JournalError, match="removed or replaced"), guard.call("A", FINISH):
        pytest.fail("admitted")


def test_another_file_is_never_taken_for_a_journal(registry):
    Path("notes.txt").write_text("Not a database, but somebody's notes.")
    with contextlib.closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE mine (x)")
    Guard("newer.db", registry).close()
    with contextlib.closing(sqlite3.connect("newer.db")) as db:
        db.execute("PRAGMA user_version = 3")
    for name, cause in [
        ("notes.txt", "not a database"),
        ("other.db", "another"),
        ("newer.db", "Upgrade"),
    ]:
        before = Path(name).read_bytes()
        with pytest.raises(JournalError, match=cause):
            Guard(name, registry)
        assert Path(name).read_bytes() == before


def test_a_stored_journal_of_format_1_opens_whole(cli):
    """Never regenerate these files: they stand for what users have stored."""
    for name in ("journal.db", "registry.json"):
        shutil.copy(DATA / "guard_format_1" / name, name)
    exported = cli("sidecar", "export", "journal.db").stdout
    assert exported == (DATA / "guard_format_1" / "receipts.jsonl").read_text()
    registry = FileRegistry("registry.json")
    with Guard("journal.db", registry) as guard:
        assert (guard.paused, guard.outcome("copy")) == (True, ("checkpoint", "cp12288"))
        registry.clear()
        assert (
            guard.resume(**GRANT)["prev_receipt"]
            == json.loads(exported.splitlines()[-1])["chain_link"]
        )


def test_a_stored_journal_of_format_2_opens_whole_and_passes_its_audit(cli):
    """Never regenerate these files: they stand for what users have stored."""
    shutil.copytree(DATA / "guard_format_2", ".", dirs_exist_ok=True)
    assert cli("sidecar", "export", "journal.db").stdout == Path("receipts.jsonl").read_text()
    registry = FileRegistry("registry.json")
    assert [list(each["halts"]) for each in registry.changes()] == [[], ["revocation"]]
    with Guard("journal.db", registry) as guard:
        assert (guard.paused, guard.outcome("copy")) == (True, ("checkpoint", "cp12288"))
        registry.clear()
        guard.resume(**GRANT)
        with guard.call("copy", STOP, start=12288) as call:
            assert call.attempt == 2
    assert audited(cli, *EVIDENCE)["verdict"] == "passed"


def layout(path):
    """Every table and index of a journal, with its columns, and the journal's format."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        columns = {
            name: db.execute(f"PRAGMA {kind}_xinfo({name})").fetchall()
            for kind, name in db.execute("SELECT type, name FROM sqlite_master").fetchall()
        }
        marks = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    return columns, marks


@pytest.mark.parametrize("stored", ["guard_format_1", "guard_format_2"])
def test_a_stored_journal_opens_with_the_tables_of_a_new_one(cli, stored):
    shutil.copytree(DATA / stored, ".", dirs_exist_ok=True)
    for name in ("journal.db", "new.db"):
        Guard(name, FileRegistry("registry.json")).close()
    assert layout("journal.db") == layout("new.db")
