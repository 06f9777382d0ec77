"""Nested keepers, a keeper that is killed, and systems that hide processes or lack pidfds."""

import os
import shlex
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from famrun import stoppable
from famrun.stoppable import process
from support.episodes import require
from support.trees import FAMRUN, TREES, as_nobody

PYTHON_OWNER = [
    sys.executable,
    "-c",
    "import sys, famrun; famrun.stoppable.run(sys.argv[1:], grace=60)",
]


def sigterms_heard(gate):
    """Wait for a first SIGTERM and 0.3 s more, release the work, and count its SIGTERMs."""
    assert gate.heard() == b"t"
    assert not gate.is_deserted(0.3)
    gate.open()
    return 1 + b"".join(iter(gate.heard, b"")).count(b"t")


@pytest.mark.parametrize(
    "inner", [[*FAMRUN, "--grace=60"], PYTHON_OWNER, [*FAMRUN, "--grace=60"] * 2]
)
def test_nested_work_gets_one_sigterm(gate, inner):
    with stoppable.Process([*inner, *gate.held("tidy")], grace=60) as outer:
        gate.reached()
        outer.stop()
        assert sigterms_heard(gate) == 1


def test_work_that_is_being_stopped_gets_no_second_sigterm_from_outside(gate):
    with stoppable.Process([*FAMRUN, "--grace=60", *gate.held("tidy")], grace=60) as outer:
        gate.reached()
        [inner] = [
            it for it in psutil.Process().children(recursive=True) if "stoppable" in it.cmdline()
        ]
        inner.terminate()
        assert gate.heard() == b"t"
        outer.stop()
        assert not gate.is_deserted(0.3)
        gate.open()
        assert b"t" not in b"".join(iter(gate.heard, b""))


def test_a_python_program_with_threads_hears_sigterm_at_once(gate, thread):
    source = """
import signal, subprocess, sys, threading
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
for _ in range(8):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
subprocess.Popen(sys.argv[1:])
threading.Event().wait()
"""
    for _ in range(5):
        cancel = threading.Event()
        command = [sys.executable, "-S", "-c", source, *gate.held()]
        running = thread(stoppable.run, command, cancel=cancel, grace=10)
        gate.reached()
        cancel.set()
        assert running.exception().ending.returncode == 7


@pytest.mark.parametrize(
    "tree", ["a double fork with setsid", "the child ignores SIGTERM", "a chain of forks"]
)
def test_the_command_line_ends_the_work_if_its_keeper_is_killed(gate, tree):
    command = [*FAMRUN, "--grace=0.05", *gate.command(TREES[tree])]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as owner:
        gate.reached()
        [keeper] = psutil.Process(owner.pid).children()
        assert (keeper.name(), keeper.cmdline()[0]) == ("work-keeper", "work-keeper")
        assert not any(keeper.cmdline()[1:])
        keeper.kill()
        assert b"so all the work was stopped" in owner.stderr.read()
    assert owner.returncode == 125
    assert gate.is_deserted()


def test_a_process_substitution_of_the_shell_is_spared_when_the_keeper_is_killed():
    work = shlex.join([*FAMRUN, "sh", "-c", "echo text; kill -KILL $PPID; sleep 60"])
    script = f"{work} > >(sleep 0.5; cat)"
    assert subprocess.run(["bash", "-c", script], capture_output=True).stdout == b"text\n"


def test_a_script_with_no_shebang_runs_as_in_a_shell(tmp_path):
    script = tmp_path / "script"
    script.write_text('echo "$0" "$1"; exit 3\n')
    script.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def seen(*wrapper):
        done = subprocess.run([*wrapper, "script", "a b"], env=environment, capture_output=True)
        return done.returncode, done.stdout

    assert seen(*FAMRUN) == seen("timeout", "60") == (3, f"{script} a b\n".encode())


def test_a_process_group_whose_leader_is_outside_the_pid_namespace():
    private = [require("unshare"), "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*private, "true"]).returncode != 0:
        pytest.skip("this system does not allow a PID namespace")
    assert subprocess.check_output([*private, *FAMRUN, "echo", "hi"]) == b"hi\n"


def test_the_command_line_imports_no_slow_module():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *FAMRUN[1:], "true"], capture_output=True
    )
    loaded = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    assert b"famrun.keeper.keeping" in loaded
    assert loaded.isdisjoint([b"click", b"subprocess", b"signal", b"socket"])


@pytest.fixture
def no_pidfd(monkeypatch):
    pretence = "import keeper.linux as it; it._PIDFD_OPEN = 2**20"
    start = process._START_KEEPER.replace("; main()", f"; {pretence}; main()")
    monkeypatch.setattr(process, "_START_KEEPER", start)


@pytest.mark.usefixtures("no_pidfd")
@pytest.mark.parametrize("tree", ["a double fork with setsid", "a chain of forks"])
def test_without_pidfds_best_effort_still_adopts_orphans(gate, tree):
    with pytest.raises(stoppable.CannotStop, match="Nothing was started"):
        stoppable.run("true")
    with stoppable.Process(gate.command(TREES[tree]), grace=0.05, best_effort=True):
        gate.reached()
    assert gate.is_deserted()


@pytest.mark.parametrize(
    ("tree", "status"), [("{} hidden daemon", 0), ("{} hidden deaf; true", 143)]
)
def test_a_process_that_proc_hides_is_ended(gate, tree, status):
    """With `hidepid=2`, a user cannot see their own process once it is not dumpable."""
    mount = 'mount -t proc -o hidepid=2,gid=1 proc /proc && exec "$@"'
    private = [require("unshare"), "--mount", "sh", "-c", mount, "sh", *as_nobody()]
    if subprocess.run([*private, "true"]).returncode != 0:
        pytest.skip("this system does not allow a mount namespace")
    with subprocess.Popen([*private, *FAMRUN, "--grace=0.05", *gate.command(tree)]) as owner:
        gate.reached()
        if status:
            owner.send_signal(signal.SIGTERM)
        assert owner.wait(30) == status
    assert gate.is_deserted()
