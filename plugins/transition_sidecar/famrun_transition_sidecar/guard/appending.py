"""Adding lines to a file that others add to, on a disk that may be full."""

import contextlib
import errno
import json
import os
from pathlib import Path

from famrun import JSONObject


def append_line(path: Path, entry: JSONObject) -> None:
    """One write, so that processes never interleave their lines. Raises OSError unless it is whole.

    It takes no lock, which a signal's handler could find its own thread holding.
    """
    with path.open("a+b", buffering=0) as file:
        line = json.dumps(entry).encode() + b"\n"
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                # The line before was cut short, and must not take this one too.
                line = b"\n" + line
        if file.write(line) < len(line) - 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        # Readers have the line, so it must not be written again.
        with contextlib.suppress(OSError):
            os.fsync(file.fileno())
