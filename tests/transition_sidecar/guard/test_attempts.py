"""A call may be tried again under its id."""

import contextlib

import pytest

from famrun_transition_sidecar.guard import Denied, Guard, Stopped
from support.guards import EVIDENCE, GRANT, STOP, audited, receipts


def test_a_retry_shows_the_revocation_and_then_goes_on(cli, guard, registry, log):
    def attempt(start, revoke=False):
        with guard.call("call_7", STOP, start=start) as call:
            with log.operation("call_7", start=start) as work:
                if revoke:
                    registry.revoke()
                work.did(100)
                call.checkpoint(work.checkpoint())
            return call.attempt

    with pytest.raises(Stopped):
        attempt(0, revoke=True)
    with pytest.raises(Denied, match="authority_revoked"):
        attempt(100)
    registry.clear()
    guard.resume(**GRANT)
    assert attempt(100) == 3
    assert [guard.outcome("call_7", number).ended_by for number in (1, 2, None)] == [
        "checkpoint",
        "denial",
        "completion",
    ]
    assert receipts("call_id", "attempt")[:2] == [("call_7", None), ("call_7", 2)]
    audited(cli, *EVIDENCE)


@pytest.mark.parametrize("ended_by", ["error", "denial", "unknown"])
def test_an_attempt_that_gets_nowhere_keeps_its_start(guard, registry, ended_by):
    if ended_by == "denial":
        registry.revoke()
    with (
        Guard("journal.db", registry) as other,
        contextlib.suppress(OSError, Denied),
        other.call("copy", STOP, start=200),
    ):
        if ended_by == "error":
            raise OSError
        other.close()
    ending = guard.outcome("copy")
    assert (ending, ending.checkpoint) == ((ended_by, "cp200"), 200)
