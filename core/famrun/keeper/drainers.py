"""Telling which of the processes that a command has left are still draining its output.

A shell does not wait for the consumer in `command > >(gzip > out.gz)`. To end that consumer as a
leftover would lose output, so it is left to finish. A daemon or a background job is not.
"""

import _signal as signal  # type: ignore[import-not-found]
import os
import stat
import time

from . import procfs
from .procfs import Entry

Pipe = tuple[int, int]

# A consumer that was forked a moment ago may not have taken its input yet.
_YOUNG_PROCESSOR_SECONDS = 0.02
_SETTLE_SECONDS = 1.0


def let_settle(entries: list[Entry]) -> None:
    """Wait while any of these is ready to run, and has had next to no time in which to do so."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while entries and time.monotonic() < deadline:
        now = filter(None, (procfs.entry_of(entry.pid) for entry in entries))
        entries = [entry for entry in now if entry.state in b"RD" and _is_young(entry)]
        if entries:
            time.sleep(0.0005)


def _is_young(entry: Entry) -> bool:
    return entry.processor_seconds < _YOUNG_PROCESSOR_SECONDS


class Drainers:
    """`given` has the pipes that the command inherited. `session` and `group` are its own."""

    def __init__(self, given: set[Pipe], session: int, group: int, *, had_input: bool) -> None:
        self._session, self._group, self._had_input = session, group, had_input
        self._not_drained = set(given)
        self._known: set[tuple[int, int]] = set()
        self._ended: set[tuple[int, int]] = set()

    def among(self, entries: list[Entry], *, ends_the_rest: bool) -> set[int]:
        """The drainers among all that is left, with their descendants. Parents must come first."""
        ends = {entry.pid: _Ends(entry) for entry in entries}
        writers: dict[Pipe, list[Entry]] = {}
        for entry in entries:
            for pipe in ends[entry.pid].writes:
                writers.setdefault(pipe, []).append(entry)
        parents = {entry.pid: entry.parent for entry in entries}
        found: set[int] = set()

        def will_end(writer: Entry, reader: Entry) -> bool:
            # In `exec > >(tee log); daemon &`, the daemon only inherited the pipe, and is younger
            # than its reader. In `tail -f x | cat &`, the writer came first.
            is_a_bystander = writer.identity > reader.identity and not _descends(
                writer, reader, parents
            )
            return writer.pid in found or (ends_the_rest and is_a_bystander)

        def drains(entry: Entry) -> bool:
            if entry.identity in self._known or entry.parent in found:
                return True
            if entry.identity in self._ended or entry.session != self._session:
                return False
            inputs = ends[entry.pid].inputs - self._not_drained
            if any(all(will_end(it, entry) for it in writers.get(pipe, [])) for pipe in inputs):
                return True
            has_closed_input = self._had_input and ends[entry.pid].has_no_input
            return has_closed_input and self._is_in_the_foreground(entry)

        while new := {entry.pid for entry in entries if entry.pid not in found and drains(entry)}:
            found |= new
        self._known |= {entry.identity for entry in entries if entry.pid in found}
        if ends_the_rest:
            # The consumer of a producer that is ended must not pass for a drainer afterwards.
            drained = {pipe for pid in found for pipe in ends[pid].inputs}
            for entry in entries:
                if entry.pid not in found:
                    self._ended.add(entry.identity)
                    self._not_drained |= ends[entry.pid].inputs - drained
        return found

    def _is_in_the_foreground(self, entry: Entry) -> bool:
        """A shell gives a job that it starts with `&` a group of its own, or has it ignore this."""
        return entry.group == self._group and not entry.ignores(signal.SIGQUIT)


def _descends(entry: Entry, ancestor: Entry, parents: dict[int, int]) -> bool:
    pid: int | None = entry.pid
    while pid is not None and pid != ancestor.pid:
        pid = parents.get(pid)
    return pid is not None


class _Ends:
    """The ends of pipes that one process holds."""

    def __init__(self, entry: Entry) -> None:
        self.inputs: set[Pipe] = set()
        """Its standard input, and named pipes that it reads. A daemon may hold others by chance."""
        self.writes: set[Pipe] = set()
        self.has_no_input = True
        """It has closed its input, as one does that has read it all. Or that cannot be seen."""
        folder = f"/proc/{entry.pid}/fd"
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError:
            return
        for name in names:
            try:
                self._add(f"{folder}/{name}", is_stdin=name == "0")
            except OSError:
                continue

    def _add(self, path: str, *, is_stdin: bool) -> None:
        mode = os.lstat(path).st_mode  # A descriptor's link has the mode in which it was opened.
        # A file that is opened after the input was closed takes its number.
        if is_stdin and (mode & stat.S_IRUSR or not stat.S_ISREG(os.stat(path).st_mode)):  # noqa: PTH116
            self.has_no_input = False
        if pipe := _pipe_at(path):
            if mode & stat.S_IWUSR:
                self.writes.add(pipe)
            elif is_stdin or not os.readlink(path).startswith("pipe:"):  # noqa: PTH115
                self.inputs.add(pipe)


def _pipe_at(path: str) -> Pipe | None:
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISFIFO(found.st_mode) else None
