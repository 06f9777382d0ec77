"""The keeper's entry point for a call from Python.

`stoppable.Process` runs `main` in a new interpreter. The request and the report travel over a
socket, which is also the channel.
"""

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
    report = {"stopped": True} if request is None else _keep(request, channel, owner, mask)
    try:
        os.write(channel, marshal.dumps(report))
    finally:
        os._exit(0)  # Exit quietly even if the owner has gone, and skip Python's slow shutdown.


def _keep(request: "dict[str, Any]", channel: int, owner: int, mask: set[int]) -> dict[str, object]:
    if request["notices"] is not None:
        os.set_inheritable(request["notices"], False)
        sys.path.append(os.path.dirname(sys.argv[1]))  # A notice needs the package `famrun`.
    return keeping.keep(request, channel, owner, mask)


def _receive(channel: int) -> "dict[str, Any] | None":
    """Read the length-prefixed request. Return None if the owner gave up before sending it all."""
    with open(channel, "rb", closefd=False) as file:
        size = int.from_bytes(file.read(8))
        data = file.read(size)
    return marshal.loads(data) if data and len(data) == size else None
