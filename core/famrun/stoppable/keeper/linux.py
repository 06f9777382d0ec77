"""All that a command has started, on Linux.

The keeper is a child subreaper, so every orphan below it becomes its own child. Nothing can leave
its tree, and the work has ended exactly when the keeper has no children.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# These are called by number, since a Python that was built for an old C library lacks them.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434
# Where these are in /proc/PID/stat, counting from the field after the program's name.
_STATE, _PARENT, _THREADS, _STARTED = 0, 1, 17, 19
# How long to go on looking for processes that fork as quickly as they are found.
_FREEZE_SECONDS = 0.5

_libc = ctypes.CDLL(None, use_errno=True)


class _Entry:
    """What /proc says of one process. Its id and its start time together are never reused."""

    def __init__(self, pid: int) -> None:
        descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        try:
            _, _, after_the_name = os.read(descriptor, 1024).rpartition(b")")
        finally:
            os.close(descriptor)
        fields = after_the_name.split(None, _STARTED + 1)
        self.pid, self.parent, self.started = pid, int(fields[_PARENT]), int(fields[_STARTED])
        state, threads = fields[_STATE], int(fields[_THREADS])
        # A process whose first thread has ended is shown as a zombie, though others may run on.
        self.is_dead = state in b"ZX" and threads <= 1
        self.is_active = state in b"RS"


class LinuxTree:
    """The processes below the keeper. Making one raises OSError if a process could escape."""

    look_every = float("inf")

    def __init__(self) -> None:
        if sys.platform != "linux" or os.readlink("/proc/self") != str(os.getpid()):  # noqa: PTH115
            raise OSError
        self._keeper = _Entry(os.getpid())
        os.close(_call(_libc.syscall, _PIDFD_OPEN, self._keeper.pid, 0))
        _call(_libc.prctl, _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._frozen: dict[int, _Entry] = {}
        # The processes that the last freeze was not allowed to signal.
        self.refused: list[int] = []

    def join(self) -> None:
        """Called in the command's process. Should the keeper be killed, at least that one ends."""
        _call(_libc.prctl, _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)

    def watch(self, owner: int) -> list[int]:
        """Descriptors that become readable when the owner dies."""
        try:
            return [_call(_libc.syscall, _PIDFD_OPEN, owner, 0)]
        except OSError:  # It has died already, which the keeper sees by its new parent.
            return []

    def has_orphans(self) -> bool:
        """Whether any of the work is no longer below the keeper."""
        return False

    def freeze(self, reap: "Callable[[], object]") -> int:
        """Send SIGSTOP to all the work, and count its processes. `reap` says if any is left.

        Parents go first, since a shell with job control takes a stopped child as its cue to go on.
        """
        self._frozen, self.refused = {}, []
        ignored: set[int] = set()
        deadline = time.monotonic() + _FREEZE_SECONDS
        while reap() and not self._freeze_once(ignored) and time.monotonic() < deadline:
            os.sched_yield()
        return len(self._frozen)

    def send(self, number: int) -> None:
        """Signal every frozen process, children first."""
        for entry in reversed(self._frozen.values()):
            self._signal(entry, number)

    def _freeze_once(self, ignored: set[int]) -> bool:
        """Freeze what can be seen now, and say whether it all was frozen already."""
        children = self._children_by_parent(ignored)
        found, is_settled = children.pop(self._keeper.pid, []), True
        for entry in found:
            if entry.is_dead:
                is_settled = False  # It may have forked since the list was read.
                ignored.add(entry.pid)
                continue
            known = self._frozen.get(entry.pid)
            if not known or known.started != entry.started or entry.is_active:
                if not self._signal(entry, signal.SIGSTOP):
                    is_settled = False
                    continue  # Its id may be another's by now, and so may its children.
                if entry.pid not in self.refused:
                    self._frozen[entry.pid], is_settled = entry, False
            found += children.pop(entry.pid, [])
        return is_settled and bool(found)

    def _children_by_parent(self, ignored: set[int]) -> dict[int, list[_Entry]]:
        """The processes that may be the work's. One older than the keeper joins `ignored`."""
        children: dict[int, list[_Entry]] = {}
        for name in os.listdir("/proc"):  # noqa: PTH208
            if name.isdecimal() and int(name) not in ignored:
                try:
                    entry = _Entry(int(name))
                except (OSError, IndexError):  # It has just ended.
                    continue
                if entry.started < self._keeper.started:
                    ignored.add(entry.pid)
                else:
                    children.setdefault(entry.parent, []).append(entry)
        return children

    def _signal(self, entry: _Entry, number: int) -> bool:
        """Signal a process, and no other that has since been given its id. False if it has gone."""
        try:
            pinned = _call(_libc.syscall, _PIDFD_OPEN, entry.pid, 0)
            try:
                if _Entry(entry.pid).started != entry.started:
                    return False
                _call(_libc.syscall, _PIDFD_SEND_SIGNAL, pinned, number, 0, 0)
            finally:
                os.close(pinned)
        except PermissionError:
            self.refused.append(entry.pid)
        except (OSError, IndexError):
            return False
        return True


def _call(function: "Callable[..., int]", *arguments: int) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    result = function(*map(ctypes.c_long, arguments))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
