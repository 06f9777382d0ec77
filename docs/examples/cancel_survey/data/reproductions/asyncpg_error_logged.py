"""asyncpg: a cancel early in connect() has the event loop log an error that nobody can catch."""

import asyncio
import gc
import sys

import asyncpg
from servers import postgres_server


async def main(url):
    logged = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: logged.append(context))
    for turns in range(1, 11):
        task = asyncio.create_task(asyncpg.connect(url))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            await task.result().close()
    await asyncio.sleep(0.1)
    del task
    gc.collect()
    print(f"10 cancels, and {len(logged)} errors for the loop to log")
    for context in logged:
        print(f"  {context['message']}: {context.get('exception')!r}")
    return bool(logged)


with postgres_server() as url:
    sys.exit(int(asyncio.run(main(url))))
