"""The journal against the receipts, the log and the registry's history."""

import pytest

from famrun_transition_sidecar.audit import audit
from support.audits import (
    V1,
    V2,
    V3,
    Journal,
    chained,
    claim,
    logged,
    pause,
    refusal,
    resume,
    root,
    verdict,
)

STOP = claim("checkpoint", "cp5")
STOPPED = "began checkpoint:cp5 stopped:cp5"
LIVE = refusal("trigger_live")


def running():
    return Journal().admission(0, V1)


def stopped():
    return running().checkpoint("cp5", 10, V2, STOP)


def shown(*roots, at=None):
    """A history in which only the last root has a time."""
    return [each | {"shown": at if each is roots[-1] else None} for each in roots]


class TestReceipts:
    def test_the_file_has_others_or_more(self):
        receipts, journal = Journal().restore(10, V2, LIVE).files()
        assert verdict(audit(receipts, {}, journal=journal)) == []
        more, others = (
            chained(LIVE, LIVE, LIVE),
            chained(resume(), resume(during=pause("registry_unreachable", 50))),
        )
        assert verdict(audit(more, {}, journal=journal)) == ["failed journal receipts:4"]
        assert verdict(audit(others, {}, journal=journal)) == ["failed journal receipts:2"]

    def test_a_file_that_stops_short_is_undecided_and_no_worse(self):
        _, journal = stopped().restore(30, V3, resume()).admission(31, V3, call="B").files()
        result = audit({}, logged(f"{STOPPED} B/began"), journal=journal)
        assert verdict(result) == ["undecided journal receipts:1"]

    def test_the_doubt_is_on_the_line_after_the_last(self):
        _, journal = (
            Journal().restore(10, V2, LIVE).restore(10, V2, LIVE).restore(10, V2, LIVE).files()
        )
        assert verdict(audit(chained(LIVE, LIVE), {}, journal=journal)) == [
            "undecided journal receipts:5"
        ]

    def test_it_excuses_only_a_receipt_that_the_journal_has(self):
        _, unended = running().restore(10, V2, LIVE).files()
        assert "failed observer log:103" in verdict(audit({}, logged(STOPPED), journal=unended))
        _, journal = stopped().files()
        others = audit(chained(LIVE), logged(STOPPED), journal=journal)
        assert "failed observer log:103" in verdict(others)

    def test_a_later_receipt_with_other_terms_is_only_a_break_in_the_chain(self):
        journal = Journal().restore(10, V2, LIVE).restore(11, V2, LIVE | {"chain_id": "two"})
        assert journal.verdict() == ["failed chain receipts:4"]

    def test_decisions_issue_the_receipts_in_their_order(self):
        journal = Journal().restore(10, V2, LIVE).restore(10, V2, LIVE)
        journal.decisions[1]["receipt"], journal.decisions[2]["receipt"] = 1, 0
        assert journal.verdict() == ["failed journal journal:2"]

    def test_the_terms_are_those_of_the_receipts(self):
        journal = Journal(chain_id="two").restore(10, V2, LIVE).restore(11, V2, LIVE)
        assert journal.verdict() == ["failed journal receipts:2"]

    def test_each_receipt_was_issued_by_one_decision(self):
        journal = Journal().restore(10, V2, LIVE)
        journal.bodies.append(resume())
        assert journal.verdict() == ["failed journal journal:2"]
        journal.restore(10, V2, LIVE).decisions[-1]["receipt"] = 0
        assert "failed journal journal:3" in journal.verdict()


