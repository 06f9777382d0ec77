import asyncio
import socketserver
import sys
import threading
from contextlib import suppress

import aiosmtplib
import pytest

pytestmark = pytest.mark.anyio
WAYS = ["cancel", "scope", "twice"]


class Mailbox(socketserver.StreamRequestHandler):
    """Accepts every command, and answers a message with its first line."""

    def handle(self):
        with suppress(ConnectionError):
            self.wfile.write(b"220 ready\r\n")
            for command in self.rfile:
                reply = b"221 bye\r\n" if command.startswith(b"QUIT") else b"250 ok\r\n"
                if command.startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    reply = b"250 " + self.rfile.readline()
                    self.rfile.readline()
                self.wfile.write(reply)


@pytest.fixture(scope="module")
def port():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Mailbox) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


async def send(smtp, text):
    if not smtp.is_connected:
        await smtp.connect()
    _, reply = await smtp.sendmail("from@example.com", ["to@example.com"], text)
    return reply


async def test_connect_and_send(cancel_anywhere, port):
    smtp = aiosmtplib.SMTP(hostname="127.0.0.1", port=port, local_hostname="test")
    # Before Python 3.12, asyncio.wait_for itself can swallow a cancel.
    allow = ["swallowed:aiosmtplib"] if sys.version_info < (3, 12) else []

    async with cancel_anywhere(by=WAYS, allow=allow), smtp:
        await send(smtp, "first")

    async with asyncio.timeout(2), smtp:
        assert await send(smtp, "next") == "next"


async def test_send_on_an_open_connection(cancel_anywhere, port):
    async with aiosmtplib.SMTP(hostname="127.0.0.1", port=port, local_hostname="test") as smtp:
        async with cancel_anywhere(by=WAYS):
            await send(smtp, "first")

        async with asyncio.timeout(2):
            assert await send(smtp, "next") == "next"
