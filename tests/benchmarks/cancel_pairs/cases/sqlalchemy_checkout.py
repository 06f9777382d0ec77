"""SQLAlchemy 1.4.46: a BaseException during checkout no longer leaks an entry of the pool.

From doc/build/changelog/changelog_14.rst in the source distribution. The entry is about gevent's
Timeout, for which KeyboardInterrupt stands in. Each checkout reconnects, as it does once a
connection is due to be recycled. A real signal can also lose the entry between two lines of the
pool, in either release, so the complaint says where the interrupt came.
"""

import contextlib
import traceback

from case import Case
from servers import postgres_url
from sqlalchemy import create_engine, text


def place_of(interrupt):
    functions = [frame.name for frame in traceback.extract_tb(interrupt.__traceback__)]
    return "while connecting" if "get_connection" in functions else "elsewhere"


@contextlib.contextmanager
def set_up(port):
    places = []
    engine = create_engine(postgres_url(port), pool_recycle=0)

    def operation():
        try:
            with engine.connect() as connection:
                connection.execute(text("select 1"))
        except KeyboardInterrupt as interrupt:
            places.append(place_of(interrupt))
            raise

    def check():
        assert engine.pool.checkedout() == 0, f"Ctrl-C {places[0]} leaks an entry of the pool"

    operation()
    try:
        yield Case(operation, check)
    finally:
        engine.dispose()
