import asyncio
import time

import filelock
import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]


@pytest.mark.parametrize("kind", [filelock.AsyncFileLock, filelock.AsyncSoftFileLock])
async def test_async_lock(cancel_anywhere, tmp_path, kind):
    lock = kind(tmp_path / "lock")
    async with cancel_anywhere(by=WAYS), lock:
        await asyncio.sleep(0)
    assert not lock.is_locked
    async with kind(tmp_path / "lock", timeout=0):
        pass


@pytest.mark.parametrize("kind", [filelock.FileLock, filelock.SoftFileLock])
def test_sync_lock(cancel_anywhere, tmp_path, kind):
    lock = kind(tmp_path / "lock")
    with cancel_anywhere(), lock:
        time.sleep(0.001)
    assert not lock.is_locked
    with kind(tmp_path / "lock", timeout=0):
        pass
