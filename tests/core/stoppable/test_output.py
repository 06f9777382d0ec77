"""A command's output arrives as it does without `stoppable`, and what is ended is named."""

import gzip
import os
import shlex
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from famrun import stoppable
from famrun.keeper import procfs
from famrun.keeper.named_pipes import pipes_named_by
from support.trees import FAMRUN, LEAVES_A_DAEMON, TREES

CLOSES_ITS_INPUT = shlex.join(
    [
        *(sys.executable, "-S", "-c"),
        "import os, time; data = os.read(0, 99); os.close(0); open('ready', 'w');"
        "time.sleep(0.3); os.write(1, data)",
    ]
)
SERVER = shlex.join(
    [
        *(sys.executable, "-S", "-c"),
        "import socket, time; time.sleep(0.1); socket.create_server(('127.0.0.1', 0)).accept()",
    ]
)

# It is busy for longer than an idle process is given.
LISTENS_AND_WORKS = shlex.join(
    [
        *(sys.executable, "-S", "-c"),
        "import os, socket, time; server = socket.create_server(('127.0.0.1', 0));"
        "data = os.read(0, 99); open('ready', 'w'); end = time.time() + 1.5\n"
        "while time.time() < end: sum(range(100000)); time.sleep(0.005)\n"
        "os.write(1, data)",
    ]
)
STARTS_A_DAEMON = shlex.join(
    [sys.executable, "-S", "-c", "import subprocess; subprocess.Popen(['sleep', '60'])"]
)
LINE = b"text\n"


def through_a_socket(script, data, *, output="None"):
    """A command that starts `script` as Node's `spawn` does, gives it `data` and does not wait."""
    code = (
        "import socket, subprocess, time; ours, its = socket.socketpair();"
        f"subprocess.Popen(['sh', '-c', {script!r}], stdin=its, stdout={output});"
        f"ours.sendall({data!r}); time.sleep(0.1)"
    )
    return shlex.join([sys.executable, "-S", "-c", code])


CONSUMERS = [
    "seq 50000 > >(sort -r)",
    "echo quick > >(cat)",
    "exec > >(tee log); seq 20000",
    "exec > >(tee log) 2> >(sleep 0.2; tr a-z A-Z); echo text >&2",
    "seq 99999 | tee >(gzip | gunzip | tail -1) > /dev/null",
    "seq 3 > >(while read line; do sleep 0.1; echo $line; done)",
    "seq 3 > >(sort -r | (sleep 0.2; cat))",
    "seq 3 > >(cat > copy; sleep 0.2; exec cat copy)",
    "seq 3 > >(cat > spool; while read line; do sleep 0.1; echo $line; done < spool); sleep 0.05",
    f"{through_a_socket('sleep 0.3; cat >&2', b'x', output='its')} 2>&1",
    through_a_socket("read line; sleep 0.3; echo $line", LINE),
    "seq 3 > >(cat > copy; exec sh -c 'sleep 0.3; cat' < copy); sleep 0.1",
    "seq 3 > >(cat > copy; touch -d 2001-01-01 copy; exec sh -c 'sleep 0.3; cat' < copy); sleep .1",
    "seq 3 > >(setsid sh -c 'sleep 0.3; cat'); sleep 0.1",
    "seq 3 > >(setsid sh -c 'cat > copy; sleep 1.5; cat copy'); sleep 0.1",
    "seq 3 | setsid -f sh -c 'sleep 0.3; cat'",
    "mkfifo pipe; setsid sh -c 'sleep 0.3; cat' < pipe & seq 3 > pipe",
    "seq 3 > >(exec 3<&0 < /dev/null; read line <&3; sleep 0.3; echo $line); sleep 0.1",
    f"seq 3 > >(exec {LISTENS_AND_WORKS}); until [ -e ready ]; do sleep 0.01; done",
    f"{through_a_socket('read line; sleep 0.3; echo $line >&2', LINE, output='its')} 2>&1",
    "set -m; seq 3 > >(sleep 0.2; cat)",
    "mkfifo pipe; (sleep 0.1; exec sort -r) < pipe & seq 3 > pipe",
    "mkfifo pipe; sort -r pipe & seq 50000 > pipe",
    "mkfifo pipe; sh -c 'cat $0 > copy; sleep 0.3; cat copy' pipe & seq 3 > pipe; sleep 0.1",
    "mkfifo pipe; (cat pipe > copy; sleep 0.3; cat copy) & seq 3 > pipe; sleep 0.1",
    "mkfifo pipe; (sort < pipe > copy; sleep 0.3; cat copy) & seq 3 > pipe; sleep 0.1",
    "seq 3 > >(sleep 0.2; cat); kill -SEGV $$",
    f"echo text > >(exec {CLOSES_ITS_INPUT}); until [ -e ready ]; do sleep 0.01; done",
]


