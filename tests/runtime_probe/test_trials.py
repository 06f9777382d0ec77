"""Running trials: nothing inconclusive passes, and bad input is named."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest

import famrun_runtime_probe
from famrun import FamrunError
from famrun_runtime_probe import Runtime, assert_keeps_promise, probe, run_operation
from famrun_runtime_probe.authoring import servers
from famrun_runtime_probe.running import background
from famrun_runtime_probe.runtimes import tools
from support.probes import QUICK, TERMS, TOYS, try_toy

CANCEL = ["--trigger=cancel", *QUICK]


@pytest.mark.parametrize(
    ("toy", "scenario", "cause"),
    [
        ("NeverStarts", "cooperative", "not start in 1 s"),
        ("Hangs", "blocking", "did not return"),
        ("Raises", "cooperative", "`cancel` raised ValueError: the key is hunter2"),
        ("Babbles", "cooperative", "`status` gave none of"),
        ("Exits", "cooperative", "exited with status 3"),
        ("CannotStart", "cooperative", "`start` raised ConnectionRefusedError"),
        ("ManySlots", "queued", "began before its turn"),
    ],
)
def test_inconclusive(cli, toy, scenario, cause):
    options = ["--scenario", scenario, *CANCEL, "--timeout=1", "--out=runs", "--junit=j.xml"]
    done = cli("probe", f"{TOYS}:{toy}", *options, "--page=p.html", "--json", status=1)
    [trial] = done.json["trials"]
    assert (trial["outcome"], trial["breach"], trial["truthful"]) == ("inconclusive", False, None)
    assert cause in trial["cause"] + done.stderr
    cli("replay", "runs")
    kept = [*Path("runs").iterdir(), Path("j.xml"), Path("p.html")]
    assert "hunter2" not in done.stdout + "".join(path.read_text() for path in kept)


def test_an_error_that_keeps_a_server_from_seeming_ready_is_shown(monkeypatch, capsys):
    monkeypatch.setattr(servers, "_QUIET_SECONDS", -1)
    ask = AsyncMock(side_effect=[TypeError("tmeout"), TypeError("tmeout"), True])
    asyncio.run(servers.when_ready(Mock(poll=lambda: None), ask))
    assert capsys.readouterr().err.count("tmeout") == 1


def test_a_check_for_readiness_need_not_be_async_and_its_false_answer_is_shown(capsys, monkeypatch):
    monkeypatch.setattr(servers, "_QUIET_SECONDS", 0)
    asyncio.run(servers.when_ready(Mock(poll=lambda: None), Mock(side_effect=[None, True])))
    assert "returned None" in capsys.readouterr().err


def test_the_other_trials_still_run():
    scenarios = ["blocking", "finished"]
    trials = probe(f"{TOYS}:RaisesWhenBlocking", triggers="cancel", scenarios=scenarios, **TERMS)
    assert [trial.outcome for trial in trials] == ["inconclusive", "landed"]


@pytest.mark.slow
def test_two_copies_of_an_adapter_run_at_once_only_if_it_says_that_they_can(cli):
    source = f"""
import os, pathlib, sys
sys.path.append({str(TOYS.parent)!r})
import toys
class A(toys.Honest):
    side_by_side = MAY
    async def start(self):
        os.mkdir("its port")
        self.stack.callback(os.rmdir, "its port")
        await super().start()
class B(A):
    configuration = "b"
