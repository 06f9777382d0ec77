import pytest

from famrun_transition_sidecar.guard import FileRegistry, Guard, ResourceLog


@pytest.fixture
def registry(cli):
    registry = FileRegistry("registry.json")
    registry.create()
    return registry


@pytest.fixture
def guard(registry):
    with Guard("journal.db", registry) as guard:
        yield guard


@pytest.fixture
def log(cli):
    return ResourceLog("resources.jsonl")
