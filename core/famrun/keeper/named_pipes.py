"""Signs that a process has read a named pipe, which it may have closed since."""

import os
import stat
import time

from . import procfs
from .descriptors import Pipe

_MOST_WORDS = 50
_WCHAN_SECONDS = 1.0


def pipes_named_by(entry: procfs.Entry) -> set[Pipe]:
    """The named pipes among a process's arguments.

    The result is empty if the process may still be blocked in opening a named pipe. Arguments are
    read because descriptors alone are not enough: `sort pipe` closes the pipe as soon as it has
    read it, and only then begins to sort.
    """
    try:
        _, *words = procfs.read(f"/proc/{entry.pid}/cmdline").split(b"\0")
    except OSError:
        return set()
    found = set()
    for word in filter(None, words[:_MOST_WORDS]):
        try:
            target = os.stat(os.path.join(b"/proc/%d/cwd" % entry.pid, word))
        except OSError:
            continue
        if stat.S_ISFIFO(target.st_mode) and not word.startswith((b"/dev/", b"/proc/")):
            found.add((target.st_dev, target.st_ino))
    return set() if found and _may_be_opening_a_pipe(entry.pid) else found


def _may_be_opening_a_pipe(pid: int) -> bool:
    """Whether a process is blocked in opening a named pipe, or the kernel does not say.

    `wchan` names the kernel function in which a process sleeps. It reads "0" while the process
    runs, and also just after it has gone to sleep, so that answer is asked for again.
    """
    deadline = time.monotonic() + _WCHAN_SECONDS
    while time.monotonic() < deadline:
        try:
            waits_in = procfs.read(f"/proc/{pid}/wchan")
        except OSError:
            break
        if waits_in != b"0":
            return b"partner" in waits_in or b"fifo" in waits_in
        entry = procfs.entry_of(pid)
        if entry is None or entry.state != b"S":
            return False
        time.sleep(0.001)
    return True


def beside_a_used_pipe(entries: list[procfs.Entry]) -> list[procfs.Entry]:
    """The processes whose working directory has a named pipe that was written to after they began.

    In `(cat pipe > copy && gzip copy) &`, that is the only trace of the pipe once `cat` has exited.
    """
    written_at: dict[str, float] = {}
    found = []
    for entry in entries:
        try:
            folder = os.readlink(f"/proc/{entry.pid}/cwd")
            if folder not in written_at:
                written_at[folder] = _latest_write_to_a_pipe(folder)
        except OSError:
            continue
        if entry.began_before(written_at[folder]):
            found.append(entry)
    return found


def _latest_write_to_a_pipe(folder: str) -> float:
    with os.scandir(folder) as listing:
        special = [it for it in listing if not (it.is_symlink() or it.is_file() or it.is_dir())]
    details = [it.stat() for it in special]
    return max((it.st_mtime for it in details if stat.S_ISFIFO(it.st_mode)), default=0.0)
