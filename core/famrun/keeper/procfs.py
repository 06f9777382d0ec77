"""What Linux's /proc says of processes."""

import os

# Where these are in /proc/PID/stat, counting from the field after the program's name.
_STATE, _PARENT, _GROUP, _SESSION, _USER_TIME, _SYSTEM_TIME = 0, 1, 2, 3, 11, 12
_THREADS, _STARTED, _BLOCKED, _IGNORED, _ARGUMENTS_START, _ARGUMENTS_END = 17, 19, 29, 30, 45, 46


def read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 2**16), b""))
    finally:
        os.close(descriptor)


class Entry:
    """One process. Its id and its start time together are never reused."""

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
        # A process whose first thread has ended is shown as a zombie, though others may run on.
        self.is_dead = self.state in b"ZX" and int(fields[_THREADS]) <= 1

    @property
    def identity(self) -> tuple[int, int]:
        """It also puts processes in the order in which they started."""
        return (self.started, self.pid)

    @property
    def group(self) -> int:
        return int(self._fields[_GROUP])

    @property
    def session(self) -> int:
        return int(self._fields[_SESSION])

    @property
    def processor_seconds(self) -> float:
        ticks = int(self._fields[_USER_TIME]) + int(self._fields[_SYSTEM_TIME])
        return ticks / os.sysconf("SC_CLK_TCK")

    @property
    def argument_addresses(self) -> range:
        return range(int(self._fields[_ARGUMENTS_START]), int(self._fields[_ARGUMENTS_END]))

    def ignores(self, number: int) -> bool:
        return bool(int(self._fields[_IGNORED]) >> (number - 1) & 1)

    def first_of_many_threads_takes(self, number: int) -> bool:
        is_blocked = int(self._fields[_BLOCKED]) >> (number - 1) & 1
        return int(self._fields[_THREADS]) > 1 and self.state == b"T" and not is_blocked

    def command_line(self) -> str:
        try:
            words = read(f"/proc/{self.pid}/cmdline").rstrip(b"\0").replace(b"\0", b" ")
        except OSError:
            words = b""
        return os.fsdecode(words or self.name)


class HiddenEntry(Entry):
    """A child that /proc does not show, as it does not `ssh-agent` when mounted with `hidepid`."""

    def __init__(self, pid: int, parent: int) -> None:
        self._fields = [b"0"] * (_ARGUMENTS_END + 1)
        self.name, self.state, self.is_dead = b"a hidden process", b"?", False
        self.pid, self.parent, self.started = pid, parent, 0


def entry_of(pid: int) -> Entry | None:
    """None if the process has gone, or is hidden."""
    try:
        return Entry(pid)
    except (OSError, IndexError):
        return None


def every_pid() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]


def children_of(pid: int, thread: int | None = None) -> list[int]:
    """The children of one thread, by default the first, hidden ones too. Some kernels give none."""
    try:
        return list(map(int, read(f"/proc/{pid}/task/{thread or pid}/children").split()))
    except OSError:
        return []
