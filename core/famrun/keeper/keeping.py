"""The keeper's life: it starts the command, waits, and ends all that is left."""

import _signal as signal  # type: ignore[import-not-found]
import os
import select
import sys
import time

from . import starting
from .descriptors import pipes_among
from .ending import kill_after_grace
from .linux import LinuxTree
from .witness import ENDING_SIGNALS, Witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from .portable import PortableTree
    from .procfs import Entry

    class Listener(Protocol):
        """What the command line wants to hear while the work runs."""

        def on_change(self, command: int, number: int) -> None:
            """The command has started (0), or this signal has suspended or continued it."""

        def on_waiting(self, commands: list[str]) -> None:
            """These background jobs have been draining for a while."""


UNSUPPORTED = (
    "Nothing was started, since a process could escape here: stoppable needs Linux 5.3 or later, "
    "with /proc. From Python, best_effort=True runs the work without that guarantee."
)

CTRL_C, STOP = b"c", b"s"
"""What the command line writes to the channel."""

_DYING_SECONDS = 0.1
_MOST_NAMED, _LONGEST_NAME = 10, 200
# Ctrl-C that comes this soon after the command's end is the one that ended it.
_SAME_CTRL_C_SECONDS = 0.2


def block_signals() -> set[int]:
    """Signals wait until the command has started, so it inherits none of the keeper's handlers."""
    mask: set[int] = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    return mask


def keep(
    request: "dict[str, Any]",
    channel: int,
    owner: int,
    mask: set[int],
    listener: "Listener | None" = None,
) -> dict[str, object]:
    """See a command through, and give the report. `mask` is the signal mask that it is to have."""
    if os.getppid() != owner or _readable([channel], 0):
        return {"stopped": True}
    if request["timeout"] <= 0:
        return {"stopped": True, "timed_out": True}
    starting.fill_closed_streams()
    tree: LinuxTree | PortableTree
    try:
        tree = LinuxTree(best_effort=request["best_effort"])
    except OSError:
        if not request["best_effort"]:
            return {"trouble": UNSUPPORTED}
        sys.path += request["import_from"]
        from . import portable

        tree = portable.PortableTree()
        request["group"] = None  # It knows the work by its session, so that must be its own.
    keeper = Keeper(tree, request, channel, owner, listener)
    try:
        keeper.start(mask)
    except OSError as error:
        keeper.dismiss_witness()
        return {"errno": error.errno}
    return keeper.keep()


def _readable(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(max(0, min(seconds, 3600)) * 1000)]


def _is_closed(channel: int) -> bool:
    poll = select.poll()
    poll.register(channel, select.POLLHUP)
    return bool(poll.poll(0))


