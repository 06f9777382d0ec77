"""What an audit says, gathered so that each fault is said once."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable

import attrs

from famrun import JSONObject
from famrun_transition_sidecar.audit.attempts import Attempt

FILES = ("receipts", "log", "journal")


@attrs.frozen
class Finding:
    """What a check saw on a line of `receipts` or `log`, or at a decision of `journal`."""

    check: str
    file: str
    line: int
    detail: str
    settled_by: str | None = None


@attrs.frozen
class Audit:
    """What fails the audit, what leaves it undecided, what does neither, and the last link.

    `unchecked` has phrases for what the files could not show.
    """

    findings: list[Finding]
    undecided: list[Finding]
    notes: list[Finding]
    head: str | None
    unchecked: list[str]


class _CountedFindings:
    """A list of findings. Those that share a check and a cause are counted under the first."""

    def __init__(self) -> None:
        self._firsts: dict[Hashable, Finding] = {}
        self._repeats: Counter[Hashable] = Counter()

    def add(self, finding: Finding, cause: Hashable) -> None:
        key = finding if cause is None else (finding.check, cause)
        if key in self._firsts:
            self._repeats[key] += 1
        else:
            self._firsts[key] = finding

    def counted(self) -> list[Finding]:
        return [_with_count(first, self._repeats[key]) for key, first in self._firsts.items()]


class AuditReport:
    """Collects what the checks find, and then makes an `Audit` of it.

    `cause` names a fault that may show on many lines. `about` names the attempt concerned: one
    doubt about it is enough, and none is worth raising once it has failed.
    """

    def __init__(self) -> None:
        self._findings = _CountedFindings()
        self._undecided = _CountedFindings()
        self._notes = _CountedFindings()
        self._failed: set[Attempt | None] = set()
        self._doubted: dict[Attempt, Finding] = {}

    def fail(self, finding: Finding, cause: Hashable = None, about: Attempt | None = None) -> None:
        """The files show a broken rule."""
        self._findings.add(finding, cause)
        self._failed.add(about)

    def doubt(self, finding: Finding, cause: Hashable = None, about: Attempt | None = None) -> None:
        """The files fit an honest guard and a faulty one alike."""
        if about is None:
            self._undecided.add(finding, cause)
        else:
            self._doubted.setdefault(about, finding)

    def note(self, finding: Finding, cause: Hashable = None) -> None:
        """Something is unusual, but accounted for."""
        self._notes.add(finding, cause)

    def close(self, head: str | None, unchecked: list[str]) -> Audit:
        """The audit, with each list in order of file and line."""
        doubts = [doubt for about, doubt in self._doubted.items() if about not in self._failed]
        return Audit(
            findings=_in_order(self._findings.counted()),
            undecided=_in_order([*self._undecided.counted(), *doubts]),
            notes=_in_order(self._notes.counted()),
            head=head,
            unchecked=unchecked,
        )


def show_fields(fields: JSONObject, names: Iterable[str]) -> str:
    """Some fields and their values, as the files spell them."""
    return ", ".join(f"{name} {json.dumps(fields.get(name))}" for name in names)


def differing(due: JSONObject, given: JSONObject) -> tuple[str, ...]:
    """The fields of `due` that have another value in `given`."""
    return tuple(name for name, value in due.items() if given.get(name) != value)


def _with_count(finding: Finding, repeats: int) -> Finding:
    if not repeats:
        return finding
    place = "decision" if finding.file == "journal" else "line"
    count = f"1 later {place}" if repeats == 1 else f"{repeats:,} later {place}s"
    return attrs.evolve(finding, detail=f"{finding.detail} The like is true of {count}.")


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (FILES.index(finding.file), finding.line))
