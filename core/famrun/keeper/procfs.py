"""Reading facts about processes from Linux's /proc."""

import os
import time

# Indexes of fields in /proc/PID/stat, counted from the field after the program's name.
_STATE, _PARENT, _GROUP, _SESSION, _USER_TIME, _SYSTEM_TIME = 0, 1, 2, 3, 11, 12
_REAPED_USER_TIME, _REAPED_SYSTEM_TIME = 13, 14
_THREADS, _STARTED, _BLOCKED, _IGNORED, _ARGUMENTS_START, _ARGUMENTS_END = 17, 19, 29, 30, 45, 46


def read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 2**16), b""))
    finally:
        os.close(descriptor)


class Entry:
    """A snapshot of one process, from /proc/PID/stat."""

    def __init__(self, pid: int) -> None:
        descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        try:
            before, _, after_the_name = os.read(descriptor, 2048).rpartition(b")")
        finally:
            os.close(descriptor)
        self._fields = fields = after_the_name.split()
        self.name = before.partition(b"(")[2]
        self.pid, self.parent, self.started = pid, int(fields[_PARENT]), int(fields[_STARTED])
        self.state = fields[_STATE]
        # A process whose main thread has exited is shown as a zombie, even while its other threads
        # run.
        self.is_dead = self.state in b"ZX" and int(fields[_THREADS]) <= 1

    @property
    def identity(self) -> tuple[int, int]:
        """The start time and the pid. The pair is never reused, and sorts oldest first."""
        return (self.started, self.pid)

    @property
    def group(self) -> int:
        return int(self._fields[_GROUP])

    @property
    def session(self) -> int:
        return int(self._fields[_SESSION])

    @property
    def is_running(self) -> bool:
        """Whether it is on a CPU, or is waiting for one or for a disk."""
        return self.state in b"RD"

    @property
    def processor_seconds(self) -> float:
        return self._seconds(_USER_TIME) + self._seconds(_SYSTEM_TIME)

    @property
    def reaped_seconds(self) -> float:
        """The CPU time of the children that it has waited for."""
        return self._seconds(_REAPED_USER_TIME) + self._seconds(_REAPED_SYSTEM_TIME)

    def _seconds(self, field: int) -> float:
        return int(self._fields[field]) / os.sysconf("SC_CLK_TCK")

    @property
    def argument_addresses(self) -> range:
        return range(int(self._fields[_ARGUMENTS_START]), int(self._fields[_ARGUMENTS_END]))

    def began_before(self, file_time: float) -> bool:
        """Whether this process started before `file_time`, which is a time from `os.stat`.

        The kernel rounds both times down to a clock tick, so one tick of doubt counts as "before".
        """
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return booted + (self.started - 1) / os.sysconf("SC_CLK_TCK") <= file_time

    def ignores(self, number: int) -> bool:
        return bool(int(self._fields[_IGNORED]) >> (number - 1) & 1)

    def first_of_many_threads_takes(self, number: int) -> bool:
        """Whether this stopped process has several threads, and the main one can take the signal.

        It can take signal `number` unless it has blocked it.
        """
        is_blocked = int(self._fields[_BLOCKED]) >> (number - 1) & 1
        return int(self._fields[_THREADS]) > 1 and self.state == b"T" and not is_blocked

    def command_line(self) -> str:
        try:
            words = read(f"/proc/{self.pid}/cmdline").rstrip(b"\0").replace(b"\0", b" ")
        except OSError:
            words = b""
        return os.fsdecode(words or self.name)


class HiddenEntry(Entry):
    """A child that /proc does not show. For example, the `hidepid` option hides `ssh-agent`."""

    def __init__(self, pid: int, parent: int) -> None:
        self._fields = [b"0"] * (_ARGUMENTS_END + 1)
        self.name, self.state, self.is_dead = b"a hidden process", b"?", False
        self.pid, self.parent, self.started = pid, parent, 0


def entry_of(pid: int) -> Entry | None:
    """The entry for a pid, or None if the process has gone or is hidden."""
    try:
        return Entry(pid)
    except (OSError, IndexError):
        return None


def every_pid() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]


def children_of(pid: int, thread: int | None = None) -> list[int]:
    """The pids of one thread's children, including hidden ones. The default is the main thread.

    The list is empty on kernels that do not provide the `children` file.
    """
    try:
        return list(map(int, read(f"/proc/{pid}/task/{thread or pid}/children").split()))
    except OSError:
        return []
