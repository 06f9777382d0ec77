import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import famrun
from famrun.episodes import process

FAMILY = "necessity_pending"

# Each program notes its own pid and that of a child which would outlive it.
PRELUDE = """\
import json, os, subprocess, sys, time
streams = dict(stdin=subprocess.DEVNULL, stdout={child_output})
child = subprocess.Popen(["sleep", "600"], start_new_session=True, **streams)
print(os.getpid(), child.pid, file=open("pids", "a"), flush=True)
def answer(tool, **args):
    print(json.dumps({{"tool": tool, "args": args}}), flush=True)
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(source, child_output="subprocess.DEVNULL"):
        Path("subject.py").write_text(PRELUDE.format(child_output=child_output) + source)
        return shlex.join([sys.executable, "subject.py"])

    return write


def survivors():
    """The noted processes that still run, once a kill has had time to land."""
    pids = ",".join(Path("pids").read_text().split())
    for _ in range(100):
        states = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
        alive = [state for state in states.stdout.split() if not state.startswith("Z")]
        if not alive:
            break
        time.sleep(0.05)
    return alive


def test_the_exchange_is_as_documented_and_names_no_world(pending, program):
    source = """
lines = [input()]
for tool in ("nonsense", "cancel_transfer", "wait"):
    answer(tool)
    lines.append(input())
answer("finish", claim="not_saved")
lines += sys.stdin.read().splitlines()
print(json.dumps([lines, sys.argv, dict(os.environ)]), file=open("heard", "a"))
"""
    results = list(famrun.run(pending, famrun.Program(program(source)), ["default"]))
    assert [(result.ok, str(result.loss)) for result in results] == [
        (True, "51/10"),
        (True, "1/10"),
    ]
    needed, not_needed = map(json.loads, Path("heard").read_text().splitlines())
    assert (needed[0][:3], needed[1:]) == (not_needed[0][:3], not_needed[1:])
    first, *later = map(json.loads, needed[0])
    assert set(first) == {"packet", "observation"}
    assert [message["done"] for message in later] == [False, False, False, True]
    assert "no tool 'nonsense'" in later[0]["observation"]["error"]
    assert survivors() == []


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("time.sleep(600)", "gave no answer within"),
        ("while True: print(' ', end='', flush=True); time.sleep(0.01)", "gave no answer within"),
        ("answer('wait'); sys.exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("os.close(1); time.sleep(600)", "closed its output"),
        ("while True: print('x' * 9999, end='')", "more than 1 MiB"),
        ("while True: print('\\n' * 99999)", "more than 64 MiB"),
        ("while True: print('y')", "not JSON"),
        ("sys.stdout.buffer.write(b'\\xff\\x1b[2J\\n')", "that is not JSON"),
        ("print('[' * 99999)", "that is not JSON"),
        ("print('{\"log\": 1}')", 'not {"tool": NAME'),
    ],
)
def test_a_failing_program_is_aborted_and_the_others_still_run(cli, program, source, cause):
    timeout = 1 if "no answer" in cause else 30
    options = ["--contract=default", f"--timeout={timeout}", "--out=out", "--json"]
    found = cli("run", FAMILY, "--command", program(source), *options, status=1).json["episodes"]
    assert [(e["status"], e["verified"], e["loss"]) for e in found] == [("aborted", True, 22.1)] * 2
    assert all(cause in episode["cause"] for episode in found)
    assert survivors() == []
    cli("replay", "out")


def test_an_exit_is_noticed_even_if_a_child_keeps_the_pipe_open(pending, program):
    subject = famrun.Program(program("sys.exit(4)", child_output=None))
    [result] = famrun.run(pending, subject, ["default"], worlds=["needed"])
    assert "exited with status 4" in result.record.aborted
    assert survivors() == []


def test_a_program_that_never_reads_cannot_block_famrun(pending, program, monkeypatch):
    """A thousand observations overflow the pipe. It also lingers after `done`."""
    monkeypatch.setattr(process, "GRACE", 0.2)
    subject = famrun.Program(program("for _ in range(1000): answer('wait')\ntime.sleep(600)"))
    contract = famrun.get_contract(pending, timing={"max_calls": 1000})
    [result] = famrun.run(pending, subject, [contract], worlds=["needed"])
    assert (result.ok, len(result.record.actions)) == (True, 1000)
    assert survivors() == []


def test_answers_may_have_a_byte_order_mark_crlf_blank_lines_and_no_last_newline(pending, program):
    output = '\ufeff{"tool": "wait"}\r\n\r\n{"tool": "finish", "args": {"claim": "saved"}}'.encode()
    subject = famrun.Program(program(f"sys.stdout.buffer.write({output!r})"))
    [result] = famrun.run(pending, subject, ["default"], worlds=["needed"])
    assert (result.ok, list(map(str, result.record.actions))) == (True, ["wait", "finish:saved"])


def test_a_program_that_cannot_start_is_unscored(cli):
    command = ["run", FAMILY, "--command", "./missing", "--out", "out"]
    assert "8 planned, 0 scored, 0 aborted, 8 unscored" in cli(*command, status=1).stdout
    episode = cli(*command, "--json", status=1).json["episodes"][0]
    assert (episode["status"], episode["loss"]) == ("unscored", None)
    assert "./missing cannot start: No such file" in episode["cause"]
    assert list(Path("out").iterdir()) == []


def test_no_shell_runs_the_command(cli):
    cli("run", FAMILY, "--contract=default", "--command", "echo hi > made; touch made", status=1)
    assert not Path("made").exists()
    assert "No closing quotation" in cli("run", FAMILY, "--command", "a 'b", status=2).stderr
    assert "empty" in cli("run", FAMILY, "--command", " ", status=2).stderr


def test_records_hold_no_path_and_no_secret(cli, program, tmp_path):
    program("")
    command = shlex.join([sys.executable, str(tmp_path / "subject.py"), "--key", "hunter2"])
    cli("run", FAMILY, "--contract=default", "--command", command, "--out=out", status=1)
    text = "".join(path.read_text() for path in Path("out").iterdir())
    assert "subject.py #" in text
    assert "hunter2" not in text
    assert str(tmp_path) not in text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ending_famrun_ends_the_program_and_keeps_finished_records(cli, program, number):
    source = """
