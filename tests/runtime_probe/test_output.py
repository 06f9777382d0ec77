"""What the probe prints is what was seen, and can be acted on."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from famrun_runtime_probe import probe
from famrun_runtime_probe.output import by_hand
from famrun_runtime_probe.output.cells import cell
from famrun_runtime_probe.output.markdown import markdown_of
from famrun_runtime_probe.output.page import page_of
from famrun_runtime_probe.output.terminal import text_of
from support.guards import eventually
from support.probes import HELD, LATE, QUICK, RAN, STOPPED, TERMS, TOYS, made, printed_fixes

FIX = {"configuration": "fix", "mends": "default"}


def prose(trials):
    return " ".join(" ".join(text_of(trials, details=True)).split())


@pytest.mark.slow
def test_the_terminal_has_a_grid_and_the_verdict_in_sixty_lines(cli):
    lines = cli("probe", "asyncio", "--grace=0.3", "--dwell=0.05", "--watch=0").stdout.splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 80
    assert sum(line.split()[:4] == ["blocking", "ran", "on*", "[1]"] for line in lines) == 3
    assert lines[-1].startswith("Passed")


def test_no_output_scores_truth_or_promises():
    trials = [made(LATE), made(STOPPED, **FIX), made(RAN, "child", is_product=True)]
    for text in (prose(trials), " ".join(markdown_of(trials, True)), "".join(page_of(trials))):
        assert re.findall(r"(?i)\b(?:truth|untrue|kept|broken)\b", text) == []


def test_a_findings_command_runs_that_trial_again(cli):
    Path("my adapters").mkdir()
    Path("my adapters/mine.py").write_text(f"{TOYS.read_text()}\nclass Mine(SaysSoAtOnce): pass")
    chosen = ["--trigger=cancel", "--scenario=blocking", "--scenario=finished"]
    said = cli("probe", "my adapters/mine.py:Mine", *chosen, *QUICK, status=1).stdout
    command = re.search(r"^ +famrun (probe (?:.*\\\n)*.*)", said, re.M)[1].replace("\\\n", "")
    [trial] = cli(*shlex.split(command), "--json", status=1).json["trials"]
    assert (trial["scenario"], trial["grace_ms"]) == ("blocking", 400)
    assert "late_effect" in trial["findings"]


def test_a_rerun_command_quotes_shell_metacharacters():
    trial = made(LATE, arguments=["a; rm b", "$(c)"])
    assert shlex.split(trial.rerun)[2:4] == ["a; rm b", "$(c)"]


APPLIED = {
    "asyncio": """
import asyncio
from famrun_runtime_probe import TaskRuntime, run_operation
from fix import run_stoppably
class Mine(TaskRuntime):
    async def submit(self, operation):
        return asyncio.create_task(run_stoppably(run_operation, operation))
""",
    "subprocess": """
import asyncio, threading
from famrun_runtime_probe import TaskRuntime, command_for
from fix import run
class Mine(TaskRuntime):
    async def submit(self, operation):
        self.stop = threading.Event()
        return asyncio.create_task(asyncio.to_thread(run, command_for(operation), self.stop, None))
    async def cancel(self, handle):
        self.stop.set()
""",
    "concurrent.futures": """
import asyncio, concurrent.futures, functools, threading
from famrun_runtime_probe import TaskRuntime, run_operation
from fix import results, submit
class Mine(TaskRuntime):
    pool = concurrent.futures.ThreadPoolExecutor()
    async def submit(self, operation):
        self.stop = threading.Event()
        future = submit(self.pool, self.stop, functools.partial(run_operation, operation))
        return asyncio.create_task(asyncio.to_thread(results, [future], self.stop, None))
    async def cancel(self, handle):
        self.stop.set()
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("runtime", APPLIED)
def test_a_fix_works_as_it_is_printed(cli, runtime):
    chosen = ["--trigger=cancel", "--scenario=finished", "--details"]
    [code] = printed_fixes(cli("probe", f"{runtime}/stoppable", *chosen, *QUICK).stdout)
    Path("fix.py").write_text(code)
    Path("mine.py").write_text(APPLIED[runtime])
    terms = TERMS | {"drain": 20, "triggers": "cancel", "scenarios": ["blocking", "detached"]}
    assert [(it.stopped, it.truthful) for it in probe("mine.py", **terms)] == [(True, True)] * 2


