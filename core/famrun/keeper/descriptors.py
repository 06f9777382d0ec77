"""The pipes and sockets that a process holds, as /proc shows them."""

import os
import stat

from . import procfs
from .sockets import unread_after_hang_up

# The device and inode numbers that identify a pipe, or any other open file.
Pipe = tuple[int, int]

# While a loop or a command has its input redirected, a shell saves its original standard input on a
# descriptor in this range.
_SHELLS, _SAVED_BY_A_SHELL = ("bash", "dash", "zsh", "ksh"), range(10, 20)


class Descriptors:
    """A snapshot of the open descriptors of one process."""

    def __init__(self, pid: int) -> None:
        self.inputs: set[Pipe] = set()
        """The pipe on its standard input, and the named pipes that it reads."""
        self.named_inputs: set[Pipe] = set()
        self.other_inputs: set[Pipe] = set()
        """The anonymous pipes that it was given to read on other descriptors."""
        self.doubtful_inputs: set[Pipe] = set()
        """The socket on its standard input, if that may never have carried any data."""
        self.outputs: set[Pipe] = set()
        self.sockets: dict[int, int] = {}
        """The inode of each socket, by descriptor number."""
        self.input_file: Pipe | None = None
        """The ordinary file that is its standard input."""
        self.input_changed_at = 0.0
        """That file's ctime. Its mtime would not do, since `tar` and `cp -p` set an older one."""
        self.has_no_input = True
        """True if it has closed stdin, as after reading it all, or if /proc denies access."""
        try:
            numbers = list(map(int, os.listdir(f"/proc/{pid}/fd")))
            is_shell = os.readlink(f"/proc/{pid}/exe").rpartition("/")[2] in _SHELLS
        except OSError:
            return
        for number in numbers:
            is_input = number == 0 or (is_shell and number in _SAVED_BY_A_SHELL)
            try:
                self._add(pid, number, is_input)
            except OSError:  # It has just been closed.
                continue
        if 0 in self.sockets:
            self._add_socket_input()

    def _add_socket_input(self) -> None:
        """Count standard input as a pipe, if it is a Unix socket whose peer has closed.

        Node's `spawn` uses sockets as pipes. By default it gives every child, even a daemon, a
        socket for each standard stream. So the input is doubtful if it is empty and standard output
        is a socket too.
        """
        unread = unread_after_hang_up(self.sockets[0])
        if unread == 0 and 1 in self.sockets:
            self.doubtful_inputs.add(self._input)
        elif unread is not None:
            self.inputs.add(self._input)

    def _add(self, pid: int, number: int, is_input: bool) -> None:
        path = f"/proc/{pid}/fd/{number}"
        mode = os.lstat(path).st_mode  # The link's permissions show the descriptor's open mode.
        target = os.stat(path)
        pipe = (target.st_dev, target.st_ino)
        is_file = stat.S_ISREG(target.st_mode)
        # A write-only file on descriptor 0 is not input. It got that number because stdin had been
        # closed.
        if number == 0 and (mode & stat.S_IRUSR or not is_file):
            self.has_no_input = False
            self._input = pipe
            self.input_file = pipe if is_file else None
            self.input_changed_at = target.st_ctime
        if stat.S_ISSOCK(target.st_mode):
            self.sockets[number] = target.st_ino
        if not stat.S_ISFIFO(target.st_mode):
            return
        if mode & stat.S_IWUSR:
            self.outputs.add(pipe)
        elif not os.readlink(path).startswith("pipe:"):
            self.inputs.add(pipe)
            self.named_inputs.add(pipe)
        elif is_input:
            self.inputs.add(pipe)
        elif not _closes_on_exec(pid, number):
            self.other_inputs.add(pipe)


def _closes_on_exec(pid: int, number: int) -> bool:
    """Whether a descriptor has the flag that most programs set on the pipes that they create."""
    flags = procfs.read(f"/proc/{pid}/fdinfo/{number}").partition(b"flags:")[2].split()[0]
    return bool(int(flags, 8) & os.O_CLOEXEC)


def pipes_among(descriptors: set[int]) -> set[Pipe]:
    """The device and inode numbers of these descriptors of this process. Skips closed ones."""
    found = set()
    for descriptor in descriptors:
        try:
            target = os.fstat(descriptor)
        except OSError:
            continue
        found.add((target.st_dev, target.st_ino))
    return found