class Keeper:
    def __init__(
        self,
        tree: "LinuxTree | PortableTree",
        request: "dict[str, Any]",
        channel: int,
        owner: int,
        listener: "Listener | None",
    ) -> None:
        self._tree, self._request = tree, request
        self._channel, self._owner, self._listener = channel, owner, listener
        self.grace: float = request["grace"]
        self._reports_changes = listener is not None and request["group"] is not None
        self._children_ended = 0
        self._deadline = time.monotonic() + request["timeout"]
        self._witness: Witness | None = None
        self._group_signal = 0
        self._returncode: int | None = None
        self._ended_at = float("inf")
        self._is_asked = False
        self._leftovers: dict[int, str] = {}

    def start(self, mask: set[int]) -> None:
        request, tree = self._request, self._tree
        tree.rename()
        # If the owner ignores this signal, no child would wait to be reaped.
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if os.getsid(0) != os.getpid():
            self._leave_or_join_the_owners_group()
        inherited = {0, 1, 2, *request["descriptors"]}
        self._given = pipes_among(inherited)
        self._had_input = os.get_inheritable(0)  # If it was closed, what fills its place is not.
        self._session = os.getsid(0)
        self._command = starting.start_command(request, mask, tree.join)
        for descriptor in inherited - {2}:
            os.closerange(descriptor, descriptor + 1)  # Unlike `close`, it allows a closed one.
        # A pipe would not show the owner's death, since a fork of the owner could hold it open.
        self._owners_death = tree.watch(self._owner)
        self._signals, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        if self._witness:  # What the owner's group got while the keeper was in it is not for it.
            for number in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, signal.SIG_IGN)
        # It takes SIGTERM in any case, since an outer keeper leaves this one's work to it.
        for number in ENDING_SIGNALS:
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [*ENDING_SIGNALS, signal.SIGCHLD])
        if self._listener and self._reports_changes:
            self._listener.on_change(self._command, 0)

    def _leave_or_join_the_owners_group(self) -> None:
        """The command and the witness inherit the group. The keeper then leaves it."""
        if os.getpgrp() == os.getpid():  # A group's leader cannot begin a session.
            os.setpgid(0, os.getpgid(self._owner))
        if self._request["group"] is None:
            os.setsid()
        else:
            self._witness = Witness(self._tree.join)

    def dismiss_witness(self) -> None:
        if self._witness:
            self._group_signal, self._witness = self._witness.dismiss(), None

    def keep(self) -> dict[str, object]:
        while self.reap() and self._returncode is None and not self.must_stop():
            self._sleep(self._deadline - time.monotonic())
        self._reports_changes = False
        self.dismiss_witness()
        while self._request["linger"] and self.reap() and not self.must_stop():
            self._sleep(self._deadline - time.monotonic())
        spares = self._request["keep_background"] and not self._was_ended_from_outside()
        is_cut_short = False
        if self._returncode is not None and self._request["drains"] and self.reap():
            is_cut_short = not self._let_output_drain(ends_the_rest=not spares)
        timed_out = not self._is_asked and time.monotonic() >= self._deadline
        if spares and self._returncode is not None and not is_cut_short:
            return {"stopped": False, "returncode": self._returncode}
        # With all of them frozen first, none can act on seeing another die.
        self._tree.freeze(self.reap)
        self.reap()
        stopped = is_cut_short or self._returncode is None
        self.ask_to_end(set(self._tree.frozen))
        if trouble := kill_after_grace(self._tree, self.grace, self.reap, self._rest):
            return {"trouble": trouble}
        leftovers = {} if stopped else self._leftovers
        return {
            "stopped": stopped,
            "timed_out": stopped and timed_out,
            "returncode": self._returncode,
            "leftovers": len(leftovers),
            "leftover_commands": tuple(filter(None, leftovers.values())),
        }

    def must_stop(self) -> bool:
        is_overdue = time.monotonic() >= self._deadline
        return self._is_asked or is_overdue or os.getppid() != self._owner

    def _was_ended_from_outside(self) -> bool:
        """A stop can reach the command before it reaches the keeper. It has not then finished."""
        killers = (*ENDING_SIGNALS, signal.SIGKILL)
        return bool(self._group_signal) or -(self._returncode or 0) in killers

    def _let_output_drain(self, *, ends_the_rest: bool) -> bool:
        """Wait for the drainers. False if a stop came while there were some."""
        if not isinstance(self._tree, LinuxTree):
            return True
        from .drainers import Drainers  # Late: most commands leave nothing.
        from .draining import let_output_drain

        group = self._command if self._request["group"] is None else self._request["group"]
        drainers = Drainers(self._given, self._session, group, had_input=self._had_input)
        return let_output_drain(self, self._tree, drainers, ends_the_rest=ends_the_rest)

    def tell_of_waiting(self, commands: list[str]) -> None:
        if commands and self._listener:
            self._listener.on_waiting(
                [command[:_LONGEST_NAME] for command in commands[:_MOST_NAMED]]
            )

    def sleep_until_a_child_ends(self, seconds: float) -> None:
        """A child that is frozen or let go also wakes the keeper."""
        deadline, ended = min(time.monotonic() + seconds, self._deadline), self._children_ended
        while (
            self._children_ended == ended and not self.must_stop() and time.monotonic() < deadline
        ):
            self._sleep(deadline - time.monotonic())
            self.reap()

    def ask_to_end(self, pids: set[int]) -> None:
        """Send SIGTERM to those of the frozen processes that have not had it, and let all go on."""
        asked_before = set(self._leftovers)
        for pid in sorted(pids - asked_before):
            is_named = len(self._leftovers) < _MOST_NAMED and self._returncode is not None
            self._leftovers[pid] = self._tree.describe(pid)[:_LONGEST_NAME] if is_named else ""

        def had_signal(entry: "Entry") -> bool:
            if entry.pid in asked_before:
                return True
            if entry.pid == self._command and self._request["always_gets_sigterm"]:
                return False
            number = self._group_signal
            is_in_group = number in ENDING_SIGNALS and entry.group == self._request["group"]
            return is_in_group and not entry.ignores(number)

        self._tree.ask_to_end(pids, had_signal)

    def _sleep(self, seconds: float) -> None:
        """Wait until something happens, and note whether it calls for a stop."""
        sources = [self._signals, self._channel, *self._owners_death]
        for source in _readable(sources, min(seconds, self._tree.look_every)):
            if source == self._signals:
                self._is_asked |= self._has_had_ending_signal()
            elif source == self._channel:
                self._read_channel()
            else:
                self._is_asked = True

    def _read_channel(self) -> None:
        """Ctrl-C is the command's own affair while it runs. Anything else asks for a stop."""
        try:
            message = os.read(self._channel, 1)
        except OSError:
            message = b""
        if message == CTRL_C:
            self._is_asked |= time.monotonic() > self._ended_at + _SAME_CTRL_C_SECONDS
            return
        self._is_asked = True
        if self._request["group"] is not None and _is_closed(self._channel):
            # If the owner's death were to find its group frozen, Linux would send that SIGHUP.
            _readable(self._owners_death, _DYING_SECONDS)

    def _has_had_ending_signal(self) -> bool:
        return bool(set(os.read(self._signals, 4096)) - {signal.SIGCHLD})

    def _rest(self, seconds: float) -> None:
        """Wait, while the work is being ended."""
        is_signalled = _readable([self._signals], min(seconds, self._tree.look_every))
        if is_signalled and self._has_had_ending_signal():
            # An outer keeper has frozen the work, and has left it to this one to let it go on.
            self._tree.freeze(self.reap)
            self._tree.send(signal.SIGCONT, self._tree.frozen)

    def reap(self) -> bool:
        """Collect each child that has ended, and say whether any of the work is left."""
        has_children = True
        changes = os.WUNTRACED | os.WCONTINUED if self._reports_changes else 0
        try:
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG | changes)
                if pid == 0:
                    break
                self._on_status(pid, status)
        except ChildProcessError:
            has_children = False
        return self._tree.has_orphans() or has_children

    def _on_status(self, pid: int, status: int) -> None:
        is_command = pid == self._command and self._returncode is None
        if os.WIFSTOPPED(status) or os.WIFCONTINUED(status):
            number = os.WSTOPSIG(status) if os.WIFSTOPPED(status) else signal.SIGCONT
            if is_command and self._listener:
                self._listener.on_change(pid, number)
            return
        self._children_ended += 1
        if is_command:
            self._returncode, self._ended_at = os.waitstatus_to_exitcode(status), time.monotonic()
        elif self._witness and pid == self._witness.pid:
            self._witness.has_ended(status)
