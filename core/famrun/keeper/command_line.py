"""The `famrun stoppable` command, whose process is the keeper's owner.

It creates the keeper with `fork`, because starting a second interpreter would double its start-up
time. The owner is a child subreaper too. So if the keeper is killed, the work is reparented to the
owner, which then ends the work itself.
"""

import _signal as signal  # type: ignore[import-not-found]
import marshal
import os

from . import keeping, procfs, starting
from .ending import KILL_AGAIN_SECONDS, kill_after_grace
from .job_control import SUSPENDING_SIGNALS, Job, act_on
from .linux import LinuxTree
from .notices import printable, say, what_was_ended, write
from .witness import ENDING_SIGNALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These exit statuses follow the conventions of the shell and of `timeout`.
_TIMED_OUT, _CANNOT_STOP, _CANNOT_RUN, _NOT_FOUND = 124, 125, 126, 127
_KILLED_BY = 128  # The signal's number is added to this.

_STOP_SIGNALS = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_FROM_THE_KERNEL = 0x80  # The `si_code` of a signal that a terminal sent.


def run(words: list[str], *, timeout: float | None, grace: float, keep_background: bool) -> int:
    """Run a command under a keeper, and return the status with which famrun should exit."""
    try:
        tree = LinuxTree()
    except OSError:
        say(f"Error: {keeping.UNSUPPORTED}")
        return _CANNOT_STOP
    request = {
        "words": list(map(os.fsencode, words)),
        "program": os.fsencode(words[0]),
        "env": _environment(),
        "descriptors": _inherited_descriptors(),
        "group": starting.terminal_group(),
        "timeout": float("inf") if timeout is None else timeout,
        "grace": grace,
        "keep_background": keep_background,
        # With --keep-background, a consumer of the output is left running with the streams that it
        # inherited, so the keeper need not wait for it.
        "drains": not keep_background,
        "notices": 2,
        "runs_plain_scripts": True,
        "linger": False,
        "always_gets_sigterm": False,
        "best_effort": False,
    }
    owner = _Owner(tree, request)
    return owner.status_for(owner.wait(), words[0])