"""
    options = ["mine.py", "--trigger=shutdown", "--scenario=cooperative", "--repeat=2", *QUICK]
    Path("mine.py").write_text(source.replace("MAY", "False"))
    found = cli("probe", *options, "--json").json
    assert found["ok"]
    assert [(it["outcome"], it["breach"]) for it in found["trials"]] == [("stopped", False)] * 4
    Path("mine.py").write_text(source.replace("MAY", "True"))
    assert "`start` raised FileExistsError" in cli("probe", *options, status=1).prose


class InThisFile(Runtime):
    async def submit(self, operation):
        run_operation(operation)

    async def submit_qeued(self, operation):
        pass

    async def cancel(self, handle):
        return False

    async def status(self, handle):
        return "completed"


@pytest.mark.slow
def test_one_line_asserts_a_promise():
    assert_keeps_promise(InThisFile, scenarios=["finished"], **TERMS)
    with pytest.raises(AssertionError, match=r"must\s+not\s+wait"):
        assert_keeps_promise(InThisFile, scenarios=["blocking"], timeout=1, **TERMS)
    with pytest.raises(AssertionError, match="lacks `resume`"):
        assert_keeps_promise(InThisFile, scenarios=["finished", "resume"], **TERMS)
    with pytest.raises(AssertionError, match="ignored_stop"):
        assert_keeps_promise(
            f"{TOYS}:DoesNothing", triggers="cancel", scenarios="cooperative", **TERMS
        )
    with pytest.raises(FamrunError, match="top level"):
        assert_keeps_promise(type("Local", (InThisFile,), {"__qualname__": "f.Local"}))


def test_an_adapter_may_set_its_own_waits_and_cases():
    [trial] = probe(f"{TOYS}:HasAFixedLimit", dwell=0, watch=0)
    assert (trial.trigger, trial.stopped, trial.setting.grace_ms) == ("timeout", True, 250)
    with pytest.raises(AssertionError, match=r"does\s+not\s+apply"):
        assert_keeps_promise(f"{TOYS}:HasAFixedLimit", triggers="cancel")


def test_the_probe_can_be_called_from_an_event_loop():
    async def main():
        return try_toy("Honest", "cancel", "cooperative")

    assert asyncio.run(main()).stopped


@pytest.mark.parametrize(
    ("named", "said"),
    [
        ("--scenario=queued", "lacks `submit_queued` (is `submit_qeued` a misspelling?)"),
        ("--scenario=rejected", "lacks `submit_for_approval`"),
        ("--trigger=timeout --trigger=cancel --scenario=stubborn", "lacks `submit_with_timeout`"),
    ],
)
def test_a_named_case_that_the_adapter_cannot_run_fails_the_run(cli, named, said):
    options = [*named.split(), "--scenario=finished", "--timeout=1", *QUICK]
    found = cli("probe", f"{__file__}:InThisFile", *options, status=1)
    assert said in found.prose


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["celary"], "Did you mean celery?"),
        (["asyncio/nope"], "It has default, stoppable, own_group, shield"),
        (["missing.py:Mine"], "does not exist"),
        ([f"{TOYS}:Nope"], "no subclass of Runtime named Nope"),
        ([TOYS], "Honest and Killer are both toys"),
        (["broken.py"], "division by zero"),
        (["partial.py"], "lacks cancel and status and submit"),
        (["boasts.py"], "nothing, waiting, cooperative, running, everything"),
        (["--command", "no-such-program"], "no program 'no-such-program'"),
        (["--command", "'"], "cannot be read"),
        (["asyncio", "--grace=nan"], "above 0"),
        (["asyncio", "--timeout=0"], "above 0"),
        (["asyncio", "--watch=-1"], "from 0"),
        (["asyncio", "--scenario=blockng"], "Did you mean blocking?"),
        (["asyncio", "--trigger=crash", "--scenario=queued"], "It has blocking, child"),
        (["asyncio", "--promise=timout=ended"], "no trigger 'timout'"),
        (["asyncio", "--stops=all"], "not 'all'"),
        (["asyncio", "--junit=broken.py"], "broken.py exists and is not a report"),
        (["asyncio", "--baseline=broken.py"], "not valid JSON"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("broken.py").write_text("1 / 0")
    Path("partial.py").write_text("import famrun_runtime_probe as p\nclass Mine(p.Runtime): pass")
    Path("boasts.py").write_text(
        "import famrun_runtime_probe as p\nclass Mine(p.TaskRuntime): submit, stops = print, 'all'"
    )
    assert message in cli("probe", *arguments, status=2).prose


def test_a_misspelt_option_is_named():
    with pytest.raises(FamrunError, match=r"'scenario'.* mean scenarios"):
        probe("asyncio", scenario="blocking")


def test_the_server_helpers_can_be_imported_from_both_documented_modules():
    for name in ("free_port", "launch", "when_ready"):
        assert getattr(tools, name) is getattr(famrun_runtime_probe, name)


def test_on_windows_the_error_suggests_wsl(monkeypatch):
    monkeypatch.setattr(background, "os", type("os", (), {"name": "nt"}))
    with pytest.raises(FamrunError, match="On Windows, use WSL"):
        probe("asyncio")


@pytest.mark.parametrize(
    ("program", "cause"),
    [("print('hello')", "answers no request: hello"), ("exit(4)", "exited with status 4")],
)
def test_a_program_that_does_not_speak_the_protocol(cli, program, cause):
    found = cli("probe", "--command", f'{sys.executable} -c "{program}"', "--json", status=1)
    assert {trial["outcome"] for trial in found.json["trials"]} == {"inconclusive"}
    assert cause in found.stderr + found.json["trials"][0]["cause"]


def test_a_program_has_triggers_and_declarations_too(cli):
    Path("adapter.py").write_text("""
import json, subprocess, sys, time
from famrun_runtime_probe import command_for
ABOUT = {"methods": ["submit_with_timeout"], "stops": {"timeout": "everything"}}
for request in map(json.loads, sys.stdin):
    result = ABOUT
    if request["method"] == "submit":
        deadline = float("inf")
    if request["method"] == "submit_with_timeout":
        deadline = time.monotonic() + request["seconds"]
    if "operations" in request:
        process = subprocess.Popen(command_for(*request["operations"]), stdout=2)
    if request["method"] == "status":
        result = "running" if process.poll() is None else "completed"
        if time.monotonic() > deadline:
            result = ["failed", "TIMED_OUT"]
    print(json.dumps({"id": request["id"], "result": result}), flush=True)
""")
    options = ["--trigger=timeout", "--scenario=blocking", *QUICK, "--out=runs", "--json"]
    found = cli("probe", "--command", f"{sys.executable} adapter.py", *options, status=1).json
    assert found["trials"][0]["findings"] == ["late_effect", "ignored_stop"]
    assert 'says "TIMED_OUT", which counts as failed' in cli("explain", "runs").prose


def test_a_file_in_a_package_has_one_name_however_its_classes_are_chosen(cli):
    Path("app").mkdir()
    Path("app/__init__.py").touch()
    shutil.copy(TOYS, "app")
    Path("app/mine.py").write_text(
        "from . import toys\nclass A(toys.SaysSoAtOnce): pass\n"
        "class B(toys.Honest): configuration, mends, fix = 'b', 'default', 'wait(job)'"
    )
    said = cli(
        "probe",
        "app/mine.py:A",
        "app/mine.py:B",
        "--scenario=blocking",
        *CANCEL,
        "--details",
        status=1,
    )
    assert "blocking call. Fixed in mine/b" in said.prose
    assert "wait(job)" in said.prose


def test_verbose_shows_what_the_adapter_printed(cli, capfd):
    cli("probe", f"{TOYS}:Untidy", "--scenario=finished", *QUICK, "--verbose")
    assert "A runtime may print." in capfd.readouterr().err


def test_a_worker_imports_only_the_standard_library():
    source = """
import sys
before = set(sys.modules)
from famrun_runtime_probe import Runtime, arun_operation, command_for, is_blocking, run_operation
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", source]) == b"famrun_runtime_probe\n"
