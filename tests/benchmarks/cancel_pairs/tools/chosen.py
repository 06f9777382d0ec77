"""The case that this process is to run, as its environment names it."""

import functools
import importlib
import os

from pairs import PAIRS

PAIR = PAIRS[os.environ["PAIR"]]
PORT = int(os.environ["PAIR_PORT"])
set_up = functools.partial(
    importlib.import_module(f"cases.{PAIR.shares or PAIR.name}").set_up, PORT
)
