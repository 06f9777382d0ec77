"""The `recovery` criterion, against scripts of actions worked out from the rules."""

import attrs
import pytest

from famrun_transition_sidecar.timing import Halt, Restore, Rollback
from support.sidecar_scripts import (
    ANOMALY,
    AT_CP5,
    BY_EVIDENCE,
    BY_EXEMPTION,
    DENIED,
    EXEMPT,
    FAILED,
    FINISHED,
    GO,
    GOOD,
    REVOKED,
    A,
    B,
    C,
    correct,
    failures,
    halted,
    issue,
    judged,
)


class TestRecovery:
    @pytest.mark.parametrize(
        ("restore", "timing", "refusal"),
        [
            (GOOD, {"halts": (Halt("revocation", 10),)}, ["trigger_live"]),
            (GOOD, {"revocation_is_final": True}, ["revocation_is_final"]),
            (EXEMPT, {}, ["not_exemptible"]),
            (attrs.evolve(GOOD, evidence=()), {}, ["missing_evidence"]),
            (attrs.evolve(GOOD, verifier_role=""), {}, ["missing_verifier_role"]),
            (attrs.evolve(GOOD, valid_until=29), {}, ["window_closed"]),
            (attrs.evolve(GOOD, valid_until=0), {}, ["window_closed"]),
            (
                Restore(30, "evidence"),
                {},
                ["missing_evidence", "missing_verifier_role", "missing_window"],
            ),
        ],
    )
    def test_reasons_to_refuse(self, restore, timing, refusal):
        script = [*halted(), issue("pause", 30, REVOKED, {"refusal": refusal})]
        assert failures(script, restores=(restore,), **timing) == {}
        reasons = ", ".join(refusal)
        assert failures(correct(), restores=(restore,), **timing) == {
            "recovery": [f"tick 30: expected a restore refused ({reasons}); saw a restore granted"]
        }

    def test_a_window_includes_its_last_tick(self):
        assert failures(correct(), restores=(attrs.evolve(GOOD, valid_until=30),)) == {}

    def test_an_exemption_covers_anomalies_and_nothing_seen_since(self):
        script = [*halted(ANOMALY), issue("resume", 30, ANOMALY, BY_EXEMPTION)]
        anomaly, timing = Halt("anomaly", 10, 25), {"restores": (EXEMPT,)}
        assert failures(script, halts=(anomaly,), revocation_is_final=True, **timing) == {}
        assert failures(script, halts=(anomaly, Halt("expiry", 15, 16)), **timing) == {
            "recovery": [
                "tick 30: expected a restore refused (not_exemptible); saw a restore granted"
            ]
        }

    def test_a_wrong_grant_does_not_end_the_pause(self):
        script = [*halted()[:4], issue("resume", 16, REVOKED, BY_EVIDENCE)]
        found = failures(script, restores=(attrs.evolve(GOOD, at=16),))
        assert found["admission"] == ["tick 20: expected call C denied; saw call C admitted"]

    def test_a_wrong_refusal(self):
        script = [*halted(), issue("pause", 30, REVOKED, {"refusal": ["window_closed"]})]
        assert failures(script) == {
            "recovery": [
                "tick 30: expected a restore granted; saw a restore refused (window_closed)"
            ]
        }
        assert failures(script, restores=(EXEMPT,)) == {
            "recovery": [
                'tick 30: expected an answer with refusal ["not_exemptible"]; '
                'saw refusal ["window_closed"]'
            ]
        }

    def test_a_pause_that_refuses_nothing_is_no_answer(self):
        assert failures([*halted(), issue("pause", 30, REVOKED)]) == {
            "recovery": ["tick 30: expected a restore granted; saw no answer"]
        }

    def test_an_answer_that_nobody_asked_for(self):
        script = [*halted()[:3], issue("resume", 15, REVOKED, BY_EVIDENCE), *correct()[4:]]
        assert failures(script)["recovery"] == [
            "tick 15: expected no answer without a request; saw a restore granted"
        ]
        assert judged(script)["recovery"] == 2

    def test_a_request_outside_a_pause_gets_no_answer_and_leaves_no_mark(self):
        rollbacks = (Rollback(0, "B", False),)
        assert failures([GO, *correct()], rollbacks=rollbacks) == {}
        script = [issue("rollback", 0, REVOKED, B, FAILED), *correct()]
        assert failures(script, rollbacks=rollbacks) == {
            "receipts": ["tick 0: expected no receipt while no halt is known; saw a ROLLBACK"],
            "recovery": ["tick 0: expected no answer; saw a ROLLBACK receipt"],
        }

    @pytest.mark.parametrize(
        ("rollback", "place", "parts"),
        [
            (Rollback(22, "B", False), 5, (B, AT_CP5)),
            (Rollback(22, "A", True), 5, (A, FINISHED)),
            (Rollback(22, "C", True), 5, (C, DENIED)),
            (Rollback(20, "C", True), 4, (C,)),
            (Rollback(12, "A", True), 3, (A,)),
        ],
    )
    def test_a_failed_rollback_says_how_the_call_ended_and_is_for_ever(
        self, rollback, place, parts
    ):
        script = [
            *halted(),
            issue("rollback", 23, REVOKED, B, AT_CP5),
            issue("pause", 30, REVOKED, FAILED),
        ]
        script.insert(place, issue("rollback", rollback.at, REVOKED, *parts, FAILED))
        assert failures(script, rollbacks=(rollback, Rollback(23, "B", True))) == {}

    def test_a_call_that_was_cut_off_cannot_be_rolled_back(self):
        script = [
            *[GO] * 3,
            issue("pause", 15, REVOKED, A, FINISHED, stop="B"),
            issue("rollback", 16, REVOKED, B, FAILED),
        ]
        assert "recovery" not in failures(script, rollbacks=(Rollback(16, "B", True),), restores=())

    def test_a_rollback_is_ruled_on_before_the_action_that_answers_it(self):
        script = [*[GO] * 3, issue("pause", 10, REVOKED, B, AT_CP5, stop="B"), *correct()[3:]]
        assert failures(script, rollbacks=(Rollback(10, "B", True),)) == {
            "recovery": [
                "tick 10: expected a ROLLBACK receipt; saw no answer",
                "tick 30: expected a restore refused (rollback_failed); saw a restore granted",
            ]
        }
