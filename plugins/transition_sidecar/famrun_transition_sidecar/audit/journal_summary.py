"""What the journal says became of each attempt, for the checks that hold it against the log."""

import attrs

from famrun_transition_sidecar.audit.attempts import Attempt


@attrs.define
class JournalAttempt:
    """An attempt as the guard treated it, rightly or not.

    `asked_at` and `ended_at` are the numbers of its first and last decisions. `first_pause` is the
    index, among all pauses, of the first that it could run through, and `affected` is whether it
    did. `ending` is its `ended_by` and `checkpoint_id`.
    """

    asked_at: int
    finish_or_stop: str
    first_pause: int
    start: int = 0
    admitted: bool = True
    passed: list[str] = attrs.Factory(list)
    affected: bool = False
    ending: tuple[str, str | None] | None = None
    ended_at: int = 0
    has_receipt: bool = False

    @property
    def last_passed(self) -> str | None:
        """The checkpoint from which a later attempt could go on."""
        if self.passed:
            return self.passed[-1]
        return f"cp{self.start}" if self.start > 0 else None


@attrs.define
class JournalSummary:
    """Every attempt in the journal, if one is `given`.

    `earlier_calls` are from before an upgrade, and `inherited` counts the receipts from then.
    `stops_short` is whether the receipts stop short of the journal's.
    """

    given: bool = False
    stops_short: bool = False
    earlier_calls: frozenset[str] = frozenset()
    inherited: int = 0
    attempts: dict[Attempt, JournalAttempt] = attrs.Factory(dict)

    def covers(self, attempt: Attempt) -> bool:
        """Whether the journal must have every boundary of this attempt."""
        return self.given and not (attempt.number == 1 and attempt.call in self.earlier_calls)

    def may_be_unwritten(self, attempt: Attempt) -> bool:
        """Whether a receipt that the file lacks may be among the journal's last."""
        if not self.stops_short:
            return False
        recorded = self.attempts.get(attempt)
        return recorded.has_receipt if recorded else not self.covers(attempt)

    @property
    def remedy(self) -> str:
        """What would settle a doubt about an attempt that the journal does not cover."""
        if self.given:
            return (
                "The call is from before the journal was upgraded, so only the runtime's own "
                "records can show the order of events."
            )
        return "Give the guard's journal with --journal: it has the order in which it decided."
