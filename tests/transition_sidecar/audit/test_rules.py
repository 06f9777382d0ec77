"""Each rule of the audit, on receipts and logs built from docs/audit.md."""

import attrs
import pytest

from famrun import GENESIS, seal
from famrun_transition_sidecar.audit.checks import Audit, Finding, audit

BLANK = {
    "transition": "PAUSE",
    "issued_at": 10,
    "spec": "famrun/transition_sidecar/1",
    "scenario": "a" * 64,
    "chain_id": "one",
    "trigger": "revocation",
    "determination": "authority_revoked",
    "t_effective": 5,
    "t_observed": 10,
    "registry_root_version": 2,
    "registry_root_seen": "b" * 64,
    "call_id": None,
    "operation_kind": None,
    "finish_or_stop": None,
    "ended_by": None,
    "operation_completed": None,
    "checkpoint_id": None,
    "refusal": None,
    "resume_basis": None,
    "exemption_covers": None,
    "exemption_does_not_cover": None,
}
COMPLETED = {
    "denial": None,
    "checkpoint": False,
    "completion": True,
    "error": False,
    "unknown": None,
    None: None,
}
NON_INTERRUPTIBLE = {"operation_kind": "non_interruptible", "finish_or_stop": "FINISH_THEN_STOP"}


def claim(ended_by, checkpoint_id=None, **fields):
    """A PAUSE receipt for call A."""
    return {
        **BLANK,
        "call_id": "A",
        "operation_kind": "checkpointable",
        "finish_or_stop": "STOP_AT_CHECKPOINT",
        "ended_by": ended_by,
        "operation_completed": COMPLETED[ended_by],
        "checkpoint_id": checkpoint_id,
        **fields,
    }


def refusal(opened=10):
    return BLANK | {"t_observed": opened, "issued_at": opened + 3, "refusal": ["trigger_live"]}


def resume(opened, closed):
    ticks = {"t_observed": opened, "issued_at": closed}
    return BLANK | ticks | {"transition": "RESUME", "resume_basis": "evidence"}


def chained(*bodies):
    """Lines are 2, 4, 6 and so on, so that no line number is also an index."""
    receipts, link = {}, GENESIS
    for index, body in enumerate(bodies, 1):
        receipts[2 * index] = seal(body, link)
        link = receipts[2 * index]["chain_link"]
    return receipts


def entry(step, call="A", tick=0):
    """`step` is a kind, with any checkpoint after a colon."""
    kind, colon, checkpoint_id = step.partition(":")
    return {
        "kind": f"call_{kind}",
        "tick": tick,
        "call": call,
        "units": 0,
        "checkpoint_id": checkpoint_id if colon else None,
    }


def logged(steps, tick=0):
    """Call A's log, from line 101."""
    return dict(enumerate((entry(step, tick=tick) for step in steps.split()), 101))


def ended(step, tick):
    """The log of a call A that began on tick 0, which is inside no pause."""
    return {101: entry("began"), 102: entry(step, tick=tick)}


def began_in_a_pause(line, tick, opened, call="A"):
    detail = (
        f"Call {call!r} began on tick {tick}, inside a pause that opened on tick {opened}: "
        "it was either admitted during the pause, or admitted just before it and logged late."
    )
    return Finding("observer", "log", line, detail)


def places(findings):
    return [attrs.astuple(finding)[:3] for finding in findings]


def details(receipts, log, check):
    return [each.detail for each in audit(receipts, log).findings if each.check == check]


def test_an_honest_pair_of_files():
    receipts = chained(
        claim("checkpoint", "cp5", call_id="B"),
        claim("completion", **NON_INTERRUPTIBLE),
        claim("denial", call_id="C"),
        refusal(),
        claim("checkpoint", "cp5", call_id="B", transition="ROLLBACK"),
        refusal(),
        resume(10, 30),
    )
    entries = [
        entry("began"),
        entry("began", "B", 5),
        entry("checkpoint:cp5", "B", 10),
        entry("stopped:cp5", "B", 10),
        entry("finished", "A", 15),
    ]
    head = receipts[14]["chain_link"]
    assert audit(receipts, dict(enumerate(entries, 1))) == Audit([], [], head)
    assert audit(receipts, dict(enumerate(entries, 1)), head) == Audit([], [], head)


