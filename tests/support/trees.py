"""Trees of processes that are hard to stop, and a gate that shows whether any of one is alive."""

import os
import secrets
import select
import shlex
import socket
import sys
from pathlib import Path

import pytest

from support.episodes import require

FAMRUN = [sys.executable, "-m", "famrun", "stoppable"]
HELD = Path(__file__).with_name("held.py")

# Scripts for bash, in which {} is work that waits at the gate.
TREES = {
    "the command has a child": "{}; true",
    "the child ignores SIGTERM": "{} deaf; true",
    "the child is suspended": "{} stopped; true",
    "setsid": "setsid {} & wait",
    "timeout 60 CMD && ...": "timeout 60 {} && true",
    "set -m": "set -m; {} & wait",
    "a double fork with setsid": "setsid -f {}; exec sleep 60",
    "a chain of forks": "{} chain; exec sleep 60",
}
LEAVES_A_DAEMON = "{} daemon"


class Gate:
    """The work holds a connection for as long as it lives. Closing the gate lets it all end."""

    def __init__(self):
        self.address = f"famrun-test-{secrets.token_hex(8)}"
        self.listener = socket.create_server(f"\0{self.address}", family=socket.AF_UNIX)
        self.listener.settimeout(30)
        self.connections = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for opened in (self.listener, *self.connections):
            opened.close()

    def held(self, *habits):
        return [sys.executable, "-I", "-S", str(HELD), self.address, *habits]

    def command(self, tree):
        return ["bash", "-c", tree.replace("{}", shlex.join(self.held()))]

    def reached(self, count=1):
        """Wait until this many more processes are at the gate."""
        for _ in range(count):
            self.connections.append(self.listener.accept()[0])
            assert self.heard() == b"w"

    def heard(self):
        """The next letter from the latest process, or nothing if it has ended."""
        self.connections[-1].settimeout(30)
        return self.connections[-1].recv(1)

    def open(self):
        for connection in self.connections:
            connection.sendall(b"!")

    def is_deserted(self, seconds=0):
        """Whether every process that came to the gate has ended, or does within this time."""
        for connection in self.connections:
            poll = select.poll()
            poll.register(connection, select.POLLHUP)
            if not poll.poll(seconds * 1000):
                return False
        return True


def as_nobody(*capabilities):
    """The words that run a command as another user, who can read this checkout and no more."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    kept = ",".join(f"+{name}" for name in ["dac_read_search", *capabilities])
    user = ["--reuid=65534", "--regid=65534", "--clear-groups"]
    return [require("setpriv"), *user, f"--inh-caps={kept}", f"--ambient-caps={kept}"]
