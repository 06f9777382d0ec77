"""Locks that hold between threads and processes, and that die with their holder.

They are SQLite's own, on an empty file, because those work alike on every system.
"""

import sqlite3
from pathlib import Path


def try_lock(path: Path, timeout: float) -> sqlite3.Connection | None:
    """Take the lock, which closing the result gives up. None if someone else keeps it."""
    connection = sqlite3.connect(
        path, timeout=timeout, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return None
    return connection
