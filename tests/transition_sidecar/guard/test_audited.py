"""The audit of a real guard: what it must not pass, and whom it must not accuse."""

import contextlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from famrun_transition_sidecar.decisions import Sidecar
from famrun_transition_sidecar.guard import Guard, Halted, Root, Stopped
from support.guards import AUDIT, EVIDENCE, FINISH, GRANT, STOP, audited, denial, output_of


def checks(found):
    return {each["check"] for each in found["findings"]}


def pause(guard, registry, trigger="revocation"):
    registry.revoke(trigger)
    denial(guard)
    time.sleep(0.003)


def assert_undecided(cli):
    found = audited(cli, status=1)
    assert found["verdict"] == "undecided"
    assert "--journal" in found["undecided"][0]["settled_by"]


def test_checkpoints_that_were_logged_and_never_asked(cli, guard, registry, log):
    with guard.call("A", STOP), log.operation("A") as work:
        pause(guard, registry)
        for _ in range(10):
            work.did(1)
            work.checkpoint()
    assert_undecided(cli)
    assert checks(audited(cli, *EVIDENCE, status=1)) == {"checkpoints"}


def test_a_call_that_begins_during_a_pause(cli, guard, registry, log):
    pause(guard, registry)
    with log.operation("unasked"):
        pass
    assert_undecided(cli)
    assert checks(audited(cli, *EVIDENCE, status=1)) == {"admission"}


def test_a_call_that_was_admitted_just_before_the_pause(cli, guard, registry, log):
    with guard.call("A", FINISH):
        pause(guard, registry)
        with log.operation("A"):
            pass
    assert_undecided(cli)
    audited(cli, *EVIDENCE)


def test_a_call_that_still_runs(cli, guard, registry, log):
    with guard.call("A", FINISH), log.operation("A"):
        pause(guard, registry)
        assert_undecided(cli)
        assert audited(cli, *EVIDENCE, status=1)["verdict"] == "undecided"
    audited(cli)


def test_a_revocation_lifted_by_exemption(cli, guard, registry, log, monkeypatch):
    pause(guard, registry)
    registry.clear()
    monkeypatch.setattr(Sidecar, "refusals", lambda *_, live: [])
    guard.resume_by_exemption()
    assert "rules" in checks(audited(cli, status=1))


def test_a_guard_that_missed_its_registrys_halt(cli, guard, registry, log, monkeypatch):
    with monkeypatch.context() as patch:
        registry.revoke()
        time.sleep(0.003)
        patch.setattr(registry, "read", lambda: Root(1))
        with guard.call("A", FINISH), log.operation("A"):
            pass
    assert "--registry" in audited(cli, *EVIDENCE[:2])["unchecked"][-1]
    assert checks(audited(cli, *EVIDENCE, status=1)) == {"registry"}


@pytest.mark.parametrize("step", range(6))
def test_a_clock_that_steps_back(cli, guard, registry, log, monkeypatch, step):
    clock, steps = time.time_ns, iter(range(6))

    def perhaps():
        time.sleep(0.002)
        if next(steps) == step:
            monkeypatch.setattr(time, "time_ns", lambda: clock() - 2 * 10**9)

    with guard.call("before", FINISH), log.operation("before"):
        perhaps()
    perhaps()
    with contextlib.suppress(Halted), guard.call("A", STOP) as call, log.operation("A") as work:
        perhaps()
        registry.revoke()
        perhaps()
        work.did(1)
        call.checkpoint(work.checkpoint())
    perhaps()
    registry.clear()
    perhaps()
    cli("sidecar", "resume", "journal.db", "registry.json", "--evidence=x", "--verifier-role=x")
    with guard.call("after", FINISH), log.operation("after"):
        pass
    audited(cli, *EVIDENCE)