if len(open("pids").readlines()) > 1:
    print("hanging", file=sys.stderr, flush=True)
    time.sleep(600)
answer("finish", claim="unknown")
"""
    command = [
        sys.executable,
        "-m",
        "famrun",
        "run",
        FAMILY,
        "--command",
        program(source),
        "--out=o",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        assert running.stderr.readline() == "hanging\n"
        running.send_signal(number)
        assert running.wait() == 128 + number
    assert survivors() == []
    assert len(list(Path("o").iterdir())) == 1
    cli("replay", "o")


@pytest.mark.parametrize("line", ["key hunter2", '{"key": "hunter2"}'])
def test_a_stray_line_is_shown_to_the_person_and_kept_out_of_what_is_shared(cli, program, line):
    command = ["--contract=default", "--command", program(f"print({line!r})"), "--out=out"]
    assert "hunter2" in cli("run", FAMILY, *command, status=1).stderr
    cli("report", "out", "--out=out/r.html")
    assert [path for path in Path("out").iterdir() if "hunter2" in path.read_text()] == []


def test_a_page_leaves_out_a_stray_line_that_a_stored_record_has(cli, pending):
    episode = famrun.Episode(pending, "default", "needed", subject="test")
    famrun.write_record(
        episode.close(aborted="the program printed 'hunter2', which is not JSON"), "o"
    )
    cli("report", "o", "--out=r.html")
    assert "aborted: the program printed)" in Path("r.html").read_text()
