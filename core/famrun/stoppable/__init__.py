"""Work that really stops.

When one of these calls returns or raises, no process that it started is left. If its caller dies,
they all end too. The one exception is `keep_background`.
No other process is ever signalled.
"""

import importlib
from typing import TYPE_CHECKING, Any

from famrun.keeper import GRACE

if TYPE_CHECKING:
    from famrun.stoppable.commands import arun, run
    from famrun.stoppable.endings import CannotStop, Ending, Stopped
    from famrun.stoppable.functions import acall, call
    from famrun.stoppable.pool import Pool
    from famrun.stoppable.process import Process

__all__ = [
    "GRACE",
    "CannotStop",
    "Ending",
    "Pool",
    "Process",
    "Stopped",
    "acall",
    "arun",
    "call",
    "run",
]

# Commands need no cloudpickle, and the process that runs a function needs none of these.
_MODULES = {
    "run": "commands",
    "arun": "commands",
    "call": "functions",
    "acall": "functions",
    "Pool": "pool",
    "Process": "process",
    "CannotStop": "endings",
    "Ending": "endings",
    "Stopped": "endings",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
