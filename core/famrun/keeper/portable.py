"""What a command has started, as far as that can be known without a subreaper, as on macOS.

It is the rest of the keeper's session, and each descendant that has been seen. A process that
leaves both its session and its parent between two looks escapes.
"""

import contextlib
import os
import signal
from collections.abc import Callable, Collection

import psutil


class PortableTree:
    """The same interface as LinuxTree. psutil never signals a process whose id was reused."""

    look_every = 0.05
    was_blind = False

    def __init__(self) -> None:
        self._known: list[psutil.Process] = []
        self.frozen: dict[int, psutil.Process] = {}
        self.refused: list[int] = []

    def rename(self) -> None:
        """There is no portable way."""

    def join(self) -> None:
        """Called in the command's process."""

    def watch(self, owner: int) -> list[int]:
        """Nothing shows the owner's death but the keeper's new parent, seen at the next look."""
        return []

    def has_orphans(self) -> bool:
        """Look for new processes, and say whether any that is known is alive."""
        found = [*self._known, *psutil.Process().children(recursive=True), *_in_the_session()]
        self._known = [process for process in dict.fromkeys(found) if _is_alive(process)]
        return bool(self._known)

    def freeze(self, reap: Callable[[], object]) -> None:
        self.refused = []
        for _ in range(2):  # The second look finds what was forked during the first.
            reap()
            self._send(self._known, signal.SIGSTOP)
        self.frozen = {each.pid: each for each in self._known if each.pid not in self.refused}

    def describe(self, pid: int) -> str:
        try:
            return " ".join(self.frozen[pid].cmdline())
        except psutil.Error:
            return f"process {pid}"

    def ask_to_end(self, pids: Collection[int], had_signal: object) -> None:
        self.send(signal.SIGTERM, pids)
        self.send(signal.SIGCONT, pids)

    def send(self, number: int, pids: Collection[int]) -> None:
        self._send([each for each in reversed(self.frozen.values()) if each.pid in pids], number)

    def _send(self, processes: list[psutil.Process], number: int) -> None:
        for process in processes:
            try:
                process.send_signal(number)
            except psutil.AccessDenied:
                self.refused.append(process.pid)
            except psutil.NoSuchProcess:
                pass


def _in_the_session() -> list[psutil.Process]:
    keeper, members = os.getpid(), []
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if pid not in (0, keeper) and os.getsid(pid) == keeper:
                members.append(psutil.Process(pid))
    return members


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
