"""A task that is cancelled as it begins to read a stream leaves the call open on the server.

The reader is cancelled as the first reply arrives. For comparison, another is cancelled later.
"""

import asyncio
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

serving = set()


def watch(requests, context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        serving.add(ended)
        yield b"first"
        ended.wait()
        serving.remove(ended)


async def read(call):
    async for _ in call:
        pass


async def stays_open(address, delay):
    async with grpc.aio.insecure_channel(address) as channel:
        call = channel.stream_stream("/Demo/Watch")(iter([b"hello"]))
        reader = asyncio.create_task(read(call))
        await call.initial_metadata()
        if delay:
            await asyncio.sleep(delay)
        reader.cancel()
        await asyncio.wait([reader])
        del call, reader
        for _ in range(3):
            gc.collect()
            await asyncio.sleep(1)
        print(f"Cancelled {delay} s after the reply began. Open calls 3 s later: {len(serving)}")
        return bool(serving)


async def main(address):
    return not await stays_open(address, 0.2) and await stays_open(address, 0)


methods = {"Watch": grpc.stream_stream_rpc_method_handler(watch)}
server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("Demo", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
failed = asyncio.run(main(f"127.0.0.1:{port}"))
server.stop(0).wait()
sys.exit(failed)
