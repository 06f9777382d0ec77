"""Psycopg 3.0.10: a connection still works after Ctrl-C interrupts its query.

https://github.com/psycopg/psycopg/blob/master/docs/news.rst

The fix is for an interrupt that comes in the wait for the server, so the complaint says if it did.
"""

import contextlib
import traceback
from pathlib import Path

import psycopg
from case import LATENCY, Case
from servers import postgres_url


def place_of(interrupt):
    files = [Path(frame.filename) for frame in traceback.extract_tb(interrupt.__traceback__)]
    inner = [file.name for file in files if "psycopg" in file.parts]
    return "in the wait" if inner[-1:] == ["waiting.py"] else "outside the wait"


@contextlib.contextmanager
def set_up(port):
    places = []
    with contextlib.closing(psycopg.connect(postgres_url(port), autocommit=True)) as connection:

        def operation():
            try:
                connection.execute("select pg_sleep(%s)", [LATENCY])
            except KeyboardInterrupt as interrupt:
                places.append(place_of(interrupt))
                raise

        def check():
            status = connection.info.transaction_status
            assert status.name != "ACTIVE", f"Ctrl-C {places[0]} leaves the query in progress"
            connection.execute("select 1")

        yield Case(operation, check)
