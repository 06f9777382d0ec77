"""All that a command has started, on Linux.

The keeper is a child subreaper, so every orphan below it becomes its own child. Nothing can leave
its tree, and the work has ended exactly when the keeper has no children.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import os
import sys
import time

from . import procfs
from .procfs import Entry, HiddenEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# It has neither "python" nor "famrun" in it, so that `pkill` of those spares the keeper.
KEEPER_NAME = b"work-keeper"

_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 1, 15, 36
# These are called by number, since a Python that was built for an old C library lacks them.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434
# How long to go on looking for processes that fork as quickly as they are found.
_FREEZE_SECONDS = 0.5

_libc = ctypes.CDLL(None, use_errno=True)
_TGKILL = getattr(_libc, "tgkill", None)


class LinuxTree:
    """The processes below this one. Making one raises OSError if a process could escape.

    With `best_effort`, it does without pidfds. A process could then be signalled in place of one
    that ended, and gave up its id, in the microseconds after it was last looked at.
    """

    def __init__(self, *, best_effort: bool = False) -> None:
        if sys.platform != "linux" or os.readlink("/proc/self") != str(os.getpid()):
            raise OSError
        self.root = Entry(os.getpid())
        self._has_pidfd = True
        try:
            os.close(_call(_libc.syscall, _PIDFD_OPEN, self.root.pid, 0))
        except OSError:
            if not best_effort:
                raise
            self._has_pidfd = False
        _call(_libc.prctl, _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.look_every = float("inf") if self._has_pidfd else 0.05
        self.frozen: dict[int, Entry] = {}
        """What the last freeze found, parents before their children."""
        self.refused: list[int] = []
        """The processes that the last freeze was not allowed to signal."""
        self.was_blind = False
        """Whether the last freeze saw no process at all, not even one that had ended."""
        self.is_foreign: Callable[[Entry], bool] = lambda entry: False
        """Whether a child of this process is none of the work's."""

    def rename(self) -> None:
        """Take the keeper's name. A fork would otherwise match `pkill -f` of its own command."""
        _libc.prctl(_PR_SET_NAME, KEEPER_NAME, 0, 0, 0)
        if arguments := self.root.argument_addresses:
            title = KEEPER_NAME[: len(arguments) - 1].ljust(len(arguments), b"\0")
            ctypes.memmove(arguments.start, title, len(arguments))

    def join(self) -> None:
        """Called in a child of the keeper. Should the keeper be killed, at least that one ends."""
        _call(_libc.prctl, _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)

    def watch(self, owner: int) -> list[int]:
        """Descriptors that become readable when the owner dies."""
        try:
            return [_call(_libc.syscall, _PIDFD_OPEN, owner, 0)]
        except OSError:  # If it has died already, the keeper sees that by its new parent.
            return []

    def has_orphans(self) -> bool:
        """Whether any of the work is no longer below the keeper."""
        return False

    def look(self) -> list[Entry]:
        """The work as it is now, parents before their children. It may change while it is read."""
        children = self._children_by_parent(set())
        found = self._own_children(children)
        for entry in found:
            found += children.pop(entry.pid, [])
        return [entry for entry in found if not entry.is_dead]

    def freeze(self, reap: "Callable[[], object]") -> None:
        """Send SIGSTOP to all the work. `reap` says if any is left.

        Parents go first, since a shell with job control takes a stopped child as its cue to go on.
        """
        self.frozen, self.refused, self.was_blind = {}, [], True
        ignored: set[int] = set()
        deadline = time.monotonic() + _FREEZE_SECONDS
        while reap() and not self._freeze_once(ignored) and time.monotonic() < deadline:
            os.sched_yield()

    def describe(self, pid: int) -> str:
        return self.frozen[pid].command_line()

    def ask_to_end(self, pids: "Iterable[int]", had_signal: "Callable[[Entry], bool]") -> None:
        """Send SIGTERM to these frozen processes, but for those that have just had such a signal.

        Then let them go on. Work below another keeper is left to that one, and stays frozen until
        it has done the same. So no process gets SIGTERM twice.
        """
        chosen, delegated = set(pids), set()
        for entry in self.frozen.values():
            parent = self.frozen.get(entry.parent)
            if parent and (parent.pid in delegated or parent.name == KEEPER_NAME):
                delegated.add(entry.pid)
        chosen -= delegated
        self.send(signal.SIGTERM, {pid for pid in chosen if not had_signal(self.frozen[pid])})
        self.send(signal.SIGCONT, chosen)

    def send(self, number: int, pids: "Iterable[int]") -> None:
        """Signal these frozen processes, children first."""
        chosen = set(pids)
        for entry in reversed(self.frozen.values()):
            if entry.pid in chosen:
                self.signal(entry, number)

    def _freeze_once(self, ignored: set[int]) -> bool:
        """Freeze what can be seen now, and say whether it all was frozen already."""
        children = self._children_by_parent(ignored)
        found, is_settled = self._own_children(children), True
        self.was_blind = self.was_blind and not found
        for entry in found:
            if entry.is_dead:
                is_settled = False  # It may have forked since the list was read.
                ignored.add(entry.pid)
                continue
            known = self.frozen.get(entry.pid)
            if not known or known.started != entry.started or entry.state in b"RS":
                if not self.signal(entry, signal.SIGSTOP):
                    is_settled = False
                    continue  # Its id may be another's by now, and so may its children.
                if entry.pid not in self.refused:
                    self.frozen[entry.pid], is_settled = entry, False
            elif entry.pid in self.frozen:
                self.frozen[entry.pid] = entry
            found += children.pop(entry.pid, [])
            if known and entry.state == b"T":  # It cannot reap, so its children keep their ids.
                found += _hidden_children(entry.pid)
        return is_settled and bool(found)

    def _own_children(self, children: dict[int, list[Entry]]) -> list[Entry]:
        found = [*children.pop(self.root.pid, []), *_hidden_children(self.root.pid)]
        return [entry for entry in found if not self.is_foreign(entry)]

    def _children_by_parent(self, ignored: set[int]) -> dict[int, list[Entry]]:
        """The processes that may be the work's. One older than the root joins `ignored`."""
        children: dict[int, list[Entry]] = {}
        for pid in procfs.every_pid():
            if pid not in ignored and (entry := procfs.entry_of(pid)):
                if entry.started < self.root.started:
                    ignored.add(pid)
                else:
                    children.setdefault(entry.parent, []).append(entry)
        return children

    def signal(self, entry: Entry, number: int) -> bool:
        """Signal a process, and no other that has since been given its id. False if it has gone."""
        pinned = None
        try:
            if self._has_pidfd:
                pinned = _call(_libc.syscall, _PIDFD_OPEN, entry.pid, 0)
            if not _is_still(entry):
                return False
            if number == signal.SIGTERM and _TGKILL and entry.first_of_many_threads_takes(number):
                # A running process gets it in its first thread. In a frozen one any thread might
                # take it, and Python runs no handler until the first thread wakes.
                _call(_TGKILL, entry.pid, entry.pid, number)
            elif pinned is None:
                os.kill(entry.pid, number)
            else:
                _call(_libc.syscall, _PIDFD_SEND_SIGNAL, pinned, number, 0, 0)
        except PermissionError:
            self.refused.append(entry.pid)
        except OSError:
            return False
        finally:
            if pinned is not None:
                os.close(pinned)
        return True


def _hidden_children(parent: int) -> list[Entry]:
    hidden = [pid for pid in procfs.children_of(parent) if procfs.entry_of(pid) is None]
    return [HiddenEntry(pid, parent) for pid in hidden]


def _is_still(entry: Entry) -> bool:
    """Whether an id still belongs to the process that was seen."""
    if now := procfs.entry_of(entry.pid):
        return now.started == entry.started
    return entry.pid in procfs.children_of(entry.parent)


def _call(function: "Callable[..., int]", *arguments: int) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    result = function(*map(ctypes.c_long, arguments))
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
