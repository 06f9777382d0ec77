"""An interactive shell on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

CTRL_C, CTRL_Z = "\x03", "\x1a"
PROMPT = "outer> "


class Terminal:
    def __init__(self, folder, command=("bash", "--norc", "--noprofile", "--noediting", "-i")):
        self.master, slave = pty.openpty()
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=folder,
            env=os.environ | {"PS1": PROMPT, "TERM": "dumb", "HISTFILE": "", "LC_ALL": "C"},
        )
        os.close(slave)
        self._unread = ""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self.master)
        try:
            self.shell.wait(10)
        finally:
            self.shell.kill()

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern):
        """Wait for this, and give all that came before it."""
        deadline = time.monotonic() + 20
        while not (found := re.search(pattern, self._unread)):
            left = deadline - time.monotonic()
            assert left > 0, f"{pattern!r} is not in {self._unread!r}"
            if select.select([self.master], [], [], left)[0]:
                self._unread += os.read(self.master, 4096).decode().replace("\r", "")
        before, self._unread = self._unread[: found.start()], self._unread[found.end() :]
        return before

    def run(self, line):
        """Run a command at the outer prompt, and give its output."""
        self.type(f"{line}\n")
        return self.expect(PROMPT)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