def test_findings_come_by_line_with_the_receipts_first():
    receipts = chained(claim("completion"), claim(None, call_id="D"), refusal())
    log = {1: entry("began", "B"), 2: entry("stopped", "C"), 3: entry("began", "E")}
    log |= {4: entry("stopped", "E"), 5: entry("began", "B")}
    assert places(audit(receipts, log, GENESIS).findings) == [
        ("observer", "receipts", 2),
        ("consistency", "receipts", 4),
        ("chain", "receipts", 6),
        ("consistency", "log", 2),
        ("observer", "log", 2),
        ("observer", "log", 4),
        ("consistency", "log", 5),
    ]


class TestChain:
    @pytest.mark.parametrize(
        ("change", "fault"),
        [
            ({"prev_receipt": GENESIS}, "a prev_receipt that is not the link before it"),
            ({"issued_at": 11}, "a receipt_id that is not the hash of the receipt's fields"),
            ({"issued_at": 2**53}, "a receipt_id that is not the hash of the receipt's fields"),
            ({"spec": "\ud800"}, "a receipt_id that is not the hash of the receipt's fields"),
            ({"chain_link": ""}, "a chain_link that is not the hash of prev_receipt + receipt_id"),
        ],
    )
    def test_a_changed_receipt(self, change, fault):
        receipts = chained(refusal(), claim("denial"))
        receipts[4] |= change
        assert audit(receipts, {}).findings == [
            Finding("chain", "receipts", 4, f"The PAUSE receipt for call 'A' has {fault}.")
        ]

    def test_a_link_that_is_not_unicode(self):
        receipts = chained(refusal(), refusal())
        receipts[2]["chain_link"] = receipts[4]["prev_receipt"] = "\ud800"
        assert [finding.line for finding in audit(receipts, {}).findings] == [2, 4]

    def test_a_change_of_chain_id_is_reported_where_it_happens(self):
        other = resume(10, 30) | {"chain_id": "two"}
        detail = "The RESUME receipt has the chain_id 'two', but the one before it has 'one'."
        assert audit(chained(refusal(), other, other), {}).findings == [
            Finding("chain", "receipts", 4, detail)
        ]

    @pytest.mark.parametrize("head", ["", GENESIS])
    def test_another_head(self, head):
        receipts = chained(refusal(), refusal(), resume(10, 30))
        link = receipts[6]["chain_link"]
        detail = f"The RESUME receipt has the last link, '{link}', but the head given is '{head}'."
        assert audit(receipts, {}, head) == Audit(
            [Finding("chain", "receipts", 6, detail)], [], link
        )


class TestConsistency:
    @pytest.mark.parametrize(
        ("trigger", "determination"),
        [
            ("registry_unreachable", "authority_not_determined"),
            ("stale_root", "authority_not_determined"),
            ("expiry", "authority_expired"),
            ("anomaly", "policy_violation"),
        ],
    )
    def test_the_determination_is_that_of_the_trigger(self, trigger, determination):
        wrong = refusal() | {"trigger": trigger}
        detail = (
            'The PAUSE receipt has determination "authority_revoked", '
            f'but trigger "{trigger}" implies "{determination}".'
        )
        assert audit(chained(wrong | {"determination": determination}, wrong), {}).findings == [
            Finding("consistency", "receipts", 4, detail)
        ]

    @pytest.mark.parametrize("kind", ["non_interruptible", "checkpointable", None])
    @pytest.mark.parametrize(
        ("agreed", "due"),
        [
            ("FINISH_THEN_STOP", "non_interruptible"),
            ("STOP_AT_CHECKPOINT", "checkpointable"),
            (None, None),
        ],
    )
    def test_the_kind_is_that_of_finish_or_stop(self, agreed, due, kind):
        receipts = chained(claim("denial", finish_or_stop=agreed, operation_kind=kind))
        assert len(details(receipts, {}, "consistency")) == (kind != due)

    @pytest.mark.parametrize("completed", [True, False, None])
    @pytest.mark.parametrize("ended_by", COMPLETED)
    def test_operation_completed_is_that_of_ended_by(self, ended_by, completed):
        receipts = chained(claim(ended_by, operation_completed=completed, transition="ROLLBACK"))
        assert len(details(receipts, {}, "consistency")) == (completed != COMPLETED[ended_by])

    def test_every_contradiction_is_reported(self):
        receipts = chained(claim("checkpoint", operation_completed=None, **NON_INTERRUPTIBLE))
        assert details(receipts, {}, "consistency") == [
            "The PAUSE receipt for call 'A' has operation_completed null, "
            'but ended_by "checkpoint" implies false.',
            "The PAUSE receipt for call 'A' says that a non-interruptible call stopped at a "
            "checkpoint.",
        ]

    def test_a_pause_that_does_not_say_how_its_call_ended_fails_only_once(self):
        detail = "The PAUSE receipt for call 'A' does not say how the call ended."
        assert audit(chained(claim(None)), logged("began stopped")).findings == [
            Finding("consistency", "receipts", 2, detail)
        ]

    @pytest.mark.parametrize("ending", ["", "stopped", "finished", "failed"])
    @pytest.mark.parametrize("checkpoints", ["", "checkpoint:a checkpoint:b"])
    def test_a_log_in_order(self, checkpoints, ending):
        log = logged(f"began {checkpoints} {ending}")
        assert details(chained(refusal()), log, "consistency") == []

    @pytest.mark.parametrize(
        ("steps", "line", "fault"),
        [
            ("finished", 101, "starts with call_finished, not call_began"),
            ("checkpoint:a began", 101, "starts with call_checkpoint, not call_began"),
            ("began began began", 102, "has call_began after call_began"),
            ("began checkpoint:a began", 103, "has call_began after call_checkpoint"),
            ("began stopped checkpoint:a", 103, "has call_checkpoint after call_stopped"),
            ("began finished failed", 103, "has call_failed after call_finished"),
            ("began failed finished", 103, "has call_finished after call_failed"),
            ("began slept", 102, "has call_slept after call_began"),
        ],
    )
    def test_a_log_out_of_order_fails_at_its_first_fault(self, steps, line, fault):
        assert audit(chained(refusal()), logged(steps)).findings == [
            Finding("consistency", "log", line, f"The log of call 'A' {fault}.")
        ]


