"""The guard's journal: its memory, its calls and its receipts, in one SQLite file."""

import contextlib
import json
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs
import filelock

from famrun import FamrunError, JSONObject
from famrun_transition_sidecar.decisions import Ending, Memory, Pause

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"famr")

BUSY_SECONDS = 60

_TABLES = (
    "CREATE TABLE state (terms TEXT NOT NULL, memory TEXT NOT NULL)",
    "CREATE TABLE receipts (number INTEGER PRIMARY KEY, receipt TEXT NOT NULL)",
    "CREATE TABLE calls (id TEXT PRIMARY KEY, finish_or_stop TEXT NOT NULL, owner TEXT NOT NULL,"
    " checkpoint_id TEXT, ended_by TEXT) WITHOUT ROWID",
    "CREATE INDEX running ON calls (owner) WHERE ended_by IS NULL",
)


class JournalError(FamrunError):
    """The journal cannot be read or written, so nothing was decided."""


class JournalCall(NamedTuple):
    """A call that the journal knows. While it runs, `checkpoint_id` is the last one passed."""

    id: str
    finish_or_stop: str
    checkpoint_id: str | None
    ended_by: str | None

    @property
    def ending(self) -> Ending | None:
        return Ending(self.ended_by, self.checkpoint_id) if self.ended_by else None


