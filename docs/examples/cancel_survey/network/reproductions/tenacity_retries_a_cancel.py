"""With retry_if_not_exception_type, tenacity retries a call that asyncio.timeout has cancelled."""

import asyncio
import sys
import time

from tenacity import retry, retry_if_not_exception_type, stop_after_attempt


@retry(retry=retry_if_not_exception_type(ValueError), stop=stop_after_attempt(3))
async def call():
    await asyncio.sleep(1)


async def main():
    start = time.monotonic()
    try:
        async with asyncio.timeout(0.1):
            await call()
    except TimeoutError:
        print("The timeout stopped the call.")
        return False
    print(f"Under a timeout of 0.1 s, the call returned after {time.monotonic() - start:.1f} s.")
    return True


sys.exit(asyncio.run(main()))
