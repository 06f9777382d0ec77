"""The keeper: a small process that starts one command, and outlives all that the command starts.

Its owner sends a request over a socket, and shuts the socket down to ask for a stop. The keeper
answers with one report, when nothing is left.

Every command waits for a keeper to start. So it runs apart from famrun, as a package of its own,
and imports as little as it can: `signal` and `typing` would each add a third to its time.
"""

import _signal as signal  # type: ignore[import-not-found]
import errno
import marshal
import os
import select
import sys
import time

from .linux import LinuxTree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .portable import PortableTree

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_KILL_AGAIN_SECONDS = 0.02
_UNSUPPORTED = (
    "Nothing was started, since a process could escape here: stoppable needs Linux 5.3 or later, "
    "with /proc. From Python, best_effort=True runs the work without that guarantee."
)


def main() -> None:
    channel, owner = map(int, sys.argv[2:])
    os.set_inheritable(channel, False)
    report = _serve(channel, owner)
    try:
        os.write(channel, marshal.dumps(report))
    finally:
        os._exit(0)  # Even if the owner has gone. It also spares Python's slow shutdown.


def _serve(channel: int, owner: int) -> dict[str, object]:
    # Signals wait until the command has started, so that it inherits none of the keeper's handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [*_STOP_SIGNALS, signal.SIGCHLD])
    request = _receive(channel)
    if request is None or os.getppid() != owner or _readable([channel], 0):
        return {"stopped": True}
    if request["timeout"] <= 0:
        return {"stopped": True, "timed_out": True}
    tree: LinuxTree | PortableTree
    try:
        tree = LinuxTree()
    except OSError:
        if not request["best_effort"]:
            return {"trouble": _UNSUPPORTED}
        sys.path += request["import_from"]
        from . import portable

        tree = portable.PortableTree()
    # If the owner ignores this signal, no child would wait to be reaped.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        command = os.fork()
    except OSError as error:
        return {"errno": error.errno}
    if command == 0:
        try:
            tree.join()
            os.write(channel, marshal.dumps({"errno": _become_command(request, mask)}))
        finally:
            os._exit(127)
    for descriptor in {0, 1, *request["descriptors"]}:
        os.closerange(descriptor, descriptor + 1)  # Unlike `close`, it allows one that is closed.
    return _Keeper(tree, command).keep(channel, owner, request)


def _receive(channel: int) -> "dict[str, Any] | None":
    """The request, which follows its length. None if the owner gave up before it was all sent."""
    with open(channel, "rb", closefd=False) as file:
        size = int.from_bytes(file.read(8))
        data = file.read(size)
    return marshal.loads(data) if data and len(data) == size else None


def _become_command(request: "dict[str, Any]", mask: set[int]) -> int | None:
    """Replace this process with the command. If that fails, give the error's number."""
    os.setpgid(0, 0)  # A command that signals its own group must not hit the keeper.
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    numbers = []
    for path in request["paths"]:
        try:
            os.execve(path, request["words"], request["env"])
        except OSError as error:
            numbers.append(error.errno)
    for number in numbers:  # Any other error says more than "not found" does.
        if number not in (errno.ENOENT, errno.ENOTDIR):
            return number
    return numbers[-1]


def _readable(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(max(0, min(seconds, 3600)) * 1000)]


class _Keeper:
    """Waits for the command to end or for a reason to stop it, and then ends all that is left."""

    def __init__(self, tree: "LinuxTree | PortableTree", command: int) -> None:
        self._tree, self._command = tree, command
        self._returncode: int | None = None
        self._signals, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])

    def keep(self, channel: int, owner: int, request: "dict[str, Any]") -> dict[str, object]:
        deadline = time.monotonic() + request["timeout"]
        # A pipe would not show the owner's death, since a fork of the owner could hold it open.
        reasons = [channel, *self._tree.watch(owner)]
        is_asked = False
        while self._reap() and (self._returncode is None or request["linger"]):
            if is_asked or os.getppid() != owner or time.monotonic() >= deadline:
                break
            is_asked = self._sleep(deadline - time.monotonic(), reasons)
        timed_out = not is_asked and time.monotonic() >= deadline
        # With all of them frozen first, none can act on seeing another die.
        frozen = self._tree.freeze(self._reap)
        self._reap()
        stopped = self._returncode is None
        if refused := self._end_all(request["grace"]):
            return {"trouble": f"Process {refused[0]} is another user's, and is still running."}
        return {
            "stopped": stopped,
            "timed_out": stopped and timed_out,
            "returncode": self._returncode,
            "leftovers": 0 if stopped else frozen,
        }

    def _end_all(self, grace: float) -> list[int]:
        """End the frozen processes, and any that they start. Give those that cannot be killed."""
        self._tree.send(signal.SIGTERM)
        self._tree.send(signal.SIGCONT)
        deadline = time.monotonic() + grace
        while self._reap() and time.monotonic() < deadline:
            self._sleep(deadline - time.monotonic(), [])
        while self._reap():
            frozen = self._tree.freeze(self._reap)
            self._tree.send(signal.SIGKILL)
            self._sleep(_KILL_AGAIN_SECONDS, [])
            if self._reap() and not frozen and self._tree.refused:
                return self._tree.refused
        return []

    def _sleep(self, seconds: float, reasons: list[int]) -> bool:
        """Wait until something happens, and say whether it calls for a stop."""
        ready = _readable([self._signals, *reasons], min(seconds, self._tree.look_every))
        if self._signals in ready:
            ready.remove(self._signals)
            if set(os.read(self._signals, 4096)) - {signal.SIGCHLD}:
                return True
        return bool(ready)

    def _reap(self) -> bool:
        """Collect each child that has ended, and say whether any of the work is left."""
        has_children = True
        try:
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if pid == 0:
                    break
                if pid == self._command and self._returncode is None:
                    self._returncode = os.waitstatus_to_exitcode(status)
        except ChildProcessError:
            has_children = False
        return self._tree.has_orphans() or has_children
