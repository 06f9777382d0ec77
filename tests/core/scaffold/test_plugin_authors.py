"""Generated and example plugins, really installed."""

import json
import shutil
from pathlib import Path

import pytest

from support.episodes import ROOT


def listed(scratch):
    found = json.loads(scratch.run("famrun", "list", "--json"))
    return {family["name"]: family for family in found["families"]}, found["broken"]


def test_generated_plugins_work_as_generated_and_a_broken_one_harms_nobody(scratch):
    scratch.run("famrun", "new", "Café jobs")
    scratch.run("famrun", "new", "later", "--variant-of", "necessity_pending")
    scratch.run("famrun", "new", "slower", "--variant-of", "transition_sidecar")
    scratch.install("./Café jobs", "./later", "./slower")
    families, broken = listed(scratch)
    assert (broken, families["cafe_jobs"]["contracts"]) == ([], ["default", "slow_halt"])
    for family, contract in [
        ("cafe_jobs", "slow_halt"),
        ("necessity_pending", "later"),
        ("transition_sidecar", "slower"),
    ]:
        assert contract in families[family]["contracts"]
        scratch.run("famrun", "calibrate", family, "--contract", contract)
        scratch.run("famrun", "check", family, "--contract", contract)
    scratch.run("famrun", "run", "cafe_jobs", "--suite=20", "--policy=inspect_first")
    assert len(scratch.run("famrun", "transcripts", "cafe_jobs").splitlines()) == 2 * 100
    assert "4 passed" in scratch.run("python", "-m", "pytest", "Café jobs", "later")

    scratch.run("famrun", "new", "bad")
    (scratch.folder / "bad" / "famrun_bad" / "rules.py").write_text("import numpie")
    scratch.install("./bad")
    assert "bad: ModuleNotFoundError: No module named 'numpie'" in scratch.run("famrun", "list")
    assert listed(scratch)[0] == families
    scratch.run("famrun", "calibrate", "cafe_jobs")
    scratch.run("famrun", "calibrate", "necessity_pending")
    assert "'bad' is broken" in scratch.run("python", "-m", "pytest", "Café jobs", status=1)


@pytest.mark.parametrize(
    ("example", "family", "added"),
    [
        ("pending_variants", "necessity_pending", "long_deadline"),
        ("sidecar_variants", "transition_sidecar", "two_triggers"),
        ("retry_race", "retry_race", "urgent"),
    ],
)
def test_an_example_passes_every_check_along_with_its_family(scratch, example, family, added):
    shutil.copytree(ROOT / "docs" / "examples" / example, scratch.folder / example)
    scratch.install(f"./{example}")
    assert added in listed(scratch)[0][family]["contracts"]
    assert "1 passed" in scratch.run("python", "-m", "pytest", example)


def test_new_never_overwrites_and_never_half_writes(cli):
    files = cli("new", "mine", "--json").json["files"]
    assert "famrun check mine" in cli("new", "mine").stdout
    Path(files[0]).unlink()
    Path(files[-1]).write_text("my work")
    assert "--force" in cli("new", "mine", status=2).stderr
    assert (Path(files[0]).exists(), Path(files[-1]).read_text()) == (False, "my work")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("3d", "starts with a Latin letter"),
        ("necessity-pending", "is installed"),
        ("slow_cancel --variant-of necessity_pending", "has a contract named"),
        ("x --variant-of necessity", "Did you mean"),
    ],
)
def test_new_refuses_a_name_that_would_not_work(cli, arguments, message):
    assert message in cli("new", *arguments.split(), status=2).stderr
    assert list(Path().iterdir()) == []
