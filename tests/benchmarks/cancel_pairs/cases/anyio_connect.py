"""AnyIO 4.16.0: `connect_tcp` no longer leaks its socket when a scope around it is cancelled.

From docs/versionhistory.rst in the source distribution.
"""

import asyncio
import contextlib
import gc
import warnings

import anyio
import psutil
from case import LATENCY, Case


@contextlib.asynccontextmanager
async def set_up(port):
    before = psutil.Process().num_fds()

    async def operation():
        async with await anyio.connect_tcp("127.0.0.1", port):
            pass

    async def peer_check():
        await asyncio.sleep(LATENCY)
        still_open = psutil.Process().num_fds() > before
        with warnings.catch_warnings(record=True) as collected:
            warnings.simplefilter("always", ResourceWarning)
            gc.collect()
        assert not still_open, "unclosed"
        assert not collected, "unclosed"

    yield Case(operation, peer_check=peer_check)
