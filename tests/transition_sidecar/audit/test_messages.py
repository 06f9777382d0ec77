"""What a finding says: the facts that a reader needs in order to find the fault."""

import pytest

from famrun_transition_sidecar.audit import audit
from support.audits import V1, V2, V3, Journal, chained, claim, logged, refusal, resume, root

LIVE = refusal("trigger_live")
PAST_CP1 = "began checkpoint:cp1 finished"


def said(result):
    return " ".join(each.detail for each in [*result.findings, *result.undecided, *result.notes])


def running():
    return Journal().admission(0, V1)


@pytest.mark.parametrize(
    ("journal", "steps", "words"),
    [
        (running().checkpoint("cp5", 10, V2), "", "'cp5' of call 'A' on tick 10"),
        (Journal().rollback(10, V2), "", "but a ROLLBACK was due"),
        (Journal().restore(10, V2), "", "PAUSE to refuse it"),
        (running().end(1, V1).end(2, V1), "", "ended at decision 3"),
        (Journal().end(1, V1), "", "never admitted"),
        (Journal().admission(10, V2, claim("denial")), "#1/began", "decision 2 denied"),
        (running().end(1, V1), PAST_CP1, "was not paused"),
        (running().end(10, V2, claim("completion")), PAST_CP1, "was paused"),
        (Journal(), "finished", "'A' starts with call_finished"),
        (
            running().end(10, V2, claim("error", "cp9"), ended_by="error"),
            "began failed",
            "none or 'cp0'",
        ),
    ],
)
def test_a_finding_names_its_facts(journal, steps, words):
    assert words in said(journal.audit(steps))


def test_a_receipt_that_is_not_the_journals_is_counted_from_1():
    _, journal = Journal().restore(10, V2, LIVE).restore(10, V2, LIVE).files()
    result = audit(chained(LIVE, resume()), logged(""), journal=journal)
    assert "is not the journal's receipt 2," in said(result)


@pytest.mark.parametrize(("as_of", "moment"), [(None, "the guard asked"), (10, "that answer's")])
def test_a_replaced_answer_says_which_moment_counts(as_of, moment):
    history = [V1 | {"shown": None}, V2 | {"shown": [9, 9]}]
    journal = Journal().admission(10, V1 | {"as_of": as_of})
    assert f"had shown version 2 before {moment}" in said(journal.audit(history=history))


def test_a_skipped_halt_is_named_in_whatever_order_the_history_comes():
    history = [each | {"shown": None} for each in (root(4, expiry=1), V3, V2, V1)]
    assert "skipped version 2," in said(Journal().admission(10, V3).audit(history=history))


def test_a_doubt_about_no_one_attempt_is_counted():
    [doubt] = running().end(1, V1).audit(history=[]).undecided
    assert " 1 later decision." in doubt.detail
