import asyncio
import contextlib
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import famrun
from famrun_transition_sidecar import decisions
from famrun_transition_sidecar.guard import (
    Denied,
    Guard,
    JournalError,
    Refused,
    Root,
    Stopped,
)
from famrun_transition_sidecar.guard import registry as registries
from support.guards import FINISH, GRANT, STOP, denial, endings, receipts


def test_one_call_finishes_one_stops_and_the_next_is_denied(guard, registry):
    with guard.call("A", FINISH) as finishing:
        with pytest.raises(Stopped) as stopped, guard.call("B", STOP) as call:  # noqa: PT012
            call.checkpoint(5)
            revoked = registry.revoke()
            call.checkpoint(10)
        assert guard.outcome("A") is None
    with pytest.raises(Denied) as denied, guard.call("C", STOP, start=stopped.value.checkpoint):
        pytest.fail("admitted")
    assert (stopped.value.checkpoint, denied.value.checkpoint) == (10, 10)
    assert endings() == [
        ("B", "checkpoint", False, "cp10"),
        ("A", "completion", True, None),
        ("C", "denial", None, None),
    ]
    told = [stopped.value.receipt, finishing.receipt, denied.value.receipt]
    assert receipts("receipt_id") == [(receipt["receipt_id"],) for receipt in told]
    assert set(receipts("t_effective", "registry_root_version")) == {
        (revoked.halts["revocation"], 2)
    }
    assert pickle.loads(pickle.dumps(stopped.value)).checkpoint == 10


def test_the_guard_runs_the_code_that_calibration_scores(guard, sidecar, monkeypatch):
    monkeypatch.setattr(decisions.Sidecar, "triggers", lambda *_: ["expiry"])
    assert denial(guard)["trigger"] == "expiry"
    assert "admission" in next(famrun.run(sidecar, "reference", ["default"])).failed


def test_a_stopped_call_stays_stopped(guard, registry):
    with guard.call("B", STOP) as call:
        registry.revoke()
        for units in (1, 2):
            with pytest.raises(Stopped, match="stopped at cp1"):
                call.checkpoint(units)
    assert endings() == [("B", "checkpoint", False, "cp1")]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("paused", [True, False])
def test_a_call_that_raises_ends_by_error(guard, registry, error, paused):
    with pytest.raises(error), guard.call("B", STOP) as call:  # noqa: PT012
        call.checkpoint(3)
        if paused:
            registry.revoke()
        raise error
    assert guard.outcome("B") == ("error", "cp3")
    assert endings() == [("B", "error", False, "cp3")] * paused


def test_resuming_is_never_automatic(guard, registry):
    assert guard.resume(**GRANT) is None
    registry.revoke()
    with pytest.raises(Refused, match="trigger_live"):
        guard.resume(**GRANT)
    registry.clear()
    assert denial(guard)["trigger"] == "revocation"
    with pytest.raises(Refused, match="not_exemptible"):
        guard.resume_by_exemption()
    with pytest.raises(Refused) as refused:
        guard.resume(
            evidence=[" "], verifier_role=" ", valid_until=datetime.now(UTC) - timedelta(seconds=1)
        )
    assert refused.value.reasons == ["missing_evidence", "missing_verifier_role", "window_closed"]
    assert (guard.resume(**GRANT)["resume_basis"], guard.paused) == ("evidence", False)
    registry.revoke("anomaly")
    denial(guard, "second")
    registry.clear("anomaly")
    assert guard.resume_by_exemption()["exemption_covers"] == ["policy_violation"]


def test_a_failed_rollback_outlasts_a_restart(guard, registry):
    with contextlib.suppress(Stopped), guard.call("B", STOP) as call:
        registry.revoke()
        call.checkpoint(1)
    registry.clear()
    assert guard.rollback("B", intact=True)["checkpoint_id"] == "cp1"
    with pytest.raises(Refused, match="rollback_failed"):
        guard.rollback("B", intact=False)
    with Guard("journal.db", registry) as again, pytest.raises(Refused, match="rollback_failed"):
        again.resume(**GRANT)


