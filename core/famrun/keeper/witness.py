"""A process that stays in the owner's group, to tell whether that whole group was signalled.

At a terminal the work shares that group. Ctrl-C or `kill %1` has then reached it already, and many
programs take a second signal as "skip the clean-up". Linux does not tell a process whether a signal
was for it or for its group, but nobody signals the witness alone.
"""

import _signal as signal  # type: ignore[import-not-found]
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)

# An earlier signal is one that the work has dealt with, as a shell does with Ctrl-C.
_RECENT_SECONDS = 1.0


class Witness:
    """Make it while every signal is blocked, and while this process is in the owner's group."""

    def __init__(self, join: "Callable[[], None]") -> None:
        self._signal: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            try:
                join()
                os.closerange(0, os.sysconf("SC_OPEN_MAX"))
                os._exit(_watch())
            finally:
                os._exit(0)

    def has_ended(self, status: int) -> None:
        self._signal = abs(os.waitstatus_to_exitcode(status))

    def dismiss(self) -> int:
        """End the witness, and give the signal that its group has just had, or 0."""
        if self._signal is None:
            os.kill(self.pid, signal.SIGRTMIN)
            while self._signal is None:
                os.kill(self.pid, signal.SIGCONT)
                _, status = os.waitpid(self.pid, os.WUNTRACED)
                if not os.WIFSTOPPED(status):
                    self.has_ended(status)
        return self._signal


def _watch() -> int:
    latest, when = 0, 0.0
    # Ordinary signals are delivered before real-time ones, so none is missed.
    while (number := signal.sigwait([*ENDING_SIGNALS, signal.SIGRTMIN])) != signal.SIGRTMIN:
        latest, when = number, time.monotonic()
    return latest if time.monotonic() - when < _RECENT_SECONDS else 0