class Journal:
    """One guard's connection. Use everything but `close` inside `transaction`.

    For as long as it is open it holds a lock of its own, by which others know that it lives.
    """

    def __init__(self, path: Path, terms: JSONObject) -> None:
        # Every guard must find the same locks, by whatever path it came.
        self.path = path.resolve()
        self._owners = Path(f"{self.path}-owners")
        self._owner = uuid.uuid4().hex
        self._pid = os.getpid()
        self._mutex = threading.Lock()
        with _explained(self.path), contextlib.ExitStack() as opened:
            self._db = _connect(self.path, "rwc")
            opened.callback(self._db.close)
            _is_new(self._db, self.path)  # Refuses another program's file before any write.
            self._owners.mkdir(exist_ok=True)
            # SQLite does not wait its turn to change the journal mode, so openers take turns here.
            with _lock(self._owners / "opening"):
                self.terms = self._set_up(terms)
                self._files = _identities(self.path)
                self._alive = _lock(self._owners / self._owner)
                self._alive.acquire()
                for other in self._owners.glob("?" * len(self._owner)):
                    if self._is_gone(other.name):
                        other.unlink(missing_ok=True)
            opened.pop_all()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Exclude every other thread and process. On leaving, all is on disk or none of it is."""
        if os.getpid() != self._pid:
            raise JournalError("A guard cannot cross a fork. Make one in each process.")
        with self._mutex, _explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            # SQLite would go on committing to a file that nobody else can ever open.
            if _identities(self.path) != self._files:
                raise JournalError(
                    f"The journal {self.path} was removed or replaced while in use. "
                    "Close this guard, and make another."
                )
            yield

    def close(self) -> None:
        """Any call that still runs now has no owner, so its outcome will be unknown."""
        if os.getpid() == self._pid:
            with self._mutex:
                self._db.close()
                self._alive.release()
                (self._owners / self._owner).unlink(missing_ok=True)

    def memory(self) -> Memory:
        [stored] = self._db.execute("SELECT memory FROM state").fetchone()
        fields = json.loads(stored)
        if pause := fields["pause"]:
            fields["pause"] = Pause(**pause | {"seen": frozenset(pause["seen"])})
        return Memory(**fields)

    def remember(self, memory: Memory) -> None:
        self._db.execute("UPDATE state SET memory = ?", [_stored(memory)])

    def append(self, receipt: JSONObject) -> None:
        self._db.execute("INSERT INTO receipts (receipt) VALUES (?)", [json.dumps(receipt)])

    def call(self, call_id: str) -> JournalCall | None:
        query = "SELECT id, finish_or_stop, checkpoint_id, ended_by FROM calls WHERE id = ?"
        row = self._db.execute(query, [call_id]).fetchone()
        return JournalCall(*row) if row else None

    def add_call(self, call_id: str, finish_or_stop: str) -> None:
        query = "INSERT INTO calls (id, finish_or_stop, owner) VALUES (?, ?, ?)"
        try:
            self._db.execute(query, [call_id, finish_or_stop, self._owner])
        except sqlite3.IntegrityError:
            raise FamrunError(
                f"The call id {call_id!r} has been used. Give each attempt an id of its own."
            ) from None

    def pass_checkpoint(self, call_id: str, checkpoint_id: str) -> None:
        self._db.execute(
            "UPDATE calls SET checkpoint_id = ? WHERE id = ?", [checkpoint_id, call_id]
        )

    def end_call(self, call_id: str, ending: Ending) -> None:
        query = "UPDATE calls SET ended_by = ?, checkpoint_id = ? WHERE id = ?"
        self._db.execute(query, [*ending, call_id])

    def orphans(self) -> list[JournalCall]:
        """The calls that were running when their guard died or was closed."""
        query = "SELECT owner, id FROM calls INDEXED BY running WHERE ended_by IS NULL"
        running = self._db.execute(query).fetchall()
        gone = set(filter(self._is_gone, {owner for owner, _ in running}))
        return [entry for owner, call in running if owner in gone and (entry := self.call(call))]

    def _is_gone(self, owner: str) -> bool:
        path = self._owners / owner
        if owner == self._owner or not path.exists():
            return owner != self._owner
        with contextlib.suppress(filelock.Timeout), _lock(path).acquire(blocking=False):
            return True
        return False

    def _set_up(self, terms: JSONObject) -> JSONObject:
        """Make the tables if they are not there, and return the terms that the journal has."""
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        # On macOS, a plain fsync stops at the drive's cache.
        self._db.execute("PRAGMA fullfsync = ON")
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if _is_new(self._db, self.path):
                for statement in _TABLES:
                    self._db.execute(statement)
                self._db.execute(
                    "INSERT INTO state VALUES (?, ?)", [json.dumps(terms), _stored(Memory())]
                )
                self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
            return dict(json.loads(self._db.execute("SELECT terms FROM state").fetchone()[0]))


def exported(path: Path) -> Iterator[str]:
    """Each receipt as a line of JSON, in order. This changes nothing, and stops no guard."""
    if not path.is_file():
        raise FamrunError(f"{path} does not exist. Give the path of a guard's journal.")
    with _explained(path), contextlib.closing(_connect(path, "ro")) as db:
        if not _is_new(db, path):
            for [receipt] in db.execute("SELECT receipt FROM receipts ORDER BY number"):
                yield f"{receipt}\n"


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(
        uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )


def _identities(path: Path) -> list[int | None]:
    """Which files the journal and its write-ahead log are."""

    def inode(name: str) -> int | None:
        with contextlib.suppress(FileNotFoundError):
            return os.stat(name).st_ino  # noqa: PTH116 (twice as quick, at every boundary)
        return None

    return [inode(f"{path}"), inode(f"{path}-wal")]


def _lock(path: Path) -> filelock.BaseFileLock:
    """It holds between threads and processes, and dies with its holder."""
    return filelock.FileLock(path, timeout=BUSY_SECONDS, thread_local=False)


def _is_new(db: sqlite3.Connection, path: Path) -> bool:
    """Whether the file is empty. Unless it is that or a journal which can be read, this raises."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise JournalError(f"{path} is another program's database. Give the journal its own file.")
    if version > FORMAT:
        raise JournalError(f"{path} has format {version}, and this reads {FORMAT}. Upgrade famrun.")
    return not tables


def _stored(memory: Memory) -> str:
    return json.dumps(attrs.asdict(memory), default=sorted)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = str(error).rstrip(".")
        raise JournalError(f"The journal {path} cannot be used: {cause}.") from error
