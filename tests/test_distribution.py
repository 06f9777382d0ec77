import subprocess

import pytest

from support.installs import Scratch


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
    for family in ("necessity_pending", "transition_sidecar"):
        assert "calibration passed" in scratch.run("famrun", "calibrate", family)