THREE = "began checkpoint:a checkpoint:b checkpoint:c"


def last_passed(*checkpoint_ids):
    return {(ended_by, each) for ended_by in ("error", "unknown") for each in checkpoint_ids}


class TestClaims:
    @pytest.mark.parametrize("transition", ["PAUSE", "ROLLBACK"])
    @pytest.mark.parametrize(
        ("steps", "borne_out"),
        [
            ("", {("denial", None), *last_passed(None)}),
            ("began", last_passed(None)),
            ("began failed", last_passed(None)),
            ("began stopped", last_passed(None)),
            ("began finished", {("completion", None), ("unknown", None)}),
            ("began checkpoint:a", last_passed(None, "a")),
            ("began checkpoint: stopped:", {("checkpoint", ""), *last_passed(None, "")}),
            ("began checkpoint:a checkpoint:b failed", last_passed("a", "b")),
            (THREE, last_passed("b", "c")),
            (f"{THREE} stopped", last_passed("b", "c")),
            (f"{THREE} stopped:c", {("checkpoint", "c"), *last_passed("b", "c")}),
            (f"{THREE} finished", {("completion", None), ("unknown", "b"), ("unknown", "c")}),
        ],
    )
    def test_all_that_a_log_bears_out(self, steps, borne_out, transition):
        def passes(ended_by, checkpoint_id):
            body = claim(ended_by, checkpoint_id, transition=transition)
            found = audit(chained(body), logged(steps))
            return ("observer", "receipts", 2) not in places([*found.findings, *found.notes])

        assert borne_out == {
            (ended_by, checkpoint_id)
            for ended_by in filter(None, COMPLETED)
            for checkpoint_id in (None, "", "a", "b", "c")
            if passes(ended_by, checkpoint_id)
        }

    @pytest.mark.parametrize(
        ("body", "steps", "refutation"),
        [
            (claim("completion"), "", "completion, but its log is empty"),
            (claim("denial"), "began", "denial, but its log ends in call_began"),
            (
                claim("checkpoint", "a"),
                "began finished",
                "checkpoint at 'a', but its log ends in call_finished",
            ),
            (
                claim("error", "b"),
                "began checkpoint:a",
                "error at 'b', but its log ends in call_checkpoint at 'a' "
                "and bears out only no checkpoint or 'a'",
            ),
        ],
    )
    def test_a_finding_gives_both_sides(self, body, steps, refutation):
        assert details(chained(body), logged(steps), "observer") == [
            f"The PAUSE receipt for call 'A' claims {refutation}."
        ]

    @pytest.mark.parametrize(
        "body",
        [
            claim(None, "z", transition="ROLLBACK"),
            claim("completion", transition="RESUME"),
            claim("completion", call_id=None),
        ],
    )
    def test_a_receipt_that_claims_nothing_of_a_call_is_passed_over(self, body):
        receipts = chained(body, claim("completion", call_id="B"))
        assert places(audit(receipts, logged("began")).findings) == [("observer", "receipts", 4)]

    def test_each_pause_receipt_after_the_first_is_a_finding(self):
        receipts = chained(claim("denial"), resume(10, 30), claim("denial"), claim("denial"))
        detail = "The PAUSE receipt for call 'A' is not its first, which is on line 2."
        assert audit(receipts, {}).findings == [
            Finding("observer", "receipts", line, detail) for line in (6, 8)
        ]

    @pytest.mark.parametrize("call_id", ["", "two\nlines"])
    def test_any_text_names_a_call(self, call_id):
        receipts = chained(claim("completion", call_id=call_id), claim("denial", call_id=call_id))
        name = f"The PAUSE receipt for call {call_id!r}"
        assert details(receipts, {}, "observer") == [
            f"{name} claims completion, but its log is empty.",
            f"{name} is not its first, which is on line 2.",
        ]