def unwrapped(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True).stdout


def by_run(command, folder):
    return stoppable.run(command, cwd=folder, capture_output=True, grace=0).stdout


def keeping_background(command, folder):
    return stoppable.run(command, cwd=folder, capture_output=True, keep_background=True).stdout


def by_command_line(command, folder):
    done = subprocess.run([*FAMRUN, "--grace=0", *command], cwd=folder, capture_output=True)
    assert done.stderr == b""
    return done.stdout


@pytest.mark.parametrize("script", CONSUMERS, ids=lambda script: script[:40])
def test_a_consumer_gets_to_finish(script, tmp_path, thread):
    outputs = []
    for way in (unwrapped, by_run, keeping_background, by_command_line):
        folder = tmp_path / way.__name__
        folder.mkdir()
        outputs.append(thread(way, ["bash", "-c", script], folder))
    expected, *others = (output.result() for output in outputs)
    assert expected
    assert [(len(output), output == expected) for output in others] == [(len(expected), True)] * 3


def test_an_archive_is_whole_when_the_call_returns(tmp_path):
    stoppable.run(["bash", "-c", "seq 300000 | tee >(gzip > o.gz) > /dev/null"], cwd=tmp_path)
    assert gzip.decompress((tmp_path / "o.gz").read_bytes()).split()[-1] == b"300000"


def test_a_consumer_that_holds_its_own_input_open_gets_what_it_was_sent():
    # zsh's `coproc { ... }` does this. Without `stoppable`, it would wait for more input for ever.
    script = "seq 3 > >(exec 3> /dev/stdin; sleep 0.3; cat); sleep 0.1"
    done = stoppable.run(["bash", "-c", script], capture_output=True, timeout=20)
    assert done.stdout == b"1\n2\n3\n"


def test_a_daemon_that_inherited_the_consumers_pipe_is_ended_and_nothing_is_lost():
    endings = []
    script = "exec > >(sort -r); trap '' TERM; sleep 60 & seq 3"
    done = stoppable.run(
        ["bash", "-c", script], capture_output=True, grace=0.05, on_end=endings.append
    )
    assert done.stdout == b"3\n2\n1\n"
    assert endings[0].leftover_commands == ("sleep 60",)


