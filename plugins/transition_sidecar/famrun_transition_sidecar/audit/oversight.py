"""The `admission` and `checkpoints` checks, on work that the guard never saw, and loose ends."""

from collections import Counter
from collections.abc import Container, Mapping

from famrun_transition_sidecar.audit.attempts import Attempt
from famrun_transition_sidecar.audit.ledger import Ledger, Run
from famrun_transition_sidecar.audit.logs import AttemptLog, Entry
from famrun_transition_sidecar.audit.report import Finding, Report


def check_work(logs: Mapping[Attempt, AttemptLog], ledger: Ledger, report: Report) -> None:
    """Each attempt in the log was admitted, and asked before it went past a checkpoint."""
    for attempt, log in logs.items():
        if not ledger.covers(attempt) or log.first is None:
            continue
        run = ledger.runs.get(attempt)
        if run is None or not run.admitted:
            why = f"decision {run.asked_at} denied it" if run else "the journal never admitted it"
            detail = f"The log shows that {attempt} ran, but {why}."
            report.fail(Finding("admission", "log", log.first.line, detail), about=attempt)
        elif entry := _first_unasked(log, run):
            detail = (
                f"The log shows that {attempt} went past {entry.checkpoint_id!r} without asking "
                f"the guard, which was {'' if run.affected else 'not '}paused while it ran."
            )
            finding = Finding("checkpoints", "log", entry.line, detail)
            if run.affected:
                report.fail(finding, about=attempt)
            else:
                report.note(finding)


def _first_unasked(log: AttemptLog, run: Run) -> Entry | None:
    asked = Counter(run.passed)
    for entry in log.gone_past():
        if entry.checkpoint_id is not None and asked[entry.checkpoint_id]:
            asked[entry.checkpoint_id] -= 1
        elif run.ending == ("checkpoint", entry.checkpoint_id):
            # It asked and was told to stop, so all that follows is the observer's to report.
            return None
        else:
            return entry
    return None


def check_unended(alive: Container[Attempt], ledger: Ledger, report: Report) -> None:
    """Point out each attempt that is owed a receipt and has not yet come for it."""
    for attempt, run in ledger.runs.items():
        if run.ending or not run.affected:
            continue
        owed = f"A pause has affected {attempt}, which has no ending in the journal"
        if attempt in alive:
            detail = f"{owed}, and whose guard is alive."
            remedy = "Audit again once the call has reached its next checkpoint or its end."
            finding = Finding("decisions", "journal", run.asked_at, detail, remedy)
            report.doubt(finding, about=attempt)
        else:
            detail = (
                f"{owed}. Its guard has died, so the next to open the journal gives its receipt."
            )
            report.note(Finding("decisions", "journal", run.asked_at, detail))