class TestReceiptsOwed:
    @pytest.mark.parametrize("tick", [0, 15, 99])
    @pytest.mark.parametrize(
        "body", [refusal(), resume(10, 30), claim("error", transition="ROLLBACK")]
    )
    def test_a_stopped_call_is_always_owed_one(self, body, tick):
        result = audit(chained(body), ended("stopped", tick))
        detail = f"Call 'A' has no PAUSE receipt, but its log ends in call_stopped on tick {tick}."
        assert (result.findings, result.notes) == ([Finding("observer", "log", 102, detail)], [])

    @pytest.mark.parametrize("ending", ["finished", "failed"])
    def test_so_is_one_that_ended_in_a_pause_that_was_never_resumed(self, ending):
        log = {1: entry("began"), 2: entry("checkpoint:a"), 3: entry(ending, tick=11)}
        detail = (
            f"Call 'A' has no PAUSE receipt, but its log ends in call_{ending} on tick 11, "
            "after a pause that opened on tick 10 and never ended."
        )
        assert audit(chained(refusal()), log).findings == [Finding("observer", "log", 3, detail)]

    def test_a_call_that_has_not_ended_is_owed_nothing(self):
        log = {101: entry("began"), 102: entry("checkpoint:a", tick=15)}
        log |= {103: entry("began", "B", 15), 104: entry("began", "C"), 105: entry("stopped", "C")}
        result = audit(chained(refusal()), log)
        assert places(result.findings) == [("observer", "log", 105)]
        assert result.notes == [began_in_a_pause(103, 15, 10, "B")]

    def test_a_pause_that_was_resumed_gives_notes_in_order_of_line(self):
        log = {1: entry("began"), 2: entry("began", "B")}
        log |= {3: entry("failed", "B", 12), 4: entry("finished", "A", 15)}
        result = audit(chained(resume(10, 30)), log)
        assert result.findings == []
        assert places(result.notes) == [("observer", "log", 3), ("observer", "log", 4)]
        assert result.notes[1].detail == (
            "Call 'A' has no PAUSE receipt, but its log ends in call_finished on tick 15, "
            "during a pause whose resume may have overtaken the receipt."
        )

    @pytest.mark.parametrize(
        ("bodies", "noted", "owed"),
        [
            ([refusal(0)], [], [1, 2, 3, 4, 5, 6, 7, 8, 9]),
            ([refusal(7)], [], [8, 9]),
            ([resume(2, 4)], [3, 4], []),
            ([resume(2, 2)], [], []),
            ([resume(0, 1), resume(3, 4), resume(5, 6), refusal(8)], [1, 4, 6], [9]),
            # Two pauses open on one tick, and only the first is resumed.
            ([resume(7, 7), refusal(7)], [], [8, 9]),
            # The rest have false times.
            ([refusal(8), refusal(6), refusal(7)], [], [7, 8, 9]),
            ([refusal(2), resume(3, 4)], [3, 4], []),
            ([resume(6, 7), resume(1, 2)], [2, 7], []),
            ([resume(1, 6), resume(2, 3)], [2, 3, 4, 5, 6], []),
            ([resume(5, 2)], [], []),
            ([resume(5, 9), refusal(7)], [6, 7], [8, 9]),
        ],
    )
    def test_the_ticks_on_which_an_ending_needs_a_receipt(self, bodies, noted, owed):
        results = [audit(chained(*bodies), ended("finished", tick)) for tick in range(10)]
        assert [tick for tick, result in enumerate(results) if result.notes] == noted
        assert [tick for tick, result in enumerate(results) if result.findings] == owed


