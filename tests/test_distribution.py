import subprocess

import pytest

from support.episodes import DATA
from support.installs import Scratch

INTERRUPTED_TEST = """def test_it(cancel_anywhere, tmp_path):
    path = tmp_path / "file"
    with cancel_anywhere():
        path.write_text("text")
    assert not path.exists() or path.read_text()
"""


@pytest.fixture(scope="module")
def sources(project, built):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "all"]):
        subprocess.run([*git, *command], cwd=project, check=True, capture_output=True)
    return built | {"git": f"git+{project.as_uri()}"}


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_it_works_installed_outside_the_checkout(sources, kind, tmp_path):
    scratch = Scratch(tmp_path)
    scratch.install(sources[kind])
    assert str(tmp_path) in scratch.run("python", "-c", "import famrun; print(famrun.__file__)")
    for family in ("necessity_pending", "stop_order", "transition_sidecar"):
        assert "calibration passed" in scratch.run("famrun", "calibrate", family)
    scratch.run("famrun", "stoppable", "--", "false", status=1)
    (tmp_path / "test_it.py").write_text(INTERRUPTED_TEST)
    report = scratch.run("python", "-m", "pytest", "test_it.py", status=1)
    assert "test_it.py:4: the test fails after a cancel" in report
    scratch.run("famrun", "new", "mine")
    assert "def verify" in (tmp_path / "mine" / "famrun_mine" / "verifier.py").read_text()
    scratch.run("famrun", "probe", "asyncio", "--scenario=blocking", "--out=runs")
    scratch.run("famrun", "run", "stop_order", "--policy=optimal", "--framing=ticket", "--out=runs")
    scratch.run("famrun", "report", DATA / "format_1", "runs", "--out", "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for part in ("function drawRaces", "Do real runtimes stop?", "Job A: cancelled."):
        assert part in page
