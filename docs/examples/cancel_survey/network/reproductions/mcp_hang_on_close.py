"""A task that is cancelled as it leaves stdio_client does not end while the server lives."""

import asyncio
import os
import signal
import sys
import tempfile
from pathlib import Path

from mcp import StdioServerParameters, stdio_client

# Like an MCP server, it runs until its input is closed.
SERVER = "import os, sys; print(os.getpid(), file=sys.stderr, flush=True); sys.stdin.read()"


async def use(log, leaving):
    server = StdioServerParameters(command=sys.executable, args=["-c", SERVER])
    async with stdio_client(server, errlog=log):
        while not Path(log.name).read_text():
            await asyncio.sleep(0.05)
        leaving.set()


async def main():
    with tempfile.NamedTemporaryFile("w") as log:
        leaving = asyncio.Event()
        task = asyncio.create_task(use(log, leaving))
        await leaving.wait()
        task.cancel()
        # The limits on the steps of mcp's shutdown add up to 6.5 s.
        _, hung = await asyncio.wait([task], timeout=10)
        if not hung:
            print("The task ended.")
            return False
        print("10 s after the cancel, the task has not ended.")
        os.kill(int(Path(log.name).read_text()), signal.SIGTERM)
        await asyncio.wait([task], timeout=2)
        print(f"It ended once the server was killed: {task.done()}")
        return True


sys.exit(asyncio.run(main()))