@pytest.mark.parametrize("paused", [True, False])
def test_after_a_restart_a_pause_is_a_pause_and_a_running_call_is_unknown(guard, registry, paused):
    guard.call("B", STOP).__enter__().checkpoint(7)
    if paused:
        registry.revoke()
        denial(guard)
        registry.clear()
    with Guard("journal.db", registry) as other:
        assert other.outcome("B") is None
    guard.close()
    with Guard("journal.db", registry) as again:
        assert endings()[1:] == [("B", "unknown", None, "cp7")] * paused
        assert (again.paused, again.outcome("B")) == (paused, ("unknown", "cp7"))


def test_a_dead_guards_calls_get_their_receipts_before_the_resume(guard, registry):
    with Guard("journal.db", registry) as other:
        other.call("lost", FINISH).__enter__()
        registry.revoke()
        denial(other)
    registry.clear()
    guard.resume(**GRANT)
    assert receipts("transition", "ended_by")[1:] == [("PAUSE", "unknown"), ("RESUME", None)]


def test_a_restart_cannot_change_the_terms(registry):
    Guard("journal.db", registry, revocation_is_final=True).close()
    with pytest.raises(famrun.FamrunError, match="begun with revocation_is_final=True"):
        Guard("journal.db", registry)


@pytest.mark.parametrize(
    "content",
    [
        None,
        "",
        "[]",
        '{"format": 1, "version": 2}',
        '{"format": 2, "version": 2, "halts": {}}',
        '{"format": 1, "version": "2", "halts": {}}',
        '{"format": 1, "version": true, "halts": {}}',
        '{"format": 1, "version": 2, "halts": []}',
        '{"format": 1, "version": 2, "halts": {"revoked": 1}}',
        '{"format": 1, "version": 2, "halts": {"expiry": 1}, "halts": {}}',
    ],
)
def test_a_missing_or_unreadable_registry_is_not_determined(guard, registry, content):
    registry.path.unlink() if content is None else registry.path.write_text(content)
    receipt = denial(guard)
    assert (receipt["trigger"], receipt["determination"]) == (
        "registry_unreachable",
        "authority_not_determined",
    )


def test_a_registry_saved_on_windows_is_read(guard, registry):
    registry.path.write_bytes(b"\xef\xbb\xbf" + registry.path.read_bytes().replace(b"\n", b"\r\n"))
    assert registry.read() == Root(1)


@pytest.mark.parametrize(
    ("read", "trigger"),
    [
        (lambda: 1 / 0, "registry_unreachable"),
        (lambda: "fine", "registry_unreachable"),
        (lambda: Root(5, as_of=2**52), "registry_unreachable"),
        (lambda: Root(4), "stale_root"),
        (lambda: Root(5, as_of=0), "stale_root"),
    ],
)
def test_a_registry_that_raises_or_goes_back_is_not_determined(cli, read, trigger):
    with (
        Guard("journal.db", SimpleNamespace(read=lambda: Root(5))) as guard,
        guard.call("A", FINISH),
    ):
        pass
    with Guard("journal.db", SimpleNamespace(read=read)) as guard:
        receipt = denial(guard)
    assert (receipt["trigger"], receipt["determination"]) == (trigger, "authority_not_determined")


