"""The `decisions` check: each boundary in the journal got the receipt that was due, or none.

After a wrong decision, the replay goes on from what the guard really did, so that one fault does
not make all that follows look wrong.
"""

from collections.abc import Hashable, Mapping

from famrun import JSONObject
from famrun_transition_sidecar.audit.attempts import Attempt, attempt_of, pauses_a_call
from famrun_transition_sidecar.audit.dues import (
    call_fields,
    describe,
    name_boundary,
    restore_fields,
)
from famrun_transition_sidecar.audit.ledger import Ledger, Run
from famrun_transition_sidecar.audit.report import Finding, Report, differing, spell
from famrun_transition_sidecar.audit.standing import Standing


class Replay:
    """One pass through a journal's decisions, which also fills in the ledger."""

    def __init__(
        self,
        receipts: Mapping[int, JSONObject],
        journal: JSONObject,
        ledger: Ledger,
        report: Report,
    ) -> None:
        start, *self._decisions = journal["decisions"]
        self._ledger, self._report = ledger, report
        self._standing = Standing(journal["terms"], start)
        self._receipts = {receipt["receipt_id"]: receipt for receipt in receipts.values()}
        self._running: dict[str, Attempt] = {}
        inherited = list(receipts.values())[: start["receipts"]]
        self._inherited = {attempt_of(each): each for each in inherited if pauses_a_call(each)}
        self._lacks_inherited = len(inherited) < start["receipts"]
        self._blind = False

    def run(self) -> None:
        """Judge every decision."""
        for decision in self._decisions:
            kind = decision["type"]
            if kind == "new_registry":
                self._standing.change_registry(decision["tick"])
                continue
            self._standing.read(decision)
            if kind == "restore":
                self._restore(decision)
                continue
            attempt = Attempt(decision["call"], decision["attempt"])
            if kind == "admission":
                self._admission(decision, attempt)
            elif kind == "rollback":
                self._rollback(decision, attempt)
            else:
                self._progress(decision, attempt)
        for run in self._ledger.runs.values():
            if run.ending is None:
                run.affected = self._has_affected(run)

    def _admission(self, decision: JSONObject, attempt: Attempt) -> None:
        standing, admitted = self._standing, decision["receipt"] is None
        if attempt in self._ledger.runs:
            self._fail(decision, "is not that attempt's first boundary")
        elif admitted and (other := self._running.get(attempt.call)):
            self._fail(decision, f"let it start while attempt {other.number} still ran")
        first_pause = len(standing.pauses) - standing.paused
        run = Run(decision["number"], decision["finish_or_stop"], first_pause, decision["start"])
        run.admitted, self._ledger.runs[attempt] = admitted, run
        self._judge(decision, self._pause(), ("denial", None))
        if admitted:
            self._running[attempt.call] = attempt
        else:
            self._end(decision, attempt, run, ("denial", None))

    def _progress(self, decision: JSONObject, attempt: Attempt) -> None:
        """A checkpoint or an end."""
        run, covered = self._ledger.runs.get(attempt), self._ledger.covers(attempt)
        if run is None and not covered:
            run = self._ledger.runs[attempt] = Run(
                decision["number"], decision["finish_or_stop"], 0
            )
        if run is None or run.ending:
            why = f"ended at decision {run.ended_at}" if run else "was never admitted"
            self._fail(decision, f"is for an attempt that {why}")
            return
        at_checkpoint, checkpoint_id = decision["type"] == "checkpoint", decision["checkpoint_id"]
        ending = ("checkpoint" if at_checkpoint else decision["ended_by"], checkpoint_id)
        due_id = None if ending[0] == "completion" else run.last_passed
        if decision["finish_or_stop"] != run.finish_or_stop:
            self._fail(decision, f"does not treat it as {run.finish_or_stop}, as admitted")
        elif at_checkpoint and run.finish_or_stop == "FINISH_THEN_STOP":
            self._fail(decision, "is for a call that is non-interruptible")
        elif not at_checkpoint and covered and checkpoint_id != due_id:
            self._fail(decision, f"has the checkpoint {checkpoint_id!r}, not {due_id!r}")

        pause, pauses = self._pause(), self._standing.pauses
        if pause is None and not covered:
            # It may have run through a pause before the upgrade, of which nothing is known here.
            pause = None if decision["receipt"] is None else {}
        elif pause is None and run.first_pause < len(pauses):
            pause = pauses[run.first_pause]
        self._judge(decision, pause, ending)
        if at_checkpoint and decision["receipt"] is None:
            run.passed.append(checkpoint_id)
        else:
            self._end(decision, attempt, run, ending)

    def _end(
        self, decision: JSONObject, attempt: Attempt, run: Run, ending: tuple[str, str | None]
    ) -> None:
        run.ending, run.ended_at = ending, decision["number"]
        run.has_receipt = decision["receipt"] is not None
        run.affected = self._has_affected(run)
        if self._running.get(attempt.call) == attempt:
            del self._running[attempt.call]

    def _rollback(self, decision: JSONObject, attempt: Attempt) -> None:
        run = self._ledger.runs.get(attempt)
        ending: tuple[str | None, str | None] = (run and run.ending) or (None, None)
        if run is None and not self._ledger.covers(attempt):
            # Only receipts tell how a call ended before the upgrade, and other checks judge those.
            told = self._inherited.get(attempt) or self._receipts.get(decision["receipt"])
            ending = (told["ended_by"], told["checkpoint_id"]) if told else ending
            self._blind |= told is None and self._lacks_inherited and self._standing.paused
        failed = not (ending[0] == "checkpoint" and decision["intact"])
        self._judge(decision, self._pause(), ending, ["rollback_failed"] if failed else None)
        self._standing.rollback_failed |= failed and self._standing.paused

    def _restore(self, decision: JSONObject) -> None:
        pause = self._pause()
        if pause is None:
            self._compare(decision, None)
            return
        due = pause | restore_fields(decision, self._standing.refusal(decision))
        self._compare(decision, due)
        if self._receipts.get(decision["receipt"], due)["transition"] == "RESUME":
            self._standing.resume()

    def _has_affected(self, run: Run) -> bool:
        return run.first_pause < len(self._standing.pauses) and not self._blind

    def _pause(self) -> JSONObject | None:
        return self._standing.pauses[-1] if self._standing.paused else None

    def _judge(
        self,
        decision: JSONObject,
        pause: JSONObject | None,
        ending: tuple[str | None, str | None],
        refusal: list[str] | None = None,
    ) -> None:
        due = None if pause is None else pause | call_fields(decision, ending, refusal)
        self._compare(decision, due)

    def _compare(self, decision: JSONObject, due: JSONObject | None) -> None:
        receipt_id, period = decision["receipt"], len(self._standing.pauses)
        if due is None:
            if receipt_id is not None:
                fault = "got a receipt, but the registry's answers give no pause that affects it"
                self._fail(decision, fault, ("unowed", period))
        elif receipt_id is None:
            self._fail(decision, f"got no receipt, but {describe(due)}", ("unanswered", period))
        # A receipt that the file lacks is the business of the `journal` check.
        elif receipt := self._receipts.get(receipt_id):
            given = {**receipt, "attempt": receipt.get("attempt") or 1}
            if wrong := differing(due, given):
                fault = f"got a receipt with {spell(given, wrong)}, but {spell(due, wrong)} was due"
                self._fail(decision, fault, (wrong, period))

    def _fail(self, decision: JSONObject, fault: str, cause: Hashable = None) -> None:
        """With no other `cause`, the fault is in the course of the decision's own attempt."""
        # Once a rollback's outcome is unknown, so is every pause after it.
        if not self._blind:
            about = Attempt(decision["call"], decision["attempt"]) if "call" in decision else None
            detail = f"{name_boundary(decision)} {fault}."
            finding = Finding("decisions", "journal", decision["number"], detail)
            self._report.fail(finding, cause or (about,), about)