class TestLog:
    def test_the_journal_settles_what_the_clock_doubts(self):
        journal = running().checkpoint("cp1", 1, V1).end(2, V1).restore(10, V2, LIVE)
        assert journal.verdict("began@11 checkpoint:cp1@12 finished@13") == []

    def test_an_attempt_that_was_not_admitted(self):
        assert running().verdict("B/began B/finished") == ["failed admission log:101"]
        assert running().end(1, V1).verdict("began finished began") == ["failed admission log:103"]
        denied = Journal().admission(10, V2, claim("denial"))
        assert denied.verdict("began finished") == ["failed admission log:101"]
        assert "failed admission log:101" in denied.verdict("#1/began")

    def test_a_stop_that_the_guard_never_ordered(self):
        journal = running().checkpoint("cp5", 1, V1)
        assert journal.verdict(STOPPED) == ["failed observer log:103"]

    def test_a_checkpoint_passed_without_asking(self):
        steps = "began checkpoint:cp1 checkpoint:cp2 checkpoint:cp3 finished"
        asked = running().checkpoint("cp1", 1, V1)
        assert asked.end(10, V2, claim("completion")).verdict(steps) == [
            "failed checkpoints log:103"
        ]
        before = running().end(1, V1).restore(10, V2, LIVE)
        assert before.verdict(steps) == ["note checkpoints log:102"]

    def test_a_checkpoint_that_is_passed_twice_is_asked_for_twice(self):
        steps = "began checkpoint:cp1 checkpoint:cp1+2 finished"
        once = running().checkpoint("cp1", 1, V1)
        assert once.verdict(steps) == ["note checkpoints log:103"]
        assert once.checkpoint("cp1", 2, V1).verdict(steps) == []

    def test_a_checkpoint_with_no_work_after_it_need_not_be_asked_for(self):
        journal = running().end(10, V2, claim("error"), ended_by="error")
        assert journal.verdict("began checkpoint:cp1 failed") == []
        assert journal.verdict("began checkpoint:cp1 failed+2") == ["failed checkpoints log:102"]

    def test_work_after_a_stop_is_reported_once(self):
        steps = "began checkpoint:cp5 checkpoint:cp6 finished"
        assert stopped().verdict(steps) == ["failed observer receipts:2"]

    def test_a_log_that_breaks_off_at_its_stop(self):
        assert stopped().verdict("began checkpoint:cp5") == ["note observer receipts:2"]

    def test_an_affected_attempt_with_no_ending(self):
        journal = running().restore(10, V2, LIVE)
        assert journal.verdict("began") == ["note decisions journal:2"]
        journal.alive.append(["A", 1])
        assert journal.verdict("began") == ["undecided decisions journal:2"]
        unaffected = running()
        unaffected.alive.append(["A", 1])
        assert unaffected.verdict("began") == []

    def test_an_attempt_that_was_written_off_too_soon(self):
        journal = running().end(1, V1, ended_by="error").restore(10, V2, LIVE)
        assert journal.verdict("began failed@12") == journal.verdict("") == []
        assert journal.verdict("began finished@1") == ["note observer journal:3"]
        assert journal.verdict("began finished@12") == ["undecided observer log:102"]


class TestRegistry:
    def test_an_answer_is_what_the_history_has(self):
        journal = Journal().admission(10, root(2)).end(11, root(2))
        assert journal.verdict(history=shown(V1, root(2))) == []
        assert journal.verdict(history=shown(V1, V2)) == ["failed registry journal:2"]
        assert journal.verdict(history=shown(V1)) == ["undecided registry journal:2"]

    def test_so_is_a_version_in_between(self):
        journal = Journal().admission(10, V3, missed=[root(2)])
        assert journal.verdict(history=shown(V1, root(2), V3)) == []
        assert journal.verdict(history=shown(V1, V2, V3)) == ["failed registry journal:2"]

    def test_a_skipped_halt(self):
        careless = Journal().admission(10, V3).end(10, V3)
        assert "failed registry journal:2" in careless.verdict(history=shown(V1, V2, V3))
        assert careless.verdict(history=shown(V1, root(2), V3)) == ["failed decisions journal:2"]
        careful = Journal().admission(10, V3, claim("denial", during=pause("stale_root", 10, V3)))
        assert careful.verdict(history=shown(V1, V2, V3)) == []
        assert careful.verdict(history=shown(V1, V3)) == []

    @pytest.mark.parametrize(
        ("as_of", "at", "weight"),
        [
            (None, [9, 99], "failed"),
            (None, [9, 100], "note"),
            (None, [10, 99], None),
            (None, None, None),
            (7, [6, 99], "failed"),
            (7, [6, 101], "note"),
            (7, [7, 99], None),
        ],
    )
    def test_an_answer_that_had_been_replaced(self, as_of, at, weight):
        answer, asked = V1 | {"as_of": as_of}, [10, 100]
        journal = Journal(max_root_age=5).admission(10, answer, asked=asked)
        journal.checkpoint("cp1", 10, answer, asked=asked)
        said = journal.verdict(history=shown(V1, V2, V3, at=at))
        assert said == ([f"{weight} registry journal:2"] if weight else [])

    def test_only_what_is_allowed_on_such_an_answer_counts(self):
        journal = Journal().admission(10, V2, claim("denial"))
        assert journal.verdict(history=shown(V2, V3, at=[1, 1])) == []
        history = shown(V2, V3, root(4, expiry=1), at=[20, 20])
        assert journal.restore(30, V3, resume()).verdict(history=history) == [
            "failed registry journal:3"
        ]

    def test_an_end_allows_nothing(self):
        journal = running().end(10, V1, asked=[10, 100])
        assert journal.verdict(history=shown(V1, V2, at=[9, 99])) == []

    def test_no_halt_is_skipped_before_a_registrys_first_answer(self):
        journal = Journal().new_registry(7).admission(9, V3).end(9, V3)
        assert journal.verdict(history=shown(V1, V2, V3)) == ["failed decisions journal:3"]

    def test_the_history_is_that_of_the_latest_registry(self):
        journal = Journal().admission(10, V2, claim("denial")).new_registry(11)
        journal.restore(30, root(7), resume())
        assert journal.verdict(history=shown(root(2), root(3, expiry=1), root(7))) == []
