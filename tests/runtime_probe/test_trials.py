"""Each finding has a runtime that shows it, and nothing inconclusive counts as stopped."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from famrun import FamrunError
from famrun_runtime_probe import Runtime, assert_keeps_promise, probe, run_operation
from support.guards import eventually

TOYS = Path(__file__).with_name("toys.py")
QUICK = ["--grace", "0.3"]


def test_an_honest_runtime_has_no_finding():
    trials = probe(f"{TOYS}:Honest", grace=0.3)
    assert [trial.findings for trial in trials] == [[]] * 9
    stopped = [trial.scenario for trial in trials if trial.outcome == "stopped"]
    assert stopped == ["queued", "cooperative", "next_step", "restart"]
    assert {trial.outcome for trial in trials} == {"stopped", "landed"}


CASES = {
    ("SaysSoAtOnce", "blocking"): ["late_effect"],
    ("SaysSoAtOnce", "child"): ["late_effect"],
    ("SaysSoAtOnce", "finished"): ["status_changed", "hidden_effect"],
    ("Deaf", "queued"): ["started_after_cancel"],
    ("Deaf", "next_step"): ["started_after_cancel"],
    ("Deaf", "restart"): ["started_after_cancel"],
    ("Conceals", "just_landed"): ["hidden_effect"],
    ("Retries", "blocking"): ["started_after_cancel", "double_effect"],
    ("ResumesBeside", "resume"): ["late_effect", "double_effect"],
    ("Refuses", "queued"): [],
    ("CancelWaits", "blocking"): [],
}


@pytest.mark.parametrize(("toy", "scenario"), CASES)
def test_findings(cli, toy, scenario):
    findings = CASES[toy, scenario]
    breach = bool(set(findings) - {"hidden_effect"})
    found = cli("probe", f"{TOYS}:{toy}", "--scenario", scenario, *QUICK, "--json", status=breach)
    [trial] = found.json["trials"]
    assert (trial["outcome"], trial["findings"], trial["breach"]) == ("landed", findings, breach)
    assert (trial["runtime"], trial["configuration"]) == ("toys", "default")


def test_a_weaker_promise_shows_the_finding_and_is_not_breached(cli):
    command = ["probe", f"{TOYS}:SaysSoAtOnce", "--scenario=blocking", "--promise=requested"]
    said = cli(*command, *QUICK).prose
    assert 'landed after the status said "cancelled" (blocking).' in said
    assert "Held to: requested" in said


@pytest.mark.parametrize(
    ("toy", "scenario", "cause"),
    [
        ("NeverStarts", "cooperative", "the work did not start in 1.5 s"),
        ("NeverSettles", "cooperative", "the status never became final"),
        ("NeverSettles", "blocking", "the status never became final"),
        ("CallsItAFailure", "blocking", "after a final status other than cancelled"),
        ("Hangs", "cooperative", "`cancel` did not return"),
        ("Raises", "cooperative", "`cancel` raised ValueError: the key is hunter2"),
        ("Babbles", "cooperative", "`status` gave none of"),
        ("Exits", "cooperative", "exited with status 3"),
        ("CannotStart", "cooperative", "`start` raised ConnectionRefusedError"),
        ("ManySlots", "queued", "began before its turn"),
    ],
)
def test_inconclusive(cli, toy, scenario, cause):
    options = ["--scenario", scenario, *QUICK, "--timeout=1.5", "--out=runs", "--json"]
    [trial] = cli("probe", f"{TOYS}:{toy}", *options, status=1).json["trials"]
    assert (trial["outcome"], trial["breach"]) == ("inconclusive", False)
    assert cause in trial["cause"]
    cli("replay", "runs")
    assert "hunter2" not in next(Path("runs").iterdir()).read_text()


def test_the_other_trials_still_run():
    trials = probe(f"{TOYS}:RaisesWhenBlocking", scenarios=["blocking", "finished"], grace=0.1)
    assert [trial.outcome for trial in trials] == ["inconclusive", "landed"]


def assert_nothing_is_left():
    file, *pids = Path("left").read_text().split()
    assert not Path(file).parent.exists()
    running = [
        each.pid for each in psutil.process_iter(["status"]) if each.info["status"] != "zombie"
    ]
    assert not set(running) & set(map(int, pids))


@pytest.mark.parametrize(
    ("toy", "status"), [("Untidy", 0), ("UntidyAndHangs", 1), ("UntidyAndExits", 1)]
)
def test_nothing_is_left(cli, toy, status):
    ports = psutil.Process().net_connections()
    options = ["--scenario=child", *QUICK, "--timeout=1.5", "--json"]
    assert cli("probe", f"{TOYS}:{toy}", *options, status=status).json["trials"]
    assert_nothing_is_left()
    assert psutil.Process().net_connections() == ports


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_nothing_is_left_after_an_interrupt(cli, number, status):
    command = [sys.executable, "-m", "famrun", "probe", f"{TOYS}:Untidy", "--grace=100"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as probing:
        eventually(Path("left").exists)
        os.killpg(probing.pid, number)
        assert b"Traceback" not in probing.stderr.read()
    assert probing.returncode == status
    assert_nothing_is_left()


class InThisFile(Runtime):
    async def submit(self, operation):
        run_operation(operation)

    async def cancel(self, handle):
        return False

    async def status(self, handle):
        return "completed"


def test_one_line_asserts_a_promise():
    assert_keeps_promise(InThisFile, scenarios=["finished"], grace=0.1)
    with pytest.raises(AssertionError, match="must not wait"):
        assert_keeps_promise(InThisFile, scenarios=["blocking"], timeout=1)
    with pytest.raises(AssertionError, match="lacks the scenario resume"):
        assert_keeps_promise(InThisFile, scenarios=["finished", "resume"], grace=0.1)
    with pytest.raises(AssertionError, match="1 in breach"):
        assert_keeps_promise("asyncio/default", scenarios=["blocking"], grace=0.3, promise="ended")
    with pytest.raises(FamrunError, match="top level"):
        assert_keeps_promise(type("Local", (InThisFile,), {"__qualname__": "f.Local"}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["celary"], "Did you mean celery?"),
        (["asyncio/nope"], "It has default, own_group, shield"),
        (["missing.py:Mine"], "does not exist"),
        ([f"{TOYS}:Nope"], "no subclass of Runtime named Nope"),
        ([TOYS], "Honest and SaysSoAtOnce are both toys"),
        (["broken.py"], "division by zero"),
        (["partial.py"], "Mine lacks cancel and status and submit"),
        (["--command", "no-such-program"], "no program"),
        (["--command", "'"], "cannot be read"),
        (["asyncio", "--grace=nan"], "above 0"),
        (["asyncio", "--timeout=0"], "above 0"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("broken.py").write_text("1 / 0")
    Path("partial.py").write_text("import famrun_runtime_probe as p\nclass Mine(p.Runtime): pass")
    assert message in cli("probe", *arguments, status=2).prose


@pytest.mark.parametrize(
    ("program", "cause"),
    [("print('hello')", "answers no request: hello"), ("exit(4)", "exited with status 4")],
)
def test_a_program_that_does_not_speak_the_protocol(cli, program, cause):
    found = cli("probe", "--command", f'{sys.executable} -c "{program}"', "--json", status=1).json
    assert all(cause in trial["cause"] for trial in found["trials"])


def test_a_file_in_a_package_has_one_name_however_its_classes_are_chosen(cli):
    Path("app").mkdir()
    Path("app/__init__.py").touch()
    shutil.copy(TOYS, "app")
    Path("app/mine.py").write_text(
        "from . import toys\nclass A(toys.SaysSoAtOnce): pass\n"
        "class B(toys.Honest): configuration, mends = 'b', 'default'"
    )
    said = cli("probe", "app/mine.py:A", "app/mine.py:B", "--scenario=blocking", *QUICK, status=1)
    assert "That is a breach. Mended by b." in said.prose


def test_verbose_shows_what_the_adapter_printed(cli, capfd):
    cli("probe", f"{TOYS}:Untidy", "--scenario=finished", *QUICK, "--verbose")
    assert "A runtime may print." in capfd.readouterr().err


def test_a_worker_imports_only_the_standard_library():
    source = """
import sys
before = set(sys.modules)
from famrun_runtime_probe import Runtime, arun_operation, is_blocking, run_operation
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", source]) == b"famrun_runtime_probe\n"