@pytest.mark.parametrize(
    "script",
    [
        "tail -f /dev/null | cat &",
        "sleep 60 | { cat; echo acted; } &",
        "sleep 60 | { trap '' TERM; cat; sleep 60; } & seq 3 > >(sleep 0.1; cat > /dev/null)",
        "cat < <(sleep 60) &",
        "mkfifo pipe; cat pipe &",
        "mkfifo pipe; while :; do cat pipe > /dev/null; done & echo text > pipe; sleep 0.1",
        "echo text | setsid -f sleep 60 < /dev/null",
        "setsid -f sleep 60",
        "exec 3< <(seq 3); sleep 60 & sleep 0.05",
        f"echo text > >(exec {SERVER})",
        f"echo text | setsid -f {SERVER}",
        "sleep 60 <&0 &",
        "sleep 60 <&- &",
        "(sleep 60; :) <&- & sleep 0.05",
        "(echo text | sleep 60; :) & sleep 0.05",
        f"while read port; do {SERVER} & done <<< 0",
        f"({SERVER}; :) <<< password &",
        through_a_socket("sleep 60", b"", output="its"),
        "echo text > file; sleep 60 < file &",
        f"echo text > file; sleep 0.05; {STARTS_A_DAEMON} < file",
        "mkfifo ready; (echo > ready; sleep 60) & read line < ready",
        "nohup sleep 60 > /dev/null 2>&1 &",
        "while :; do :; done &",
        "seq 3 > >(cat > /dev/null; sleep 60 < /dev/null & sleep 0.2)",
    ],
)
def test_a_background_job_is_no_consumer(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    endings = []
    done = stoppable.run(
        ["bash", "-c", script],
        input=b"",
        capture_output=True,
        grace=0.05,
        timeout=20,
        on_end=endings.append,
    )
    assert done.stdout == b""
    assert endings[0].leftovers > 0


@pytest.mark.parametrize(("waits_in", "has_opened"), [(b"pipe_write", True), (b"fifo_open", False)])
def test_the_kernel_is_asked_again_where_a_process_sleeps(
    waits_in, has_opened, tmp_path, monkeypatch
):
    """On a busy machine, it has no answer for a while after the process has gone to sleep."""
    os.mkfifo(tmp_path / "pipe")
    answers, read = iter([b"0", b"0", waits_in]), procfs.read
    monkeypatch.setattr(procfs, "read", lambda it: next(answers) if "wchan" in it else read(it))
    with subprocess.Popen(["cat", "pipe"], cwd=tmp_path) as reader:
        while (entry := procfs.Entry(reader.pid)).state != b"S":
            os.sched_yield()
        named = pipes_named_by(entry)
        reader.kill()
    assert bool(named) == has_opened


def test_a_stop_ends_a_consumer_and_says_that_the_work_had_not_finished(gate, thread):
    cancel = threading.Event()
    running = thread(stoppable.run, gate.command("seq 3 > >(cat; {})"), cancel=cancel)
    gate.reached()
    cancel.set()
    assert isinstance(running.exception(), stoppable.Stopped)
    assert gate.is_deserted()


def test_the_timeout_ends_a_consumer():
    command = [*FAMRUN, "--timeout=0.3", "bash", "-c", "seq 3 > >(sleep 60)"]
    assert subprocess.run(command).returncode == 124


def test_the_command_line_names_what_it_ended():
    script = "(exec -a $'dev\\e[2Jserver' sleep 60) & exit 3"
    done = subprocess.run([*FAMRUN, "bash", "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "")
    assert "ended 1 process" in done.stderr
    assert "dev\\x1b[2Jserver 60" in done.stderr


@pytest.mark.slow
def test_the_command_line_says_which_background_job_it_waits_for():
    command = [*FAMRUN, "bash", "-c", "sleep 60 <<< text &"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as running:
        assert b"is waiting for" in running.stderr.readline()
        assert running.stderr.readline().strip() == b"sleep 60"
        [keeper] = psutil.Process(running.pid).children()
        assert sum(keeper.cpu_times()[:2]) < 1
        running.terminate()


@pytest.mark.slow
def test_a_call_from_python_says_it_too_and_not_in_the_captured_output():
    code = (
        "from famrun import stoppable;"
        "stoppable.run('echo text | setsid -f sleep 60', shell=True, capture_output=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as running:
        assert b"is waiting for" in running.stderr.readline()
        assert running.stderr.readline().strip() == b"sleep 60"
        running.terminate()


def test_keep_background_spares_what_a_finished_command_left(gate):
    command = [*FAMRUN, "--keep-background", "--", *gate.command(LEAVES_A_DAEMON)]
    assert subprocess.run(command).returncode == 0
    gate.reached()
    assert not gate.is_deserted(0.2)


def test_a_kept_background_process_may_go_on_printing(gate):
    command = gate.command("({}; seq 100000; {}) & echo started")
    assert stoppable.run(command, capture_output=True, keep_background=True).stdout == b"started\n"
    gate.reached()
    gate.open()
    gate.reached()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_keep_background_spares_nothing_on_a_stop(gate, number):
    command = [*FAMRUN, "--keep-background", *gate.command(TREES["a double fork with setsid"])]
    with subprocess.Popen(command) as running:
        gate.reached()
        running.send_signal(number)
    assert gate.is_deserted(30)


def test_keep_background_spares_nothing_of_a_command_that_was_killed(gate):
    stoppable.run(gate.command(f"{LEAVES_A_DAEMON}; kill -KILL $$"), keep_background=True)
    gate.reached()
    assert gate.is_deserted()


def test_an_outer_stop_ends_what_an_inner_keep_background_left(gate, thread):
    shell = shlex.join([*FAMRUN, "--keep-background", *gate.command(LEAVES_A_DAEMON)])
    with stoppable.Process(f"{shell}; echo done; cat", shell=True, stdin=-1, stdout=-1) as agent:
        assert agent.stdout.readline() == b"done\n"
        gate.reached()
        assert not gate.is_deserted()
    assert gate.is_deserted()
