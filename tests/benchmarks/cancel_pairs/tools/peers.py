"""What the two peers share: their checks, and how they hand back a result.

They get the case's own assertions, and explicit forms of cancel_anywhere's `swallowed` and
`wrong_exception`.
"""

import asyncio
import json
import os


async def operate(case):
    await case.operation()
    assert not asyncio.current_task().cancelling(), "swallowed"


async def complaints(case, error):
    """What is wrong after an operation that raised `error`, which may be None."""
    found = []
    if isinstance(error, Exception):
        found.append(str(error) if isinstance(error, AssertionError) else "wrong_exception")
    try:
        await (case.check or case.peer_check)()
    except Exception as failure:
        found.append(describe(failure))
    return found


def describe(error):
    return str(error) if isinstance(error, AssertionError) else type(error).__name__


def finish(failures, note=None):
    print(json.dumps({"failures": sorted(set(failures)), "note": note}), flush=True)
    # An ordinary exit would wait for any thread that the bug has left.
    os._exit(0)
