"""Ctrl-C just after a query is sent, and before the wait begins, leaves the connection busy."""

import contextlib
import signal
import sys

import psycopg
from servers import postgres_url

connection = psycopg.connect(postgres_url(sys.argv[1]), autocommit=True)
flush = psycopg.pq.PGconn.flush


def flush_and_press_ctrl_c(pgconn):
    flush(pgconn)
    signal.raise_signal(signal.SIGINT)


signal.signal(signal.SIGINT, signal.default_int_handler)
psycopg.pq.PGconn.flush = flush_and_press_ctrl_c
with contextlib.suppress(KeyboardInterrupt):
    connection.execute("select pg_sleep(0.02)")
if connection.info.transaction_status.name == "ACTIVE":
    print("Ctrl-C outside the wait leaves the query in progress")
connection.close()
