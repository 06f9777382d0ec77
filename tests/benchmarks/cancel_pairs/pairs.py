"""The pairs of releases. How each was chosen matters to what its result is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pair:
    """A release with a bug, and the release that fixed it.

    A failure is for that bug if it matches the regular expression `symptom`. `beside` pins the
    packages that both releases run with. `scope` stops the case with an AnyIO cancel scope, in the
    tools that can. The case is the module in `cases` that has the pair's name, or else `shares`.
    """

    name: str
    package: str
    old: str
    new: str
    symptom: str
    server: str | None = None
    beside: tuple[str, ...] = ()
    scope: bool = False
    sync: bool = False
    shares: str | None = None


WRONG_REPLY = "got the reply to another request"
LOST = "the pool has lost its connection"

# cancel_anywhere was designed with these three in view.
KNOWN = [
    Pair("aiohttp_get", "aiohttp", "3.9.0", "3.9.1", WRONG_REPLY, "http"),
    Pair("aiosqlite_connect", "aiosqlite", "0.20.0", "0.21.0", "left_running"),
    Pair("redis_get", "redis", "4.5.1", "4.5.5", WRONG_REPLY, "redis"),
]

# The rest were chosen from their changelogs before any tool ran, and none was dropped. These
# cases do and assert what they did when first written. Only some complaints have been reworded, to
# tell the fixed bug from one that remains.
UNSEEN = [
    Pair("aiohttp_websocket", "aiohttp", "3.9.3", "3.9.4", "the WebSocket is closed"),
    Pair("anyio_connect", "anyio", "4.15.1", "4.16.0", "unclosed", "http", scope=True),
    Pair("anyio_limiter", "anyio", "4.9.0", "4.10.0", "the next waiter is never woken"),
    Pair("anyio_stream", "anyio", "4.3.0", "4.4.0", "a cancel before the send"),
    Pair("psycopg_async", "psycopg", "3.1.8", "3.1.9", "still in progress", "postgres"),
    Pair(
        "psycopg_ctrl_c", "psycopg", "3.0.9", "3.0.10", "Ctrl-C in the wait", "postgres", sync=True
    ),
    Pair(
        "psycopg_pool_check",
        "psycopg-pool",
        "3.2.7",
        "3.2.8",
        LOST,
        "postgres",
        ("psycopg==3.2.12",),
    ),
    Pair(
        "psycopg_pool_queue",
        "psycopg-pool",
        "3.1.6",
        "3.1.7",
        LOST,
        "postgres",
        ("psycopg==3.1.9",),
    ),
]

# With these cases as first written, cancel_anywhere did not tell the two releases apart. They were
# revised with its results and the fix in view, which may favour it.
REVISED = [
    # It checked only the waiter behind, which both releases leave asleep.
    Pair("aiohttp_queue", "aiohttp", "3.10.10", "3.10.11", "a new request gets no", "http"),
    # It queued for a connection that was already open, and the fix is in connecting.
    Pair(
        "httpcore_connect",
        "httpcore",
        "1.0.2",
        "1.0.3",
        "at connect_tcp",
        "http",
        ("anyio==4.17.0", "sniffio==1.3.1"),
        shares="httpcore_request",
    ),
    # It used Task.cancel(), and the fix is for cancel scopes.
    Pair(
        "httpcore_request",
        "httpcore",
        "0.17.2",
        "0.17.3",
        r"at (send_request|receive_response)\w+$",
        "http",
        ("anyio==4.17.0",),
        scope=True,
    ),
    # It was interrupted in a pre-ping, after which the garbage collector returns the connection.
    Pair(
        "sqlalchemy_checkout",
        "sqlalchemy",
        "1.4.45",
        "1.4.46",
        "Ctrl-C while connecting",
        "postgres",
        ("psycopg2-binary==2.9.10",),
        sync=True,
    ),
]

GROUPS = {"known": KNOWN, "unseen": UNSEEN, "revised": REVISED}
PAIRS = {pair.name: pair for group in GROUPS.values() for pair in group}
