"""When a call returns or raises, none of its processes is left.

The tests order events with a `Gate`, a socket at which the work waits, and not with sleeps.
"""

import asyncio
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import types

import anyio
import psutil
import pytest

from famrun import stoppable
from famrun.keeper import linux
from famrun.keeper.procfs import Entry
from support.episodes import ROOT
from support.trees import LEAVES_A_DAEMON, TREES, as_nobody

OWNER = "import sys; from famrun import stoppable; stoppable.run(sys.argv[1:], grace=0.05)"


def the_keeper():
    children = psutil.Process().children()
    living = [each for each in children if each.status() != psutil.STATUS_ZOMBIE]
    [keeper] = [each for each in living if each.name() == "work-keeper"]
    return keeper


@pytest.mark.parametrize("tree", TREES)
def test_an_event_stops_it_all(gate, thread, tree):
    cancel = threading.Event()
    running = thread(stoppable.run, gate.command(TREES[tree]), cancel=cancel, grace=0.05)
    gate.reached()
    assert not gate.is_deserted()
    cancel.set()
    with pytest.raises(stoppable.Stopped):
        running.result()
    assert gate.is_deserted()


@pytest.mark.parametrize("tree", TREES)
def test_a_cancelled_task_stops_it_all(gate, tree):
    async def main():
        task = asyncio.create_task(stoppable.arun(gate.command(TREES[tree]), grace=0.05))
        await asyncio.to_thread(gate.reached)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert gate.is_deserted()

    asyncio.run(main())


def test_a_command_that_leaves_a_daemon_has_finished_and_the_daemon_is_stopped(gate):
    endings = []
    done = stoppable.run(gate.command(LEAVES_A_DAEMON), capture_output=True, on_end=endings.append)
    gate.reached()
    assert gate.is_deserted()
    assert (done.returncode, endings[0].stopped, endings[0].leftovers) == (0, False, 1)


def test_a_daemon_may_linger_until_the_block_is_left(gate):
    with stoppable.Process(gate.command(LEAVES_A_DAEMON), linger=True) as process:
        gate.reached()
        assert process.wait(0.3) is None
        assert not gate.is_deserted()
    assert gate.is_deserted()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@pytest.mark.parametrize("tree", ["the child ignores SIGTERM", "a double fork with setsid"])
def test_the_owners_death_stops_it_all(gate, tree, kill):
    command = [sys.executable, "-c", OWNER, *gate.command(TREES[tree])]
    with subprocess.Popen(command, start_new_session=True) as owner:
        gate.reached()
        kill(owner.pid, signal.SIGKILL)
    assert gate.is_deserted(30)


def test_the_owners_death_is_seen_though_its_fork_lives(gate):
    source = """
import os, sys
from famrun import stoppable
with stoppable.Process(sys.argv[1:]):
    if os.fork() == 0:
        print(flush=True)
        os.read(0, 1)
        os._exit(0)
    os.wait()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", source, *gate.held()], **pipes) as owner:
        owner.stdout.readline()
        gate.reached()
        owner.kill()
        assert gate.is_deserted(30)


def test_a_second_cancel_still_waits_for_the_work(gate):
    async def main():
        task = asyncio.create_task(stoppable.arun(gate.held("tidy"), grace=60))
        await asyncio.to_thread(gate.reached)
        task.cancel()
        assert await asyncio.to_thread(gate.heard) == b"t"
        for _ in range(20):
            task.cancel()
            await asyncio.sleep(0)
        assert not task.done()
        gate.open()
        await asyncio.wait([task])
        assert task.cancelled()
        assert gate.is_deserted()

    asyncio.run(main())


def test_a_second_ctrl_c_still_waits_for_the_work(gate):
    source = "import sys; from famrun import stoppable; stoppable.run(sys.argv[1:], grace=60)"
    command = [sys.executable, "-c", source, *gate.held("tidy")]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as owner:
        gate.reached()
        owner.send_signal(signal.SIGINT)
        assert gate.heard() == b"t"
        for _ in range(3):
            owner.send_signal(signal.SIGINT)
            with pytest.raises(subprocess.TimeoutExpired):
                owner.wait(0.3)
        gate.open()
    assert owner.returncode == -signal.SIGINT
    assert gate.is_deserted()


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_an_anyio_scope_waits_without_spinning(gate, backend, monkeypatch):
    waits, wait_readable = [], anyio.wait_readable
    monkeypatch.setattr(anyio, "wait_readable", lambda it: waits.append(it) or wait_readable(it))

    async def main():
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: stoppable.arun(gate.held("deaf"), grace=0.2))
            await anyio.to_thread.run_sync(gate.reached)
            group.cancel_scope.cancel()
        assert gate.is_deserted()

    anyio.run(main, backend=backend)
    assert len(waits) <= 3


def test_an_enclosing_timeout_still_times_out(gate):
    async def main():
        async with asyncio.timeout(None) as limit:
            reaching = asyncio.create_task(asyncio.to_thread(gate.reached))
            reaching.add_done_callback(lambda _: limit.reschedule(0))
            await stoppable.arun(gate.held("deaf"), grace=0.05)

    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert gate.is_deserted()


def test_a_cancelled_caller_learns_that_the_work_had_finished(gate):
    endings = []

    async def main():
        command = gate.command("{}; echo done")
        task = asyncio.create_task(
            stoppable.arun(command, capture_output=True, on_end=endings.append)
        )
        await asyncio.to_thread(gate.reached)
        keeper = the_keeper()
        gate.open()
        os.waitid(os.P_PID, keeper.pid, os.WEXITED | os.WNOWAIT)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(main())
    assert endings == [stoppable.Ending(False, returncode=0, stdout=b"done\n", stderr=b"")]


def test_work_that_exits_with_status_0_on_sigterm_counts_as_stopped(gate, thread):
    cancel = threading.Event()
    running = thread(stoppable.run, gate.command("trap 'exit 0' TERM; {} & wait"), cancel=cancel)
    gate.reached()
    cancel.set()
    assert running.exception().ending.returncode == 0


def test_a_handler_may_start_a_process_to_tidy_up(gate, thread):
    cancel = threading.Event()
    command = gate.command("trap '/bin/echo tidied; exit 1' TERM; {} & wait")
    running = thread(stoppable.run, command, cancel=cancel, grace=60, capture_output=True)
    gate.reached()
    cancel.set()
    assert running.exception().ending.stdout == b"tidied\n"


@pytest.mark.slow
def test_a_stop_does_not_trigger_the_next_step_of_a_pipeline_or_script(gate, thread):
    """A consumer that saw the end of its input would act, and so would a shell's next command."""
    command = gate.command("set -m; {} | { read line; echo acted; }; echo went on")
    for _ in range(30):
        cancel = threading.Event()
        running = thread(stoppable.run, command, cancel=cancel, capture_output=True)
        gate.reached()
        cancel.set()
        assert running.exception().ending.stdout == b""


