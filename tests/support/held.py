"""Work that waits at a gate, as a script. Its arguments are the gate's address and its habits."""

import os
import signal
import socket
import sys
import time

address, *habits = sys.argv[1:]
gate = socket.socket(socket.AF_UNIX)
gate.connect(f"\0{address}")
if "deaf" in habits:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "tidy" in habits:
    signal.signal(signal.SIGTERM, lambda *_: gate.sendall(b"t"))
if "hidden" in habits:
    import ctypes

    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE, as ssh-agent does.
if "daemon" in habits:
    reading, writing = os.pipe()
    if os.fork():
        os.read(reading, 1)
        os._exit(0)
    os.setsid()
gate.sendall(b"w")
if "daemon" in habits:
    os.write(writing, b"!")
if "stopped" in habits:
    os.kill(os.getpid(), signal.SIGSTOP)
if "chain" in habits:
    gate.setblocking(False)
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        if os.fork():
            os._exit(0)
        os.setsid()
        try:
            gate.recv(1, socket.MSG_PEEK)
            break
        except BlockingIOError:
            pass
if gate.recv(1):
    gate.sendall(b"e")