@pytest.mark.parametrize("reopened", [False, True])
def test_a_kill_between_a_calls_end_and_its_receipt(cli, guard, registry, reopened):
    output_of("""
        with Guard("journal.db", registry) as guard, guard.call("A", FINISH):
            with ResourceLog("resources.jsonl").operation("A"):
                registry.revoke()
                try:
                    guard.call("B", FINISH).__enter__()
                except Denied:
                    time.sleep(0.003)
            os._exit(0)
    """)
    if reopened:
        Guard("journal.db", registry).close()
        audited(cli)
    else:
        assert_undecided(cli)
    audited(cli, *EVIDENCE)


def test_if_every_call_was_denied_there_need_be_no_log(cli, guard, registry):
    pause(guard, registry)
    audited(cli)
    audited(cli, *EVIDENCE)


def test_swapped_files_are_named(cli, guard, registry, log):
    with guard.call("A", FINISH), log.operation("A"):
        registry.revoke()
    audited(cli)
    said = cli(*AUDIT[:2], AUDIT[3], AUDIT[2], status=2).prose
    assert "resources.jsonl holds the resource log" in said
    assert "receipts first" in said


def test_an_exception_after_the_work_has_finished(cli, guard, registry, log):
    with contextlib.suppress(KeyboardInterrupt), guard.call("A", FINISH):
        with log.operation("A"):
            registry.revoke()
        raise KeyboardInterrupt
    assert guard.outcome("A").ended_by == "unknown"
    audited(cli, *EVIDENCE)


def test_a_second_attempt_that_is_logged_on_a_pools_thread(cli, guard, registry, log):
    def work():
        with log.operation("A"):
            registry.revoke()

    with contextlib.suppress(OSError), guard.call("A", FINISH):
        raise OSError
    with guard.call("A", FINISH), ThreadPoolExecutor() as pool:
        pool.submit(work).result()
    audited(cli, *EVIDENCE)


def halted_tool(guard, registry, log, after_the_stop):
    @guard.tool(STOP, call_id=lambda: "A", log=log, asynchronous=False)
    def tool():
        registry.revoke()
        try:
            guard.checkpoint(1)
        except Stopped as stopped:
            after_the_stop(stopped)

    with contextlib.suppress(Stopped, OSError):
        tool()


def throw(error):
    raise error


@pytest.mark.parametrize("then", ["returns", "asks at a later checkpoint"])
def test_a_tool_that_shows_work_after_its_stop_fails(cli, guard, registry, log, then):
    halted_tool(guard, registry, log, lambda _: then == "returns" or guard.checkpoint(2))
    assert (
        checks(audited(cli, status=1)) == checks(audited(cli, *EVIDENCE, status=1)) == {"observer"}
    )


@pytest.mark.parametrize("then", [throw, lambda _: throw(OSError())])
def test_what_a_tool_did_between_its_stop_and_raising_is_not_checked(
    cli, guard, registry, log, then
):
    halted_tool(guard, registry, log, then)
    assert "whether call 'A' only cleaned up" in audited(cli, *EVIDENCE)["unchecked"][0]
    assert re.search(r"Not checked: [^.]*'A' only cleaned up", cli(*AUDIT).prose)


def test_a_tool_that_never_asks_is_named_as_not_checked(cli, guard, registry, log):
    guard.tool(STOP, call_id=lambda: "A", log=log, asynchronous=False)(registry.revoke)()
    for options in ([], EVIDENCE):
        assert "whether call 'A' should have asked" in audited(cli, *options)["unchecked"][0]


def test_an_earlier_attempts_stop_is_not_logged_as_this_ones(cli, guard, registry, log):
    with (  # noqa: PT012
        pytest.raises(Stopped) as earlier,
        guard.call("A", STOP) as call,
        log.operation("A") as work,
    ):
        registry.revoke()
        work.did(1)
        call.checkpoint(work.checkpoint())
    registry.clear()
    guard.resume(**GRANT)
    with contextlib.suppress(OSError), guard.call("A", FINISH), log.operation("A"):
        registry.revoke()
        raise OSError from earlier.value
    assert json.loads(log.path.read_text().splitlines()[-1])["kind"] == "call_failed"
    audited(cli, *EVIDENCE)