def test_a_keeper_inside_a_keeper(gate, thread):
    cancel, inner = threading.Event(), shlex.join([sys.executable, "-c", OWNER])
    running = thread(stoppable.run, gate.command(f"{inner} setsid -w {{}} deaf"), cancel=cancel)
    gate.reached()
    cancel.set()
    assert isinstance(running.exception(), stoppable.Stopped)
    assert gate.is_deserted()


def test_a_process_whose_first_thread_has_ended_is_not_taken_for_dead(gate):
    source = """
import ctypes, os, threading, time
threading.Thread(target=time.sleep, args=[1000]).start()
ctypes.CDLL(None).pthread_exit(None)
"""
    with pytest.raises(subprocess.TimeoutExpired):
        stoppable.run([sys.executable, "-c", source], timeout=0.3, grace=0)


def test_a_reused_id_is_not_signalled():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        former = Entry(stranger.pid)
        former.started -= 1
        tree = types.SimpleNamespace(_has_pidfd=True)
        assert not linux.LinuxTree.signal(tree, former, signal.SIGKILL)
    assert stranger.returncode == 0


def test_a_keeper_that_was_killed_is_an_exception(gate, thread):
    running = thread(stoppable.run, gate.command(TREES["setsid"]), capture_output=True)
    gate.reached()
    keeper = the_keeper()
    keeper.kill()
    with pytest.raises(stoppable.CannotStop, match=r"killed by signal 9.*may still be running"):
        running.result()
    assert not gate.is_deserted()


@pytest.mark.usefixtures("no_subreaper")
def test_where_a_process_could_escape_nothing_starts(tmp_path):
    with pytest.raises(stoppable.CannotStop, match="Nothing was started"):
        stoppable.run(["touch", tmp_path / "made"])
    assert not (tmp_path / "made").exists()


@pytest.mark.usefixtures("no_subreaper")
@pytest.mark.parametrize("tree", list(TREES)[:6])
def test_best_effort_stops_all_that_it_can_see(gate, tree):
    with stoppable.Process(gate.command(TREES[tree]), grace=0.05, best_effort=True):
        gate.reached()
    assert gate.is_deserted()


@pytest.mark.slow
def test_all_of_this_holds_for_a_user_who_is_not_root():
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow"]
    environment = os.environ | {"USER": "nobody", "LOGNAME": "nobody", "HOME": "/nonexistent"}
    command = [*as_nobody(), *tests, __file__]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_a_process_that_became_another_user_is_an_exception(gate):
    become = ["setpriv", "--reuid=65533", "--keep-groups"]
    command = [*as_nobody("setuid"), sys.executable, "-c", OWNER, *become, *gate.held("daemon")]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as owner:
        gate.reached()
        owner.wait()
        gate.open()
        assert re.search(rb"CannotStop: Process \d+ .*another user", owner.stderr.read())
