"""diskcache: an interrupted set() of a large value leaves its file, which clear() then misses."""

import signal
import sys
import tempfile
from pathlib import Path

import diskcache

signal.signal(signal.SIGALRM, signal.default_int_handler)
with (
    tempfile.TemporaryDirectory() as folder,
    diskcache.Cache(folder, timeout=0.05) as cache,
    diskcache.Cache(folder) as rival,
):
    with rival.transact():  # set() writes its file, and then waits for this other writer.
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            cache.set("key", b"x" * 1_000_000, retry=True)
        except KeyboardInterrupt:
            print("set() was interrupted")
    cache.clear()
    stray = [path.stat().st_size for path in Path(folder).rglob("*.val")]
    print(f"After clear(): {len(cache)} keys, volume() {cache.volume()}, files of sizes {stray}")
    cache.check(fix=True)
    print(f"After check(fix=True): {len(list(Path(folder).rglob('*.val')))} files")
sys.exit(int(bool(stray)))
