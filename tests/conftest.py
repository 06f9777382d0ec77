import gc
import json
import os
import signal
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import famrun
from famrun.cli import main
from support.episodes import ROOT
from support.installs import Scratch, build, copy_of_the_project

# A runner that ignores these would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# The tests start thousands of Pythons. With this set, as it often is in containers, each of them
# would compile famrun afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Collect garbage less often, as famrun's command line does.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# These cannot even be imported without the extra `slow-test`.
NEED_EXTRAS = [
    ROOT / "tests" / name
    for name in (
        "core/adapters",
        "core/reports/test_heat_map.py",
        "core/reports/test_page.py",
        "core/reports/test_tables.py",
        "core/training/test_gymnasium.py",
        "core/training/test_options.py",
        "runtime_probe/test_page.py",
    )
]


def pytest_addoption(parser):
    about = "Probe the real runtimes in every scenario, as is done before a release."
    parser.addoption("--every-scenario", action="store_true", help=about)


def pytest_ignore_collect(collection_path, config):
    if config.option.markexpr == "not slow" and collection_path in NEED_EXTRAS:
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        builds_or_browses = {"project", "visit"} & set(item.fixturenames)
        if builds_or_browses or any(map(item.path.is_relative_to, NEED_EXTRAS)):
            item.add_marker(pytest.mark.slow)
        # Under `--dist loadgroup`, these share a worker, so that a costly fixture is made once.
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))
        elif "project" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("project"))
    # The tests with a time limit of their own are the longest. They go first, to overlap the rest.
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    """No test reads or fills the user's cache. A test of the cache names a folder of its own."""
    monkeypatch.setenv("FAMRUN_CACHE", "")


@pytest.fixture(scope="session")
def pending():
    return famrun.load("necessity_pending")


@pytest.fixture(scope="session")
def sidecar():
    return famrun.load("transition_sidecar")


@pytest.fixture(scope="session")
def catalog():
    return famrun.load_catalog()


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return copy_of_the_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def built(project, tmp_path_factory):
    wheel, sdist = build(project, tmp_path_factory.mktemp("dist"))
    return {"wheel": wheel, "sdist": sdist}


@pytest.fixture
def scratch(built, tmp_path):
    """An environment of its own, with famrun installed from its wheel."""
    environment = Scratch(tmp_path)
    environment.install(built["wheel"])
    return environment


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


@pytest.fixture(scope="module")
def browser():
    """It is not kept for the session, because Playwright's event loop would block other tests'."""
    from support.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Open a page in a browser."""
    from support.browser import visiting

    with visiting(browser) as opener:
        yield opener
