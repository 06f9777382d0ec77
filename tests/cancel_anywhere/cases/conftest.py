"""These tests are run by `test_cases.py`, in a pytest of their own.

A test named `test_faulty_...` must fail with exactly the findings in its `finds` mark. Its twin,
`test_correct_...`, must pass.
"""

import pytest

BACKENDS = {
    "asyncio": ("asyncio", {}),
    "uvloop": ("asyncio", {"use_uvloop": True}),
    "trio": ("trio", {}),
}


def pytest_configure(config):
    config.addinivalue_line("markers", "finds(*findings, saying): what the report must have")


@pytest.fixture(params=["asyncio", "uvloop"])
def anyio_backend(request):
    return BACKENDS[request.param]


@pytest.fixture(autouse=True)
def expected(request, record_property):
    if mark := request.node.get_closest_marker("finds"):
        record_property("finds", "|".join(mark.args))
        record_property("saying", mark.kwargs.get("saying", ""))