def test_a_wait_that_times_out_is_not_taken_for_a_report_that_the_work_is_over():
    [trial] = probe("concurrent.futures/default", triggers="timeout", scenarios="blocking", **TERMS)
    assert (trial.stopped, trial.truthful, trial.findings) == (False, True, [])


def test_work_that_merely_ran_on_leads_to_its_fix():
    assert re.search(
        r"was not stopped[^[]*Fixed in mine/fix", prose([made(RAN), made(STOPPED, **FIX)])
    )


def test_work_that_ran_on_is_mentioned_beside_another_finding():
    hidden = f'{HELD} gate_opened work.effect work.ended "cancelled'
    assert "was not stopped" in prose([made(hidden)])


def test_a_cell_never_says_stopped_of_a_run_with_a_late_effect():
    log = LATE.replace("work.", "first.")
    assert cell([made(log, "next_step")]) == "partly ran on*"


def test_a_retry_is_not_said_to_have_run_on():
    log = f'{HELD} work.died gate_opened work2.began work2.effect work2.ended "completed'
    assert cell([made(log)]) == "ran again"


def test_a_fix_that_builds_on_another_is_credited_only_with_what_it_adds():
    trials = [made(RAN), made(RAN, "twice"), made(STOPPED, **FIX), made(RAN, "twice", **FIX)]
    trials += [made(STOPPED, it, configuration="more", mends="fix") for it in ("blocking", "twice")]
    credits = re.findall(r"(mine/\w+), for ([^.]+)", prose(trials))
    assert credits[:2] == [
        ("mine/fix", "a blocking call"),
        ("mine/more", "a blocking call stopped twice"),
    ]


def test_a_trial_shows_what_a_fix_did_even_where_it_gets_no_credit():
    trials = [made(LATE), made(STOPPED, "twice"), made(STOPPED, **FIX), made(RAN, "twice", **FIX)]
    page = "".join(page_of(trials))
    assert re.search(r"gives: stopped\. [^.]*not credited[^.]* cancel/twice", page)


def test_the_models_view_of_a_stopped_call_is_quoted_only_from_work_that_stopped():
    def told(text):
        trial = made(text)
        trial.events.append({"kind": "told_model", "ms": 9, "text": "It ran.", "receipts": []})
        return prose([trial])

    assert 'before its effect: "It ran."' in told(STOPPED)
    assert "It ran." not in told(LATE)


@pytest.mark.parametrize(
    ("reader", "suits", "does_not"),
    [
        ({}, "stoppable.call", "maintainers"),
        ({"is_python": False}, "under `famrun stoppable`", "stoppable."),
        ({"is_python": False, "is_product": True}, "sleep 20; touch effect", "stoppable."),
    ],
)
def test_advice_suits_its_reader(reader, suits, does_not):
    said = prose([made(LATE, **reader)])
    assert suits in said
    assert does_not not in said


@pytest.mark.parametrize(
    ("scenario", "survives"),
    [("child", "kill $!"), ("stubborn", "kill -- -$!"), ("detached", "kill -9 -- -$!")],
)
def test_a_command_to_try_by_hand_survives_what_its_scenario_does(tmp_path, scenario, survives):
    waits = "until [ -e go ]; do sleep 0.02; done"
    command = by_hand.COMMANDS[scenario].replace("sleep 20", f"touch began; {waits}", 1)
    script = f'set -m; bash -c "$0" & until [ -e began ]; do sleep 0.02; done; {survives}; touch go'
    subprocess.run(["bash", "-c", script, command], cwd=tmp_path, check=True)
    eventually((tmp_path / "effect").exists)


def test_every_row_of_a_table_has_the_same_cases_and_says_what_was_called():
    about = {"called": "`stop()`", "mode": "threads", "settings": "two slots", "drain_ms": 0}
    trials = [made(LATE, **about), made(STOPPED, **FIX), made(STOPPED, "cooperative", runtime="b")]
    lines = [line for line in markdown_of(trials) if line.startswith("|")]
    cells = [[text.strip() for text in line.split("|")[1:-1]] for line in lines]
    assert cells[2:] == [
        [
            "mine",
            "`stop()`",
            "threads; two slots; `drain = 0`",
            "-",
            "-",
            r"ran on\*",
            "-",
            "-",
            "`fix` stops all",
        ],
        ["b", "", "", "-", "stopped", "-", "-", "-", ""],
    ]
