"""The whole audit: which checks the files allow, and in what order they run."""

from collections.abc import Mapping, Sequence

from famrun import JSONObject
from famrun_transition_sidecar.audit import consistency, observer, oversight
from famrun_transition_sidecar.audit.attempts import Attempt, attempt_of, pauses_a_call
from famrun_transition_sidecar.audit.chain import check_chain
from famrun_transition_sidecar.audit.clock import check_times
from famrun_transition_sidecar.audit.journal import check_receipts
from famrun_transition_sidecar.audit.ledger import Ledger
from famrun_transition_sidecar.audit.logs import by_attempt
from famrun_transition_sidecar.audit.pauses import Pauses
from famrun_transition_sidecar.audit.registry import check_registry
from famrun_transition_sidecar.audit.replay import Replay
from famrun_transition_sidecar.audit.report import Audit, Report
from famrun_transition_sidecar.audit.rules import check_rules


def audit(
    receipts: Mapping[int, JSONObject],
    log: Mapping[int, JSONObject],
    *,
    head: str | None = None,
    journal: JSONObject | None = None,
    history: Sequence[JSONObject] | None = None,
) -> Audit:
    """Audit receipts and a log, each by line number, and any journal and registry's history.

    The shape of all four is taken on trust.
    """
    receipts = {line: receipts[line] for line in sorted(receipts)}
    log = {line: log[line] for line in sorted(log)}
    report, ledger, pauses = Report(), Ledger(), Pauses(receipts)
    check_chain(receipts, head, report)
    consistency.check_receipts(receipts, pauses, report)
    check_rules(receipts, pauses, report)

    if journal is not None:
        ledger = Ledger(
            given=True,
            short=check_receipts(receipts, journal, report),
            earlier=frozenset(journal["earlier_calls"]),
            inherited=journal["decisions"][0]["receipts"],
        )
        Replay(receipts, journal, ledger, report).run()

    paused: dict[Attempt, int] = {}
    for line, receipt in receipts.items():
        if pauses_a_call(receipt):
            paused.setdefault(attempt_of(receipt), line)
    denied = {attempt for attempt, line in paused.items() if receipts[line]["ended_by"] == "denial"}
    denied |= {attempt for attempt, run in ledger.runs.items() if not run.admitted}
    logs = by_attempt(log, denied)
    consistency.check_logs(logs, report)
    # An attempt keeps only its first doubt, so those that no other file could settle come first.
    observer.check_claims(receipts, logs, paused, ledger, report)
    observer.check_endings(logs, paused, ledger, report)
    check_times(receipts, logs, paused, pauses, ledger, report)

    if journal is not None:
        oversight.check_work(logs, ledger, report)
        oversight.check_unended({Attempt(*each) for each in journal["alive"]}, ledger, report)
        if history is not None:
            resumes = {r["receipt_id"] for r in receipts.values() if r["transition"] == "RESUME"}
            check_registry(journal, history, resumes, report)
    return report.close(receipts[max(receipts)]["chain_link"] if receipts else None)
