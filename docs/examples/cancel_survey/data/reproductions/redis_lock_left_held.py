"""redis: a lock stays held if its caller is stopped between SET and the reply.

That moment is short on loopback, so this tries many.
"""

import asyncio
import signal
import sys
import time

import redis
import redis.asyncio
from servers import redis_server


async def cancel_after(turns, url, name):
    """Cancel after so many turns of the event loop. Return whether the lock is still held."""
    entered = False

    async def work():
        nonlocal entered
        async with client.lock(name, timeout=60):
            entered = True
            await asyncio.sleep(0.05)

    async with redis.asyncio.from_url(url) as client:
        await client.ping()
        task = asyncio.create_task(work())
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        await asyncio.sleep(0.01)
        return not entered and await client.exists(name)


def interrupt_after(seconds, client):
    """Have a signal raise KeyboardInterrupt. Return whether the lock is still held."""
    name, entered = f"sync-{seconds}", False
    client.ping()
    lock = client.lock(name, timeout=60)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        with lock:
            entered = True
            time.sleep(5)
    except KeyboardInterrupt:
        time.sleep(0.01)
    return not entered and client.exists(name)


signal.signal(signal.SIGALRM, signal.default_int_handler)
with redis_server() as url:
    cancels = [asyncio.run(cancel_after(n % 8 + 1, url, f"async-{n}")) for n in range(40)]
    interrupts = []
    for step in range(1, 41):
        with redis.from_url(url) as client:
            interrupts.append(interrupt_after(step * 20e-6, client))
print("The body never ran, and the lock is held:")
print(f"  after {sum(cancels)} of {len(cancels)} cancels of the asyncio client")
print(f"  after {sum(interrupts)} of {len(interrupts)} interrupts of the synchronous client")
sys.exit(int(any(cancels + interrupts)))
