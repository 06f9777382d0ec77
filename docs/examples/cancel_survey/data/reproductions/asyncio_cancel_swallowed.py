"""asyncio on Python 3.11: wait_for() swallows a cancel that comes as its result is ready."""

import asyncio
import sys


async def main():
    result = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(asyncio.wait_for(result, timeout=5))
    await asyncio.sleep(0)
    result.set_result("done")
    accepted = task.cancel()
    await asyncio.wait([task])
    print(f"cancel() gave {accepted}, cancelled() {task.cancelled()}")
    return accepted and not task.cancelled()


sys.exit(int(asyncio.run(main())))
