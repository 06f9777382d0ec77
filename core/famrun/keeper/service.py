"""The keeper as a new interpreter, which gets its request over a socket."""

import marshal
import os
import sys

from . import keeping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> None:
    channel, owner = map(int, sys.argv[2:])
    os.set_inheritable(channel, False)
    mask = keeping.block_signals()
    request = _receive(channel)
    report = {"stopped": True} if request is None else keeping.keep(request, channel, owner, mask)
    try:
        os.write(channel, marshal.dumps(report))
    finally:
        os._exit(0)  # Even if the owner has gone. It also spares Python's slow shutdown.


def _receive(channel: int) -> "dict[str, Any] | None":
    """The request, which follows its length. None if the owner gave up before it was all sent."""
    with open(channel, "rb", closefd=False) as file:
        size = int.from_bytes(file.read(8))
        data = file.read(size)
    return marshal.loads(data) if data and len(data) == size else None