class _Owner:
    """The `famrun stoppable` process: it forks the keeper, relays signals and reads the report."""

    def __init__(self, tree: LinuxTree, request: "dict[str, Any]") -> None:
        self._tree, self._request = tree, request
        self._stopped_by: int | None = None
        self._from_terminal: set[int] = set()
        mask = keeping.block_signals()
        starting.fill_closed_streams()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._had_children = False
        self._exclude_own_children()
        requests, self._requests = os.pipe()
        self._reports, reports = os.pipe()
        owner = os.getpid()
        self._keeper = os.fork()
        if self._keeper == 0:
            os.close(self._requests)
            _be_the_keeper(request, requests, reports, owner, mask)
        # Close the owner's copies of the command's descriptors. Otherwise the reader of a pipe
        # would not see end-of-file when the command closes that pipe.
        for descriptor in (requests, reports, 0, 1, *request["descriptors"]):
            os.close(descriptor)
        os.set_blocking(self._reports, False)
        self._job = Job(tree) if request["group"] is not None else None

    def _exclude_own_children(self) -> None:
        """Make sure that children which famrun had before the keeper are not taken for the work.

        For example, in `famrun stoppable -- command > >(tee log)`, the shell makes `tee` a child of
        famrun.
        """
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return
        self._had_children = True
        own = {entry.identity for entry in self._tree.look()}
        session = os.getsid(0) if self._request["group"] is None else None
        self._tree.is_foreign = lambda entry: entry.identity in own or entry.session == session

    def wait(self) -> "dict[str, Any]":
        """Handle signals until the keeper has exited, and return its report."""
        wanted = [*_STOP_SIGNALS, *(SUSPENDING_SIGNALS if self._job else ())]
        wanted = [number for number in wanted if signal.getsignal(number) != signal.SIG_IGN]
        report = None
        while True:
            received = signal.sigwaitinfo([*wanted, signal.SIGCHLD])
            if received.si_signo != signal.SIGCHLD:
                self._on_signal(received.si_signo, received.si_code == _FROM_THE_KERNEL)
                continue
            has_ended, status = os.waitpid(self._keeper, os.WNOHANG)
            report = self._read_messages() or report
            if has_ended:
                break
        report = report or self._end_the_work(os.waitstatus_to_exitcode(status))
        if self._job and ("trouble" in report or report.get("stopped")):
            self._job.take_back_the_terminal()
        return report

    def _on_signal(self, number: int, is_from_terminal: bool) -> None:
        is_a_key = is_from_terminal and number in (signal.SIGINT, signal.SIGQUIT)
        if self._job and (is_a_key or number in SUSPENDING_SIGNALS):
            self._job.pass_on(number, is_from_terminal=is_from_terminal)
            if is_a_key and self._stopped_by is None:
                self._from_terminal.add(number)
                write(self._requests, keeping.CTRL_C)
        elif self._stopped_by is None:
            self._stopped_by = number
            write(self._requests, keeping.STOP)

    def _read_messages(self) -> "dict[str, Any] | None":
        """Act on the keeper's messages, and return its report if that has arrived."""
        with open(self._reports, "rb", closefd=False) as pipe:
            data = pipe.read() or b""
        while data:
            size = int.from_bytes(data[:4])
            message, data = marshal.loads(data[4 : 4 + size]), data[4 + size :]
            if isinstance(message, dict):
                return message
            pid, number = message
            if self._job and number:
                self._job.follow_suspension(number)
            elif self._job:
                self._job.note_start(pid)
        return None

    def _end_the_work(self, keepers_status: int) -> "dict[str, Any]":
        """Stop the work in place of a keeper that died without a report, and return a report."""
        tree = self._tree

        def is_any_left() -> bool:
            # A scan of /proc can miss a process that keeps forking, so ask the kernel. While any
            # of the work lives, this process has a child that belongs to it.
            try:
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            except ChildProcessError:
                return False
            if not self._had_children:
                return True
            children = map(procfs.entry_of, procfs.children_of(tree.root.pid))
            return any(not (it and tree.is_foreign(it)) for it in children) or bool(tree.look())

        def sleep(seconds: float) -> None:
            signal.sigtimedwait([signal.SIGCHLD], max(0, min(seconds, KILL_AGAIN_SECONDS)))

        tree.freeze(is_any_left)
        tree.ask_to_end(tree.frozen, lambda entry: False)
        trouble = kill_after_grace(tree, self._request["grace"], is_any_left, sleep)
        how = f"was killed by signal {-keepers_status}" if keepers_status < 0 else "failed"
        return {"trouble": trouble or f"The work's keeper {how}, so all the work was stopped."}

    def status_for(self, report: "dict[str, Any]", program: str) -> int:
        if "trouble" in report:
            say(f"Error: {report['trouble']}")
            return _CANNOT_STOP
        if "errno" in report:
            error = OSError(report["errno"], os.strerror(report["errno"]))
            say(f"Error: Cannot run {printable(program)}: {error.strerror}.")
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
        if report.get("timed_out"):
            return _TIMED_OUT
        if report["stopped"]:
            cause: int = self._stopped_by or min(self._from_terminal, default=signal.SIGTERM)
            return _KILLED_BY + cause
        status: int = report["returncode"]
        if report.get("leftovers"):
            say(what_was_ended(report["leftovers"], report["leftover_commands"]))
        if status == -signal.SIGINT and signal.SIGINT in self._from_terminal:
            # Die of SIGINT, because a shell abandons its loop or script only if famrun does.
            act_on(signal.SIGINT)
        return _KILLED_BY - status if status < 0 else status


class _Messenger:
    """Runs in the keeper's process, and sends the keeper's messages to the owner."""

    def __init__(self, reports: int, owner: int) -> None:
        self._reports, self._owner = reports, owner

    def tell(self, message: "dict[str, Any] | tuple[int, int]") -> None:
        data = marshal.dumps(message)
        write(self._reports, len(data).to_bytes(4) + data)

    def wake_the_owner(self, number: int) -> None:
        if os.getppid() == self._owner:
            os.kill(self._owner, number)

    def on_change(self, command: int, number: int) -> None:
        if number == signal.SIGCONT:
            self.wake_the_owner(signal.SIGCONT)
        else:
            self.tell((command, number))
            self.wake_the_owner(signal.SIGCHLD)


def _be_the_keeper(
    request: "dict[str, Any]", requests: int, reports: int, owner: int, mask: set[int]
) -> None:
    try:
        messenger = _Messenger(reports, owner)
        messenger.tell(keeping.keep(request, requests, owner, mask, messenger))
        if request["group"] is not None:
            # The owner may be suspended when the timeout expires, so resume it.
            messenger.wake_the_owner(signal.SIGCONT)
        os._exit(0)
    finally:
        os._exit(1)


def _environment() -> dict[bytes, bytes]:
    """The environment that famrun was started with, before Python added a locale variable."""
    pairs = [entry.partition(b"=") for entry in procfs.read("/proc/self/environ").split(b"\0")]
    return {name: value for name, _, value in pairs if name}


def _inherited_descriptors() -> list[int]:
    """The descriptors above 2 that famrun inherited, for example from `<(...)` or from make."""
    found = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            if descriptor > 2 and os.get_inheritable(descriptor):
                found.append(descriptor)
        except OSError:  # This was the descriptor that `listdir` used, and is now closed.
            continue
    return found
