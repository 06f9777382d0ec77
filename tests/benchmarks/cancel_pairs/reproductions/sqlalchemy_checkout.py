"""Ctrl-C just after an entry leaves the pool's queue, before any handler guards it, leaks it."""

import contextlib
import gc
import signal
import sys

from servers import postgres_url
from sqlalchemy import create_engine

engine = create_engine(postgres_url(sys.argv[1]))
take_entry = engine.pool._do_get


def take_entry_and_press_ctrl_c():
    take_entry()
    signal.raise_signal(signal.SIGINT)


signal.signal(signal.SIGINT, signal.default_int_handler)
engine.pool._do_get = take_entry_and_press_ctrl_c
with contextlib.suppress(KeyboardInterrupt):
    engine.connect()
gc.collect()
if engine.pool.checkedout():
    print("Ctrl-C elsewhere leaks an entry of the pool")
