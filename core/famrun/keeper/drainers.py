"""Deciding which of a command's leftovers are drainers, still consuming its output.

A shell does not wait for the consumer in `command > >(gzip > out.gz)`. Ending that consumer would
lose output, so the keeper lets it finish. Daemons and background jobs are ended.

The decision is a heuristic, based on each process's descriptors. docs/stoppable.md has the rules as
a table, under "Processes that are still reading the output".
"""

import _signal as signal  # type: ignore[import-not-found]

from .descriptors import Pipe
from .idleness import Idleness
from .leftovers import Leftovers
from .named_pipes import beside_a_used_pipe, pipes_named_by
from .procfs import Entry

# How strongly a process's descriptors mark it as a drainer. With a weak sign it could as well be a
# daemon, so it counts as a drainer only until it is idle.
_NO_SIGN, _WEAK_SIGN, _STRONG_SIGN = range(3)

Identity = tuple[int, int]


class Drainers:
    """Classifies the leftovers of one command, and remembers its decisions from call to call.

    `given` has the pipes and files that the command inherited. Reading those is not draining.
    `group` is the command's process group, and `had_input` is whether its standard input was open.
    """

    def __init__(self, given: set[Pipe], group: int, *, had_input: bool) -> None:
        self._group, self._had_input = group, had_input
        self._not_drained = set(given)
        self._named: dict[Identity, set[Pipe]] = {}
        self._beside_a_pipe: set[Identity] = set()
        self._signs: dict[Identity, int] = {}
        self._idleness: dict[Identity, Idleness] = {}
        self._ended: set[Identity] = set()

    def note_named_pipes(self, entries: list[Entry]) -> None:
        """Record the named pipes in each process's arguments and working directory.

        Call this before freezing the processes, because /proc does not show what a stopped process
        was waiting for.
        """
        self._named = {entry.identity: pipes_named_by(entry) for entry in entries}
        self._beside_a_pipe = {entry.identity for entry in beside_a_used_pipe(entries)}

    def among(self, entries: list[Entry], *, ends_the_rest: bool) -> set[int]:
        """Return the pids of the drainers and their descendants. `entries` has every leftover.

        `ends_the_rest` says that the caller will end all the other processes.
        """
        left = Leftovers(entries)
        servers = self._servers(left)
        found: set[int] = set()

        def drains(entry: Entry) -> bool:
            if entry.identity in self._ended:
                return False
            # A child's sign is not remembered: if it outlives its parent, it may be a daemon.
            if entry.parent in found:
                return True
            # A process keeps its sign, even if it closes its input later.
            sign = self._sign_of(entry, left, found, ends_the_rest)
            sign = self._signs[entry.identity] = max(sign, self._signs.get(entry.identity, sign))
            if sign == _STRONG_SIGN and entry not in servers:
                return True
            return sign != _NO_SIGN and not self._is_idle(entry, left)

        for server in filter(self.is_in_the_background, servers):
            self._ended |= {entry.identity for entry in left.family_of(server)}
        while new := {entry.pid for entry in entries if entry.pid not in found and drains(entry)}:
            found |= new
        if ends_the_rest:
            # Remember the processes to be ended, and their input pipes. Once a producer has been
            # ended, its consumer would otherwise look like a drainer.
            drained = {pipe for pid in found for pipe in left.held[pid].inputs}
            for entry in entries:
                if entry.pid not in found:
                    self._ended.add(entry.identity)
                    self._not_drained |= left.held[entry.pid].inputs - drained
        return found

    def is_in_the_background(self, entry: Entry) -> bool:
        """Whether this process has detached itself, or a shell seems to have started it with `&`.

        Such a job has its own process group, or ignores SIGINT if the shell has no job control.
        """
        return entry.group != self._group or entry.ignores(signal.SIGINT)

    def _sign_of(self, entry: Entry, left: Leftovers, found: set[int], ends_the_rest: bool) -> int:
        """How strongly a process's descriptors mark it as a drainer. `found` has those so far."""

        def will_end(writer: Entry) -> bool:
            # A bystander holds the pipe without being its producer. In `exec > >(tee log); daemon
            # &`, the daemon only inherited the pipe, and is younger than the reader. In `tail -f x
            # | cat &`, the writer is a real producer, and is older.
            is_a_bystander = writer.identity > entry.identity and entry not in left.line_of(writer)
            return writer.pid in found or (ends_the_rest and is_a_bystander)

        def has_ended(pipe: Pipe) -> bool:
            return all(map(will_end, left.writers.get(pipe, [])))

        def is_only_its_own(pipe: Pipe) -> bool:
            return all(entry in left.line_of(writer) for writer in left.writers.get(pipe, []))

        held = left.held[entry.pid]
        if any(map(has_ended, self._inputs_of(entry, left))):
            return _STRONG_SIGN
        if entry.parent in left.held:
            return _NO_SIGN
        has_read_it_all = self._had_input and held.has_no_input
        # For example `>(cat > copy; sort < copy)`, where the shell execs `sort`.
        reads_a_file = held.input_file is not None and held.input_file not in self._not_drained
        reads_a_copy = reads_a_file and entry.began_before(held.input_changed_at)
        if (has_read_it_all or reads_a_copy) and not self.is_in_the_background(entry):
            return _STRONG_SIGN
        if entry.identity in self._beside_a_pipe:
            return _WEAK_SIGN
        # zsh's `coproc { ... }` holds the writing end of its own input, so that pipe never ends.
        doubtful = (held.doubtful_inputs | held.inputs) - held.named_inputs - self._not_drained
        return _WEAK_SIGN if any(map(is_only_its_own, doubtful)) else _NO_SIGN

    def _inputs_of(self, entry: Entry, left: Leftovers) -> set[Pipe]:
        """The pipes through which the command may have fed this process."""
        held = left.held[entry.pid]
        inputs = held.named_inputs | self._named.get(entry.identity, set())
        # If the parent is still running, an anonymous pipe is taken to carry the parent's data and
        # not the command's output.
        if entry.parent not in left.held:
            inputs |= held.inputs
            # A background job inherits whatever its shell had open, so that means nothing.
            if not self.is_in_the_background(entry):
                inputs |= held.other_inputs
        return inputs - self._not_drained

    def _is_idle(self, entry: Entry, left: Leftovers) -> bool:
        idleness = self._idleness.setdefault(entry.identity, Idleness())
        return idleness.is_idle(left.family_of(entry))

    def _servers(self, left: Leftovers) -> list[Entry]:
        """The topmost process of each job that listens on a TCP port.

        A server can get a pipe from `server <<< password &` or from a `while read` loop, so its
        input says little. If any process of a background job listens, the job is a server.
        """
        servers = []
        for listener in left.listeners():
            top = left.line_of(listener)[-1]
            if top is listener or self.is_in_the_background(top):
                servers.append(top)
        return servers
