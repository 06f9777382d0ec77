"""The rest of the `observer` check: where the log's times look wrong against the pauses.

Clocks step and threads are held up, so times only raise doubts, which the journal can settle.
"""

import math
from collections.abc import Iterator, Mapping

from famrun import JSONObject
from famrun_transition_sidecar.audit.attempts import Attempt, name_receipt
from famrun_transition_sidecar.audit.ledger import Ledger
from famrun_transition_sidecar.audit.logs import AttemptLog, Entry, at
from famrun_transition_sidecar.audit.pauses import Pause, Pauses
from famrun_transition_sidecar.audit.report import Finding, Report

ASK_THE_RUNTIME = "Only the runtime's own records can show when the call really ended."


def check_times(
    receipts: Mapping[int, JSONObject],
    logs: Mapping[Attempt, AttemptLog],
    paused: Mapping[Attempt, int],
    pauses: Pauses,
    ledger: Ledger,
    report: Report,
) -> None:
    """Raise the doubts that the journal, if there is one, does not settle."""
    before_upgrade = Pauses({line: receipts[line] for line in list(receipts)[: ledger.inherited]})
    for attempt, log in logs.items():
        line = paused.get(attempt)
        if ledger.covers(attempt):
            _check_unreceipted_ending(
                attempt, log, _doubts(log, line, pauses, pauses), ledger, report
            )
            continue
        # A call that the upgraded journal has ended is owed nothing by the pauses that came later.
        run = ledger.runs.get(attempt)
        owing = before_upgrade if run and run.ending and not run.affected else pauses
        if doubt := next(_doubts(log, line, pauses, owing), None):
            entry, what = doubt
            detail = f"The log shows that {attempt} {what}."
            report.doubt(
                Finding("observer", "log", entry.line, detail, ledger.remedy), about=attempt
            )
        line = paused.get(Attempt(attempt.call, attempt.number - 1))
        if log.first and line is not None and receipts[line]["ended_by"] == "denial":
            _check_retry(attempt, log.first, line, pauses.of[line], ledger, report)

    for pause in pauses.all:
        if pause.repeats and pause.repeats.closed > pause.opened and not ledger.given:
            detail = (
                f"{name_receipt(receipts[pause.line])} repeats the fields of {pause.repeats}, "
                "which had ended, and it cannot be a late receipt."
            )
            report.doubt(Finding("rules", "receipts", pause.line, detail, ledger.remedy), "again")


def _doubts(
    log: AttemptLog, line: int | None, pauses: Pauses, owing: Pauses
) -> Iterator[tuple[Entry, str]]:
    """`line` is that of the attempt's PAUSE receipt, and `owing` the pauses that may owe it one."""
    first, ending = log.first, log.ending
    if first is None:
        return
    if pause := pauses.during(first.tick):
        yield first, f"began on tick {first.tick}, during {pause}"
    for entry in log.gone_past():
        if pause := pauses.during(entry.tick):
            reached = f"reached {entry.checkpoint_id!r} on tick {entry.tick}"
            yield entry, f"{reached}, during {pause}, and then did more work"
    if line is not None:
        if line in pauses.late and first.tick > (pause := pauses.of[line]).closed:
            yield first, f"began on tick {first.tick}, after {pause} was over, yet has its receipt"
    elif ending is None:
        if pause := owing.not_over_by(first.tick):
            yield first, f"began before {pause} was over, and has no ending and no PAUSE receipt"
    elif pause := pauses.during(ending.tick):
        yield ending, f"ended on tick {ending.tick}, during {pause}, and it has no PAUSE receipt"


def _check_retry(
    attempt: Attempt, first: Entry, line: int, pause: Pause, ledger: Ledger, report: Report
) -> None:
    """A call that runs after a denial needs a RESUME in between, or any denial could be a lie."""
    began = f"The log shows that {attempt} began on tick {first.tick}"
    denial = f"the pause in which line {line} of the receipts denied that call"
    if pause.closed == math.inf and not ledger.may_be_unwritten(attempt):
        detail = f"{began}, but {denial} never ended."
        report.fail(Finding("observer", "log", first.line, detail), about=attempt)
    elif first.tick < pause.closed:
        detail = f"{began}, before the end of {denial}."
        report.doubt(Finding("observer", "log", first.line, detail, ledger.remedy), about=attempt)


def _check_unreceipted_ending(
    attempt: Attempt,
    log: AttemptLog,
    doubts: Iterator[tuple[Entry, str]],
    ledger: Ledger,
    report: Report,
) -> None:
    """A guard that writes a call off too soon owes it no receipt, so that must settle nothing."""
    run = ledger.runs.get(attempt)
    if run is None or run.ending is None or run.has_receipt:
        return
    ended_by, checkpoint_id = run.ending
    if refutation := log.refute(ended_by, checkpoint_id):
        detail = (
            f"Decision {run.ended_at} has {attempt} end by {ended_by}{at(checkpoint_id)}, "
            f"but its log {refutation}."
        )
        if doubt := next(doubts, None):
            entry, what = doubt
            finding = Finding(
                "observer", "log", entry.line, f"{detail} It {what}.", ASK_THE_RUNTIME
            )
            report.doubt(finding, about=attempt)
        else:
            report.note(Finding("observer", "journal", run.ended_at, detail))
