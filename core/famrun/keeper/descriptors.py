"""The pipes and sockets that a process holds, as /proc shows them."""

import os
import stat

from . import procfs

Pipe = tuple[int, int]

# A shell keeps its input on one of these while a loop or a command reads something else.
_SHELLS, _SAVED_BY_A_SHELL = ("bash", "dash", "zsh", "ksh"), range(10, 20)
_STATE, _INODE, _LISTENING = 3, 9, b"0A"
_MOST_WORDS = 50


class Descriptors:
    def __init__(self, pid: int) -> None:
        self.inputs: set[Pipe] = set()
        """Its standard input, and named pipes that it reads. A daemon may hold others by chance."""
        self.named_inputs: set[Pipe] = set()
        self.outputs: set[Pipe] = set()
        self.sockets: set[int] = set()
        self.has_no_input = True
        """It has closed its input, as one does that has read it all. Or that cannot be seen."""
        try:
            numbers = list(map(int, os.listdir(f"/proc/{pid}/fd")))
            is_shell = os.readlink(f"/proc/{pid}/exe").rpartition("/")[2] in _SHELLS
        except OSError:
            return
        for number in numbers:
            is_input = number == 0 or (is_shell and number in _SAVED_BY_A_SHELL)
            try:
                self._add(f"/proc/{pid}/fd/{number}", number, is_input)
            except OSError:  # It has just been closed.
                continue

    def _add(self, path: str, number: int, is_input: bool) -> None:
        mode = os.lstat(path).st_mode  # A descriptor's link has the mode in which it was opened.
        target = os.stat(path)
        # A file that is opened for writing after the input was closed takes its number.
        if number == 0 and (mode & stat.S_IRUSR or not stat.S_ISREG(target.st_mode)):
            self.has_no_input = False
        if stat.S_ISSOCK(target.st_mode):
            self.sockets.add(target.st_ino)
        if not stat.S_ISFIFO(target.st_mode):
            return
        pipe = (target.st_dev, target.st_ino)
        if mode & stat.S_IWUSR:
            self.outputs.add(pipe)
        elif not os.readlink(path).startswith("pipe:"):
            self.inputs.add(pipe)
            self.named_inputs.add(pipe)
        elif is_input:
            self.inputs.add(pipe)


def pipes_named_by(entry: procfs.Entry) -> set[Pipe]:
    """The named pipes among a process's arguments, unless it is still waiting to open one.

    `sort pipe` closes its input as soon as it has read it, and only then begins its work.
    """
    try:
        _, *words = procfs.read(f"/proc/{entry.pid}/cmdline").split(b"\0")
        waits_in = procfs.read(f"/proc/{entry.pid}/wchan")
    except OSError:
        return set()
    is_unknown = waits_in == b"0" and entry.state == b"S"
    if is_unknown or any(word in waits_in for word in (b"partner", b"fifo")):
        return set()
    found = set()
    for word in filter(None, words[:_MOST_WORDS]):
        try:
            target = os.stat(os.path.join(b"/proc/%d/cwd" % entry.pid, word))
        except OSError:
            continue
        if stat.S_ISFIFO(target.st_mode) and not word.startswith((b"/dev/", b"/proc/")):
            found.add((target.st_dev, target.st_ino))
    return found


def listening_sockets() -> set[int]:
    """The inodes of the TCP sockets that listen for connections."""
    found = set()
    for table in ("tcp", "tcp6"):
        try:
            _, *rows = procfs.read(f"/proc/net/{table}").splitlines()
        except OSError:
            continue
        found |= {int(row[_INODE]) for row in map(bytes.split, rows) if row[_STATE] == _LISTENING}
    return found


def pipes_among(descriptors: set[int]) -> set[Pipe]:
    """The identities of this process's own descriptors."""
    found = set()
    for descriptor in descriptors:
        try:
            target = os.fstat(descriptor)
        except OSError:
            continue
        found.add((target.st_dev, target.st_ino))
    return found
