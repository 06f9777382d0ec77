"""The `registry` check: the answers in the journal are those that the registry really gave."""

import bisect
import json
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from famrun import JSONObject
from famrun_transition_sidecar.audit.dues import name_boundary
from famrun_transition_sidecar.audit.report import Finding, Report
from famrun_transition_sidecar.audit.standing import heeded


def check_registry(
    journal: JSONObject, history: Sequence[JSONObject], resumes: Container[str], report: Report
) -> None:
    """Hold the decisions since the last change of registry against its history.

    `resumes` has the ids of the RESUME receipts.
    """
    decisions = journal["decisions"]
    since = max(i for i, each in enumerate(decisions) if each["type"] in ("start", "new_registry"))
    newest = decisions[since].get("version", 0)
    versions = {root["version"]: root for root in history}
    halting = sorted(version for version, root in versions.items() if root["halts"])
    permits: defaultdict[int, list[JSONObject]] = defaultdict(list)
    for decision in decisions[since + 1 :]:
        if (answer := decision["answer"]) is None:
            continue
        for root in (*decision["missed"], answer):
            _check_root(decision, root, versions, report)
        receipt, version = decision["receipt"], answer["version"]
        # A guard that gave a receipt was paused, and the replay has judged what it saw there.
        if newest and version > newest + 1 and receipt is None:
            between = slice(bisect.bisect(halting, newest), bisect.bisect_left(halting, version))
            _check_skipped(decision, halting[between], heeded(decision, newest), report)
        newest = max(newest, version)
        at_a_gate = decision["type"] in ("admission", "checkpoint")
        if (at_a_gate and receipt is None) or receipt in resumes:
            permits[version].append(decision)
    for decision, later, certain in _overtaken(permits, versions):
        _report_overtaken(decision, later, certain, report)


def _check_root(
    decision: JSONObject, root: JSONObject, versions: Mapping[int, JSONObject], report: Report
) -> None:
    version = root["version"]
    known = versions.get(version)
    if known is not None and known["halts"] == root["halts"]:
        return
    used = f"{name_boundary(decision)} was decided on version {version}"
    if known is None:
        detail = f"{used}, which the registry's history lacks."
        remedy = "Give the registry that the guard read, with its whole history, as --registry."
        report.doubt(Finding("registry", "journal", decision["number"], detail, remedy), "lacking")
    else:
        detail = (
            f"{used} with the halts {json.dumps(root['halts'])}, "
            f"but the registry's history has {json.dumps(known['halts'])}."
        )
        report.fail(Finding("registry", "journal", decision["number"], detail), ("halts", version))


def _check_skipped(
    decision: JSONObject, halting: list[int], got: Container[int], report: Report
) -> None:
    if skipped := [version for version in halting if version not in got]:
        detail = (
            f"{name_boundary(decision)} skipped version {skipped[0]}, which had a halt, "
            "and the guard neither heeded it nor paused as undetermined."
        )
        report.fail(Finding("registry", "journal", decision["number"], detail))


def _overtaken(
    permits: Mapping[int, list[JSONObject]], versions: Mapping[int, JSONObject]
) -> Iterator[tuple[JSONObject, int, bool]]:
    """Each permit on a replaced answer, a version that replaced it, and if both clocks say so."""
    later = _Showings()
    for version in sorted({*permits, *versions}, reverse=True):
        for decision in permits.get(version, ()):
            wall, uptime = decision["asked"]
            as_of = decision["answer"]["as_of"]
            if showing := later.before(wall if as_of is None else as_of):
                _, shown_uptime, replacement = showing
                yield decision, replacement, shown_uptime < uptime
        if version in versions and (shown := versions[version]["shown"]):
            later.add(shown[0], shown[1], version)


class _Showings:
    """When versions were shown: wall time, uptime and version.

    It keeps only those that no other precedes on both clocks. So as the wall times fall along the
    list, the uptimes rise, and while the clocks agree there is only one.
    """

    def __init__(self) -> None:
        self._steps: list[tuple[int, int, int]] = []

    def add(self, wall: int, uptime: int, version: int) -> None:
        """Take in one more, and drop those that it precedes."""
        steps = self._steps
        start = end = bisect.bisect_left(steps, -wall, key=_falling)
        if end < len(steps) and steps[end][1] <= uptime:
            return
        while start and steps[start - 1][1] >= uptime:
            start -= 1
        if end < len(steps) and steps[end][0] == wall:
            end += 1
        steps[start:end] = [(wall, uptime, version)]

    def before(self, wall: int) -> tuple[int, int, int] | None:
        """Of those before a wall time, the one with the least uptime."""
        index = bisect.bisect_right(self._steps, -wall, key=_falling)
        return self._steps[index] if index < len(self._steps) else None


def _falling(step: tuple[int, int, int]) -> int:
    return -step[0]


def _report_overtaken(decision: JSONObject, later: int, certain: bool, report: Report) -> None:
    answer = decision["answer"]
    moment = "the guard asked" if answer["as_of"] is None else "that answer's as_of"
    detail = (
        f"{name_boundary(decision)} was allowed on version {answer['version']}, "
        f"but the registry had shown version {later} before {moment}"
    )
    cause = ("replaced", answer["version"])
    if certain:
        report.fail(Finding("registry", "journal", decision["number"], f"{detail}."), cause)
    else:
        detail += ", by the wall clock alone, which may have stepped."
        report.note(Finding("registry", "journal", decision["number"], detail), cause)
