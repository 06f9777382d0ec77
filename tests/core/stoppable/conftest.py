import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from famrun.stoppable import process
from support.trees import Gate


@pytest.fixture(autouse=True)
def _on_linux():
    if sys.platform != "linux":
        pytest.skip("stoppable keeps its promise only on Linux")


@pytest.fixture
def gate():
    with Gate() as opened:
        yield opened


@pytest.fixture
def thread():
    """Call a function in another thread, and get its future."""
    pool = ThreadPoolExecutor(20)
    yield pool.submit
    pool.shutdown(wait=False)


@pytest.fixture
def no_subreaper(monkeypatch):
    """The keeper takes this system for macOS."""
    pretence = "import keeper.linux as it, types; it.sys = types.SimpleNamespace(platform='darwin')"
    start = process._START_KEEPER.replace("; main()", f"; {pretence}; main()")
    monkeypatch.setattr(process, "_START_KEEPER", start)
