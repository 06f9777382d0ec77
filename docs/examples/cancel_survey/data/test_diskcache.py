import time

import diskcache
import pytest


@pytest.fixture
def cache(tmp_path):
    with diskcache.Cache(tmp_path, timeout=0.1) as cache:
        cache.set("a", 5)
        cache.set("b", 5)
        yield cache


@pytest.mark.parametrize("value", [1, b"x" * 100_000], ids=["small", "large"])
def test_set(cancel_anywhere, cache, value):
    with cancel_anywhere():
        cache.set("a", value)
    assert cache.get("a") in (5, value)
    assert cache.set("b", 2)


@pytest.mark.xfail(reason="The file of a value that was not stored stays on disk")
def test_set_leaves_no_stray_file(cancel_anywhere, cache, tmp_path):
    with cancel_anywhere():
        cache.set("large", b"x" * 100_000)
    assert len(list(tmp_path.rglob("*.val"))) == (1 if "large" in cache else 0)


def test_transaction(cancel_anywhere, cache):
    with cancel_anywhere(), cache.transact():
        cache.decr("a")
        cache.incr("b")
    assert cache["a"] + cache["b"] == 10
    assert cache.set("b", 2)


def test_lock(cancel_anywhere, cache):
    lock = diskcache.Lock(cache, "job")
    with cancel_anywhere(), lock:
        time.sleep(0.001)
    assert not lock.locked()
