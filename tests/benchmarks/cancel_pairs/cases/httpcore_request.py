"""Two fixes in httpcore, both from the changelog in the package's description.

0.17.3: a cancel leaves the connection pool in a clean state.
1.0.3: support for async cancellation is repaired.

Each release still loses its connection at some other stage, so the complaint names the stage.
"""

import contextlib

import httpcore
from case import Case, promptly


@contextlib.asynccontextmanager
async def set_up(port):
    url, failed = f"http://127.0.0.1:{port}", []

    async def trace(event, info):
        if event.endswith(".failed"):
            failed.append(event.split(".")[1])

    async with httpcore.AsyncConnectionPool(max_connections=1) as pool:

        async def operation():
            await pool.request("GET", f"{url}/a", extensions={"trace": trace})

        async def check():
            stage = failed[0] if failed else "a lock"
            async with promptly(f"the pool lost its connection at {stage}"):
                response = await pool.request("GET", f"{url}/b")
            assert response.content == b"/b", "got the reply to another request"

        yield Case(operation, check)