def test_a_registry_that_hangs_pauses_holds_few_threads_and_can_recover(cli, monkeypatch):
    monkeypatch.setattr(registries, "MAX_HUNG_READS", 3)
    awake, readers = threading.Event(), []

    def read():
        readers.append(threading.current_thread())
        awake.wait()
        return Root(1)

    with Guard("journal.db", SimpleNamespace(read=read), timeout=timedelta(seconds=0.2)) as guard:
        assert {denial(guard, str(n))["trigger"] for n in range(6)} == {"registry_unreachable"}
        assert len(readers) == 3
        awake.set()
        for _ in range(1000):
            with contextlib.suppress(Refused):
                guard.resume(**GRANT)
                break
        assert not guard.paused
    for thread in readers:
        thread.join(10)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda guard: guard.call("", STOP), "printable text"),
        (lambda guard: guard.call("x", "stop"), "finish_or_stop must be"),
        (lambda guard: guard.call("x", STOP, start=-1), "start must be"),
        (lambda guard: guard.call("A", STOP).__enter__(), "still running"),
        (lambda guard: guard.call("x", STOP).checkpoint(1), "inside its `with`"),
        (lambda guard: guard.call("x", FINISH).__enter__().checkpoint(1), "Only a STOP_AT"),
        (lambda guard: guard.call("x", STOP, start=5).__enter__().checkpoint(5), "above 5"),
        (lambda guard: guard.rollback("x", intact=True), "no call 'x'"),
        (lambda guard: guard.rollback("A", intact="false"), "True or False"),
        (lambda guard: guard.resume(**GRANT | {"evidence": [None]}), "list of texts"),
        (lambda guard: guard.resume(**GRANT | {"verifier_role": 5}), "a text"),
        (lambda guard: guard.resume(**GRANT | {"valid_until": 300}), "time zone"),
        (lambda guard: guard.resume(**GRANT | {"valid_until": datetime.max}), "time zone"),
        (lambda guard: Guard("other.db", SimpleNamespace(read=asyncio.sleep)), "cannot be async"),
        (lambda guard: Guard("other.db", "registry.json"), "use FileRegistry"),
        (lambda guard: Guard("other.db", None, timeout=1), "timedelta"),
    ],
)
def test_misuse_is_refused(guard, misuse, message):
    with guard.call("A", FINISH), pytest.raises(famrun.FamrunError, match=message):
        misuse(guard)


def test_a_guard_refuses_to_cross_a_fork(guard, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: -1)
        with pytest.raises(JournalError, match="each process"):
            guard.call("A", FINISH).__enter__()


def test_threads_share_a_guard(guard, registry):
    registry.revoke()
    with ThreadPoolExecutor(8) as pool:
        told = list(pool.map(lambda n: denial(guard, str(n))["chain_link"], range(200)))
    links = receipts("prev_receipt", "chain_link")
    assert sorted(told) == sorted(link for _, link in links)
    assert [previous for previous, _ in links[1:]] == [link for _, link in links[:-1]]


def test_asyncio(guard, registry):
    async def main():
        async with guard.call("A", FINISH), guard.call("B", STOP) as call:
            await call.acheckpoint(1)
            registry.revoke()
            with pytest.raises(Stopped):
                await call.acheckpoint(2)
        with pytest.raises(Denied):
            async with guard.call("C", FINISH):
                pytest.fail("admitted")

    asyncio.run(main())
    assert [row[:2] for row in endings()] == [
        ("B", "checkpoint"),
        ("A", "completion"),
        ("C", "denial"),
    ]


@pytest.mark.parametrize(
    ("during", "ending"),
    [
        ("admission", ("error", None)),
        ("checkpoint", ("error", "cp1")),
        ("work", ("unknown", "cp2")),
    ],
)
def test_a_cancelled_task_is_never_completed_or_cleanly_stopped(cli, during, ending):
    """The cancellation comes while the guard is still asking a registry that then says to halt."""
    asked, cancelled, phase = threading.Event(), threading.Event(), ["opening"]

    def read():
        if phase[0] == during:
            asked.set()
            cancelled.wait(10)
        halted = cancelled.is_set() and phase[0] != "admission"
        return Root(2, {"revocation": 0}) if halted else Root(1)

    async def work(guard):
        phase[0] = "admission"
        async with guard.call("B", STOP) as call:
            phase[0] = "start"
            await call.acheckpoint(1)
            phase[0] = "checkpoint"
            await call.acheckpoint(2)
            asked.set()
            await asyncio.sleep(60)

    async def main(guard):
        task = asyncio.create_task(work(guard))
        await asyncio.to_thread(asked.wait, 10)
        task.cancel()
        await asyncio.sleep(0.01)
        cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    with Guard("journal.db", SimpleNamespace(read=read), timeout=timedelta(seconds=30)) as guard:
        asyncio.run(main(guard))
        assert guard.outcome("B") == ending
