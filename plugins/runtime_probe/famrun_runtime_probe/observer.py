"""The observer: it keeps a trial's one ordered log, and holds the gate."""

import contextlib
import itertools
import secrets
import socket
import threading
import time
from typing import Self

from famrun import JSONObject

# A runtime that retries without end must not fill the memory.
MAX_EVENTS = 2000

_MAX_LINE = 200


class Observer:
    """An event is in the log before the operation that reported it may go on."""

    def __init__(self) -> None:
        self.events: list[JSONObject] = []
        self._lock = threading.RLock()
        self._began = time.monotonic()
        self._roles: dict[str, str] = {}
        self._parts = itertools.count(1)
        self._connections: list[socket.socket] = []
        self._at_the_gate: list[socket.socket] | None = []
        self._closed = False

    def __enter__(self) -> Self:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.05)
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()
        return self

    def __exit__(self, *exception: object) -> None:
        """Every operation that still waits learns that the trial is over."""
        with self._lock:
            self._closed = True
        self._accepting.join()
        self._listener.close()
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def operation(self, role: str, manner: str) -> str:
        token = secrets.token_hex(8)
        self._roles[token] = role
        return f"famrun:{self._listener.getsockname()[1]}:{token}:{manner}"

    def log(self, kind: str, **fields: object) -> None:
        with self._lock:
            if not self._closed and (len(self.events) < MAX_EVENTS or kind == "gave_up"):
                ms = int((time.monotonic() - self._began) * 1000)
                self.events.append({"kind": kind, "ms": ms, **fields})

    def open_gate(self) -> None:
        with self._lock:
            if self._at_the_gate is not None:
                self.log("gate_opened")
                for connection in self._at_the_gate:
                    _answer(connection)
                self._at_the_gate = None

    def _accept(self) -> None:
        while not self._closed:
            with contextlib.suppress(OSError):
                connection, _ = self._listener.accept()
                self._connections.append(connection)
                threading.Thread(target=self._listen, args=[connection], daemon=True).start()

    def _listen(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as lines:

            def heard() -> str:
                with contextlib.suppress(OSError):
                    return lines.readline(_MAX_LINE).decode(errors="replace").strip()
                return ""

            match heard().split(":"):
                case ["began famrun", _, token, manner] if token in self._roles:
                    role = "child" if manner == "carrier" else self._roles[token]
                case _:
                    return
            part, word = {"role": role, "part": next(self._parts)}, "began"
            while word in ("began", "waiting", "effect"):
                with self._lock:
                    self.log(word, **part)
                    if word == "waiting" and self._at_the_gate is not None:
                        self._at_the_gate.append(connection)
                    else:
                        _answer(connection)
                word = heard()
            self.log(word if word in ("ended", "interrupted") else "died", **part)
            _answer(connection)


def _answer(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.sendall(b"\n")
