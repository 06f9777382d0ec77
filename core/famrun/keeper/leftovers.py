"""A snapshot of the processes that a command has left, and of what each holds open."""

import time

from . import procfs
from .descriptors import Descriptors, Pipe
from .procfs import Entry
from .sockets import listening_sockets

# A process that has used less CPU time than this may not have set up its standard input yet.
_YOUNG_PROCESSOR_SECONDS = 0.02
_SETTLE_SECONDS = 1.0


def let_settle(entries: list[Entry]) -> None:
    """Give newly forked processes up to a second in which to set up their descriptors.

    Wait while any process is runnable or in disk wait, and has used almost no CPU time.
    """
    deadline = time.monotonic() + _SETTLE_SECONDS
    while entries and time.monotonic() < deadline:
        now = filter(None, (procfs.entry_of(entry.pid) for entry in entries))
        entries = [entry for entry in now if entry.is_running and _is_young(entry)]
        if entries:
            time.sleep(0.0005)


def _is_young(entry: Entry) -> bool:
    return entry.processor_seconds < _YOUNG_PROCESSOR_SECONDS


class Leftovers:
    """All the leftovers of a command, with the descriptors that each holds."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.held = {entry.pid: Descriptors(entry.pid) for entry in entries}
        self.writers: dict[Pipe, list[Entry]] = {}
        self._by_pid = {entry.pid: entry for entry in entries}
        self._children: dict[int, list[Entry]] = {}
        for entry in entries:
            self._children.setdefault(entry.parent, []).append(entry)
            for pipe in self.held[entry.pid].outputs:
                self.writers.setdefault(pipe, []).append(entry)

    def line_of(self, entry: Entry) -> list[Entry]:
        """A process, followed by those of its ancestors that are leftovers, nearest first."""
        line = [entry]
        while parent := self._by_pid.get(line[-1].parent):
            line.append(parent)
        return line

    def family_of(self, entry: Entry) -> list[Entry]:
        """A process and all of its descendants."""
        family = [entry]
        for member in family:
            family += self._children.get(member.pid, [])
        return family

    def listeners(self) -> list[Entry]:
        """The processes that listen on a TCP port."""
        if not any(held.sockets for held in self.held.values()):
            return []
        listening = listening_sockets()
        return [it for it in self.entries if listening & set(self.held[it.pid].sockets.values())]
