"""A request that is cancelled at certain stages keeps the pool's only connection for ever."""

import asyncio
import sys

import httpcore

URL = f"http://127.0.0.1:{sys.argv[1]}"

CLOSING = "http11.response_closed.started"

# Each stage, and the trace events at which to cancel.
STAGES = {
    "connect_tcp": ["connection.connect_tcp.started"],
    "a lock": ["connection.connect_tcp.complete"],
    "response_closed": [CLOSING],
    "send_request_headers, after two cancels": ["http11.send_request_headers.started", CLOSING],
    "receive_response_headers, after two cancels": [
        "http11.receive_response_headers.started",
        CLOSING,
    ],
}


async def loses_the_connection(events):
    async def trace(event, info):
        if event in events:
            task.cancel()

    pool = httpcore.AsyncConnectionPool(max_connections=1)
    task = asyncio.create_task(pool.request("GET", URL, extensions={"trace": trace}))
    await asyncio.wait([task])
    try:
        await pool.request("GET", URL, extensions={"timeout": {"pool": 1}})
    except httpcore.PoolTimeout:
        return True
    return False


for stage, events in STAGES.items():
    if asyncio.run(loses_the_connection(events)):
        print(f"the pool lost its connection at {stage}")
