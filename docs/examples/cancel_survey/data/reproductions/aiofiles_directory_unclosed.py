"""aiofiles: a cancel in TemporaryDirectory() leaves the directory to the garbage collector."""

import asyncio
import gc
import sys
import tempfile
import time
import warnings

import aiofiles.tempfile


async def use(folder):
    async with aiofiles.tempfile.TemporaryDirectory(dir=folder):
        await asyncio.sleep(1)


async def main(folder):
    for turns in range(1, 5):
        task = asyncio.create_task(use(folder))
        for _ in range(turns):
            await asyncio.sleep(0)
        time.sleep(0.02)  # The loop is busy, while the thread makes the directory.
        task.cancel()
        await asyncio.wait([task])
        await asyncio.sleep(0.05)


with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as seen:
    warnings.simplefilter("always", ResourceWarning)
    asyncio.run(main(folder))
    gc.collect()
unclosed = [str(warning.message) for warning in seen if warning.category is ResourceWarning]
print(f"{len(unclosed)} of 4 cancels gave a ResourceWarning", *unclosed[:1], sep="\n")
sys.exit(int(bool(unclosed)))
