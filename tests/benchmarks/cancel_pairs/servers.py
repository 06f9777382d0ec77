"""The servers that the cases talk to. Each is a context manager that yields a port on 127.0.0.1.

They run outside the process under test, so that no tool sees their tasks, threads or sockets.
"""

import contextlib
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from case import LATENCY

HOST = "127.0.0.1"


def postgres_url(port):
    return f"postgresql://cases@{HOST}:{port}/postgres?sslmode=disable&gssencmode=disable"


def http():
    """Answer each GET with its path, after a delay."""

    def serve(client):
        with client.makefile("rb") as lines:
            for request in lines:
                while lines.readline().strip():
                    pass
                path = request.split()[1]
                time.sleep(LATENCY)
                client.sendall(
                    b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(path), path)
                )

    return _listen(serve)


@contextlib.contextmanager
def redis():
    """Redis, behind a proxy that delays each reply."""
    port = _free_port()

    def serve(client):
        with socket.create_connection((HOST, port)) as server:
            while command := client.recv(4096):
                server.sendall(command)
                time.sleep(LATENCY)
                client.sendall(server.recv(4096))

    command = ["redis-server", "--bind", HOST, "--port", str(port), "--save", ""]
    ready = ["redis-cli", "-h", HOST, "-p", str(port), "ping"]
    with (
        tempfile.TemporaryDirectory() as folder,
        _daemon(command, ready, cwd=folder),
        _listen(serve) as proxy,
    ):
        yield proxy


@contextlib.contextmanager
def postgres():
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    port = _free_port()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        create = [programs / "initdb", "--no-sync", "-A", "trust", "-U", "cases", "-E", "UTF8", "."]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, cwd=folder, user=user)
        command = [programs / "postgres", "-D", ".", "-h", HOST, "-p", str(port), "-k", ""]
        ready = [programs / "pg_isready", "-d", postgres_url(port)]
        with _daemon(command, ready, cwd=folder, user=user):
            yield port


SERVERS = {"http": http, "redis": redis, "postgres": postgres}


@contextlib.contextmanager
def _listen(serve):
    def handle(client, *_):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        with contextlib.suppress(ConnectionError):
            serve(client)

    with socketserver.ThreadingTCPServer((HOST, 0), handle) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def _daemon(command, ready, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            deadline = time.monotonic() + 30
            while subprocess.run(ready, **quiet).returncode:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start.")
                time.sleep(0.05)
            yield
        finally:
            process.send_signal(signal.SIGINT)


def _free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]
