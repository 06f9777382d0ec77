import json

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import famrun
from famrun.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pending():
    return famrun.load("necessity_pending")


@pytest.fixture(scope="session")
def sidecar():
    return famrun.load("transition_sidecar")


@pytest.fixture(scope="session")
def catalog():
    return famrun.load_catalog()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in an empty folder, and require its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*args, status=0, input=None):
        args = [str(arg) for arg in args]
        result = CliRunner().invoke(main, args, input, catch_exceptions=False, prog_name="famrun")
        assert result.exit_code == status, result.output
        result.json = json.loads(result.stdout) if "--json" in args and result.stdout else None
        result.prose = " ".join(result.output.split())
        return result

    return invoke
