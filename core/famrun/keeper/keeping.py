"""The keeper's main loop: start the command, wait, and then end every process that is left."""

import _signal as signal  # type: ignore[import-not-found]
import os
import select
import sys
import time

from . import notices, starting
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
        """Receives events while the work runs. Only `famrun stoppable` supplies a listener."""

        def on_change(self, command: int, number: int) -> None:
            """The command was suspended or continued by signal `number`, or has started if 0."""


UNSUPPORTED = (
    "Nothing was started, since a process could escape here: stoppable needs Linux 5.3 or later, "
    "with /proc. From Python, best_effort=True runs the work without that guarantee."
)

CTRL_C, STOP = b"c", b"s"
"""The one-byte messages that `famrun stoppable` writes to the channel."""

_DYING_SECONDS = 0.1
_MOST_NAMED, _LONGEST_NAME = 10, 200
# A Ctrl-C message that arrives this soon after the command exits is taken to be the keypress that
# ended the command, and not a new request to stop.
_SAME_CTRL_C_SECONDS = 0.2


def block_signals() -> set[int]:
    """Block every signal, and return the previous mask.

    Signals stay blocked until the command has started. The keeper can then install its signal
    handlers, and the command inherits none of those settings.
    """
    mask: set[int] = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    return mask


def keep(
    request: "dict[str, Any]",
    channel: int,
    owner: int,
    mask: set[int],
    listener: "Listener | None" = None,
) -> dict[str, object]:
    """Run the requested command until the work has ended, and return the report.

    `owner` is the owner's process id, and `mask` is the signal mask to give the command.
    """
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
        # PortableTree identifies the work by its session, so the work needs a session of its own.
        request["group"] = None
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
    """Supervises one command. Call `start`, and then `keep`, which returns the report."""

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
        # If the owner ignores SIGCHLD, the keeper inherits that, and the kernel would discard the
        # exit statuses of its children. Installing a handler prevents this.
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if os.getsid(0) != os.getpid():
            self._leave_or_join_the_owners_group()
        inherited = {0, 1, 2, *request["descriptors"]}
        self._given = pipes_among(inherited)
        # If stdin was closed, `fill_closed_streams` has put a non-inheritable descriptor there.
        self._had_input = os.get_inheritable(0)
        self._command = starting.start_command(request, mask, tree.join)
        for descriptor in inherited - {2}:
            # Unlike `close`, this accepts a descriptor that is already closed.
            os.closerange(descriptor, descriptor + 1)
        # Watch the owner's process itself. End-of-file on a pipe would be unreliable, because a
        # fork of the owner could keep the pipe open.
        self._owners_death = tree.watch(self._owner)
        self._signals, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        # Discard any SIGINT or SIGQUIT that arrived while the keeper was in the owner's process
        # group, because it was meant for the command.
        if self._witness:
            for number in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, signal.SIG_IGN)
        # Handle SIGTERM even if the owner ignores it. When keepers are nested, the outer keeper
        # sends SIGTERM to the inner one, and relies on it to stop its own work.
        for number in ENDING_SIGNALS:
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [*ENDING_SIGNALS, signal.SIGCHLD])
        if self._listener and self._reports_changes:
            self._listener.on_change(self._command, 0)

    def _leave_or_join_the_owners_group(self) -> None:
        """Move to the session or process group that the command is to inherit.

        With no terminal, that is a new session. At a terminal it is the owner's group, where the
        witness is started too. `start_command` takes the keeper out of that group again.
        """
        if os.getpgrp() == os.getpid():  # A process group's leader cannot call `setsid`.
            os.setpgid(0, os.getpgid(self._owner))
        if self._request["group"] is None:
            os.setsid()
        else:
            self._witness = Witness(self._tree.join)

    def dismiss_witness(self) -> None:
        if self._witness:
            self._group_signal, self._witness = self._witness.dismiss(), None

    def keep(self) -> dict[str, object]:
        """Wait for the command or a stop, let output drain, end the rest, and return the report."""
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
        # Freeze every process first, so that none can react to the death of another.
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
        """Whether the command or its process group got a signal that asks it to end.

        Such a signal can reach the command before the stop request reaches the keeper. The command
        has then not finished by itself, so `keep_background` does not apply.
        """
        killers = (*ENDING_SIGNALS, signal.SIGKILL)
        return bool(self._group_signal) or -(self._returncode or 0) in killers

    def _let_output_drain(self, *, ends_the_rest: bool) -> bool:
        """Wait for the drainers. Return False if a stop or the timeout came before they ended."""
        if not isinstance(self._tree, LinuxTree):
            return True
        from .drainers import Drainers  # Imported late: most commands leave no process.
        from .draining import let_output_drain

        group = self._command if self._request["group"] is None else self._request["group"]
        drainers = Drainers(self._given, group, had_input=self._had_input)
        return let_output_drain(self, self._tree, drainers, ends_the_rest=ends_the_rest)

    def tell_of_waiting(self, commands: list[str]) -> None:
        if commands and self._request["notices"] is not None:
            named = [command[:_LONGEST_NAME] for command in commands[:_MOST_NAMED]]
            notices.say(notices.waiting_for(named), self._request["notices"])

    def sleep_until_a_child_ends(self, seconds: float) -> None:
        """Sleep until a child exits, a stop is due, or `seconds` have passed.

        One `_sleep` is not enough, because SIGCHLD also arrives when a child is stopped or
        continued.
        """
        deadline, ended = min(time.monotonic() + seconds, self._deadline), self._children_ended
        while (
            self._children_ended == ended and not self.must_stop() and time.monotonic() < deadline
        ):
            self._sleep(deadline - time.monotonic())
            self.reap()

    def ask_to_end(self, pids: set[int]) -> None:
        """Send SIGTERM and then SIGCONT to these frozen processes.

        A process gets no SIGTERM if it has had one from this keeper already, or has just had a
        terminating signal through the owner's process group.
        """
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
        """Read one message from the owner. Anything but CTRL_C, even end-of-file, asks for a stop.

        While the command runs, Ctrl-C is for the command to handle. After the command has exited,
        Ctrl-C stops the rest of the work.
        """
        try:
            message = os.read(self._channel, 1)
        except OSError:
            message = b""
        if message == CTRL_C:
            self._is_asked |= time.monotonic() > self._ended_at + _SAME_CTRL_C_SECONDS
            return
        self._is_asked = True
        if self._request["group"] is not None and _is_closed(self._channel):
            # The owner is probably dying, so wait for that before freezing the work. If its death
            # orphaned a process group with stopped members, Linux would send that group SIGHUP.
            _readable(self._owners_death, _DYING_SECONDS)

    def _has_had_ending_signal(self) -> bool:
        return bool(set(os.read(self._signals, 4096)) - {signal.SIGCHLD})

    def _rest(self, seconds: float) -> None:
        """Sleep while the work is being ended. A signal, such as SIGCHLD, cuts the sleep short."""
        is_signalled = _readable([self._signals], min(seconds, self._tree.look_every))
        if is_signalled and self._has_had_ending_signal():
            # This signal may be from an outer keeper, which freezes all the work and relies on this
            # keeper to resume its part. `freeze` is called here only to list those processes.
            self._tree.freeze(self.reap)
            self._tree.send(signal.SIGCONT, self._tree.frozen)

    def reap(self) -> bool:
        """Reap every child that has exited, and return whether any process of the work is left."""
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