class TestBeginnings:
    @pytest.mark.parametrize(
        ("bodies", "openings"),
        [
            ([refusal(7)], {8: 7, 9: 7}),
            ([refusal(0)], dict.fromkeys(range(1, 10), 0)),
            ([resume(2, 2)], {}),
            ([resume(2, 3)], {}),
            ([resume(2, 4)], {3: 2}),
            ([refusal(2), resume(2, 6)], {3: 2, 4: 2, 5: 2}),
            ([resume(0, 2), resume(4, 6), refusal(8)], {1: 0, 5: 4, 9: 8}),
            # A pause opens on the tick of the RESUME before it.
            ([resume(1, 4), resume(4, 7), refusal(7)], {2: 1, 3: 1, 5: 4, 6: 4, 8: 7, 9: 7}),
            ([resume(7, 7), refusal(7)], {8: 7, 9: 7}),
            # The rest have false times. Of pauses that overlap, the last to close is named.
            ([refusal(8), refusal(6), refusal(7)], {7: 6, 8: 6, 9: 6}),
            ([resume(6, 8), resume(1, 3)], {2: 1, 7: 6}),
            ([resume(1, 6), resume(2, 4)], {2: 1, 3: 1, 4: 1, 5: 1}),
            ([resume(1, 4), resume(2, 6)], {2: 1, 3: 2, 4: 2, 5: 2}),
            ([resume(1, 5), resume(2, 5)], {2: 1, 3: 1, 4: 1}),
            ([resume(5, 2)], {}),
            ([resume(5, 9), refusal(7)], {6: 5, 7: 5, 8: 7, 9: 7}),
        ],
    )
    def test_the_ticks_on_which_a_beginning_gets_a_note(self, bodies, openings):
        """`openings` gives each such tick, and the tick on which its pause opened."""
        log = {101 + tick: entry("began", str(tick), tick) for tick in range(10)}
        result = audit(chained(*bodies), log)
        assert result.findings == []
        assert result.notes == [
            began_in_a_pause(101 + tick, tick, opened, str(tick))
            for tick, opened in openings.items()
        ]

    def test_a_receipt_for_the_call_does_not_excuse_it(self):
        log = logged("began checkpoint:a stopped:a", 11)
        result = audit(chained(claim("checkpoint", "a")), log)
        assert (result.findings, result.notes) == ([], [began_in_a_pause(101, 11, 10)])

    def test_the_note_is_on_the_beginning_even_in_a_log_out_of_order(self):
        result = audit(chained(refusal()), logged("checkpoint:a began", 11))
        assert result.notes == [began_in_a_pause(102, 11, 10)]

    def test_notes_on_beginnings_and_endings_come_in_order_of_line(self):
        log = logged("began finished", 11) | {103: entry("began", "B", 12)}
        result = audit(chained(resume(10, 30)), log)
        assert places(result.notes) == [("observer", "log", line) for line in (101, 102, 103)]


def test_long_files():
    """Many receipts ask about one long log, and many calls begin and end among many pauses."""
    size = 10_000
    bodies = [claim("unknown", "a", transition="ROLLBACK")] * size
    bodies += [resume(4 * n, 4 * n + 2) for n in range(size)]
    entries = [entry("began"), *[entry("checkpoint:a")] * 20 * size]
    entries += [entry(step, str(n), n) for n in range(size) for step in ("began", "finished")]
    result = audit(chained(*bodies), dict(enumerate(entries, 1)))
    assert (result.findings, len(result.notes)) == ([], size // 4 + size // 2)


def test_a_log_that_breaks_off_is_a_note_only_at_the_very_checkpoint_claimed():
    log = logged("began checkpoint:cp1")
    found = audit(chained(claim("checkpoint", "cp1")), log)
    assert (places(found.findings), places(found.notes)) == ([], [("observer", "receipts", 2)])
    [detail] = details(chained(claim("checkpoint", "cp2")), log, "observer")
    assert detail.endswith("its log ends in call_checkpoint at 'cp1'.")


def test_with_no_receipts_only_a_stop_or_a_head_is_missed():
    assert audit({}, logged("began finished")) == Audit([], [], None)
    assert places(audit({}, logged("began stopped")).findings) == [("observer", "log", 102)]
    assert places(audit({}, {}, "a" * 64).findings) == [("chain", "receipts", 1)]
