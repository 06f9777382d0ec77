"""A command under a keeper: starting it, asking it to stop, and learning how it ended."""

import contextlib
import marshal
import math
import os
import selectors
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

from famrun.common.errors import BadValue
from famrun.keeper import GRACE
from famrun.stoppable import arguments
from famrun.stoppable.arguments import Args, Word
from famrun.stoppable.endings import CannotStop, Ending

# The longest that any one wait may block. Python runs a signal handler only when the main thread
# wakes.
WAKE_SECONDS = 0.1

# The options of `subprocess.Popen` that the command inherits through its keeper.
_INHERITED = ("stdin", "stdout", "stderr", "cwd", "umask", "bufsize")
_START_KEEPER = "import sys; sys.path.append(sys.argv[1]); from keeper.service import main; main()"
_FOLDER = str(Path(__file__).parents[1])


class Process:
    """A command and every process that it starts. Leaving the `with` block stops them, and waits.

    - `linger`: the command's background processes keep running until the block is left.
    - `keep_background`: they keep running even after that, if the command finished by itself.
    - `start_new_session`: the command has no controlling terminal.
    - `best_effort`: also run on a system where a process could escape, such as macOS.
    """

    stdin: IO[bytes] | None = None
    stdout: IO[bytes] | None = None
    stderr: IO[bytes] | None = None

    always_gets_sigterm = False
    """Whether the command gets SIGTERM on a stop, even if it has just had Ctrl-C."""

    def __init__(
        self,
        args: Args,
        *,
        timeout: float | None = None,
        grace: float = GRACE,
        shell: bool = False,
        executable: Word | None = None,
        env: Mapping[Any, Any] | None = None,
        pass_fds: Sequence[int] = (),
        linger: bool = False,
        keep_background: bool = False,
        start_new_session: bool = False,
        best_effort: bool = False,
        **options: Any,
    ) -> None:
        if os.name != "posix":
            raise CannotStop("famrun can own processes only on POSIX systems. On Windows, use WSL.")
        if unknown := [name for name in options if name not in _INHERITED]:
            raise BadValue(f"stoppable has no option {unknown[0]!r}.")
        words = arguments.words(args)
        if shell:
            words = [*arguments.words(executable or "/bin/sh"), b"-c", *words]
        [program] = arguments.words(executable or words[0])
        environment = arguments.environment(os.environb if env is None else env)
        has_pipes = subprocess.PIPE in (options.get("stdout"), options.get("stderr"))
        self.keep_background = bool(keep_background)
        self._start_new_session = start_new_session
        self._program, self._options = os.fsdecode(program), options
        self._request: dict[str, Any] = {
            "words": words,
            "program": program,
            "env": environment,
            "descriptors": list(pass_fds),
            "timeout": arguments.timeout(timeout),
            "grace": arguments.grace(grace),
            "linger": bool(linger),
            "keep_background": self.keep_background,
            # Whether to wait for processes that are still consuming the command's output. With
            # `keep_background` they can finish later, unless they write to a pipe that the caller
            # will stop reading.
            "drains": not linger and (has_pipes or not keep_background),
            "runs_plain_scripts": False,
            "always_gets_sigterm": self.always_gets_sigterm,
            "best_effort": bool(best_effort),
            "import_from": list(map(str, sys.path)),
        }
        self._keeper: subprocess.Popen[bytes] | None = None
        self._channel: socket.socket | None = None
        self._report: dict[str, Any] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> None:
        """Start the keeper, and then send it the request. Until then it starts no command."""
        # Imported late, because it is POSIX-only.
        from famrun.keeper.starting import terminal_group

        group = self._request["group"] = None if self._start_new_session else terminal_group()
        self._channel, theirs = socket_pair()
        with theirs, _own_stderr() as stderr:
            self._request["notices"] = stderr
            own = [theirs.fileno()] if stderr is None else [theirs.fileno(), stderr]
            keeper_args = [_FOLDER, str(theirs.fileno()), str(os.getpid())]
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _START_KEEPER, *keeper_args],
                pass_fds=[*own, *self._request["descriptors"]],
                start_new_session=group is None,
                # Start the keeper in a new process group, so that Ctrl-C cannot kill it during
                # start-up. The exception is group 0, whose leader is outside this PID namespace:
                # the keeper could not join that group again.
                process_group=0 if group else None,
                **self._options,
            )
        self.stdin, self.stdout = self._keeper.stdin, self._keeper.stdout
        self.stderr = self._keeper.stderr
        request = marshal.dumps(self._request)
        with contextlib.suppress(ConnectionError):  # `wait` will say that the keeper died.
            self._channel.sendall(len(request).to_bytes(8) + request)

    def fileno(self) -> int:
        """A descriptor that becomes readable once all the work has ended."""
        assert self._channel
        return self._channel.fileno()

    def stop(self) -> None:
        """Ask for SIGTERM, then the grace, then SIGKILL. This does not wait."""
        if self._channel:
            with contextlib.suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)

    def wait(self, seconds: float = math.inf) -> Ending | None:
        """Return how the work ended, or None if some of it is still running after `seconds`.

        Raise OSError if the command could not start, and CannotStop if processes may be left.
        """
        if self._keeper is None:
            return Ending(stopped=True)
        while self._report is None:
            if _is_readable(self, min(seconds, WAKE_SECONDS)):
                self._read_report()
            elif seconds <= WAKE_SECONDS:
                return None
            seconds -= WAKE_SECONDS
        match self._report:
            case {"errno": number}:
                raise OSError(number, os.strerror(number), self._program)
            case {"trouble": trouble}:
                raise CannotStop(trouble)
        return Ending(**self._report)

    def join(self) -> None:
        """Wait until all the work has ended. Safe in any thread, even during `close`."""
        if self._keeper:
            self._keeper.wait()

    def close(self) -> None:
        """Stop the work and wait for it to end. Ctrl-C during the wait is raised afterwards."""
        interruption = None
        while self._keeper and self._keeper.returncode is None:
            try:
                self.stop()
                self._keeper.wait()
            except BaseException as error:
                interruption = error
        is_unread = self._keeper is not None and self._report is None
        with contextlib.ExitStack() as closing:
            for opened in filter(None, [self._channel, self.stdin, self.stdout, self.stderr]):
                closing.enter_context(contextlib.suppress(BrokenPipeError))
                closing.callback(opened.close)
            if is_unread:
                self._read_report()
                # OSError means that the command never started, so no process is left to report.
                with contextlib.suppress(OSError):
                    self.wait()
        if interruption:
            raise interruption

    def _read_report(self) -> None:
        """Read the keeper's report with MSG_PEEK, so that an interruption cannot lose it."""
        assert self._keeper
        assert self._channel
        status = self._keeper.wait()
        # If the keeper exited without reading the request, the first `recv` fails with ECONNRESET.
        for _ in range(2):
            with contextlib.suppress(OSError, EOFError):
                data = self._channel.recv(2**16, socket.MSG_PEEK | socket.MSG_DONTWAIT)
                self._report = marshal.loads(data)
                return
        how = f"was killed by signal {-status}" if status < 0 else f"failed with status {status}"
        self._report = {"trouble": f"The work's keeper {how}, so some work may still be running."}


@contextlib.contextmanager
def _own_stderr() -> Iterator[int | None]:
    """A copy of this process's standard error, or None if that is closed.

    The keeper writes its notices there, because the command's standard error may be captured.
    """
    copy = None
    try:
        if sys.__stderr__:
            with contextlib.suppress(OSError, ValueError):
                copy = above_the_streams(os.dup(sys.__stderr__.fileno()))
        yield copy
    finally:
        if copy is not None:
            os.close(copy)


def _is_readable(source: Process, seconds: float) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(source, selectors.EVENT_READ)
        return bool(selector.select(seconds))


def socket_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = (
        socket.socket(fileno=above_the_streams(end.detach())) for end in socket.socketpair()
    )
    ours.setblocking(True)
    theirs.setblocking(True)
    return ours, theirs


def above_the_streams(descriptor: int) -> int:
    """Move a descriptor above 2.

    In a daemon that has closed its standard streams, a new descriptor takes one of their numbers.
    """
    import fcntl  # Imported late, because Windows does not have it.

    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(descriptor)
