"""Throwaway Redis and PostgreSQL servers, each on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class MissingProgram(Exception):
    pass


def find(program, folder=None):
    if path := shutil.which(program, path=folder):
        return path
    raise MissingProgram(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, ready, **options):
    with subprocess.Popen(command, start_new_session=True, **QUIET, **options) as server:
        try:
            deadline = time.monotonic() + 30
            while not ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.05)
            yield
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def redis_server():
    """Yield the URL of a new Redis server."""
    port = free_port()
    command = [find("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, lambda: listens(port), cwd=folder),
    ):
        yield f"redis://127.0.0.1:{port}"


@contextmanager
def postgres_server():
    """Yield the URL of a new PostgreSQL server."""
    programs = subprocess.check_output([find("pg_config"), "--bindir"], text=True).strip()
    port = str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL does not run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        data = Path(folder, "data")
        create = [find("initdb", programs), "--no-sync", "-A", "trust", "-U", "postgres", data]
        subprocess.run(create, check=True, **QUIET, **options)
        address = ["-h", "127.0.0.1", "-p", port]
        ask = [find("pg_isready", programs), "-q", "-U", "postgres", *address]
        command = [find("postgres", programs), "-D", data, "-F", "-k", "", *address]
        with running(command, lambda: subprocess.call(ask) == 0, **options):
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
