import inspect_ai
import pytest

import famrun
from famrun.solver.optimum import optimal_policy
from support.model_server import MODEL, model_server, playing


@pytest.fixture
def server(cli, monkeypatch, tmp_path):
    with model_server() as server:
        monkeypatch.setenv("SCRIPTED_BASE_URL", server.url)
        monkeypatch.setenv("SCRIPTED_API_KEY", "none")
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))
        yield server


@pytest.fixture
def evaluate(server):
    def run(script, task=None, **options):
        server.script = script
        [log] = inspect_ai.eval(
            "famrun/episodes",
            task_args={
                "family": "necessity_pending",
                **({"contracts": "default"} if task is None else task),
            },
            display="log",  # "none" still lays out its tables, which takes a quarter of the time.
            log_dir="logs",
            **{"model": MODEL, "model_base_url": server.url, "max_retries": 0} | options,
        )
        return log

    return run


@pytest.fixture
def optimal(pending):
    """It works the optimum out from the prompt alone."""

    def policy(facts):
        given = {key: facts[key] for key in ("timing", "weights", "prior")}
        return optimal_policy(famrun.solve(pending, famrun.get_contract(pending, **given)))

    return playing(policy)
