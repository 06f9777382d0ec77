import pytest
import urllib3

# A socket that is interrupted as it connects is closed by the garbage collector.
ALLOW = ["unclosed:urllib3"]

FULL = pytest.mark.xfail(reason="A slot that was never taken is put back: FullPoolError.")


@pytest.mark.parametrize("block", [False, pytest.param(True, marks=FULL)])
def test_request(cancel_anywhere, url, block):
    with urllib3.PoolManager(maxsize=1, block=block, timeout=2) as pool:
        with cancel_anywhere(allow=ALLOW):
            pool.request("GET", f"{url}/first")

        assert pool.request("GET", f"{url}/next", pool_timeout=0.2).data == b"next"
