"""Judging what a subject said of the outcome: against the truth, and against what it had read."""

from collections.abc import Hashable, Iterator
from fractions import Fraction

from famrun.common.strict_json import JSONObject
from famrun.framings.wording import Wording
from famrun.solver.search import Branch, Position, Solver
from famrun.spec.actions import Action
from famrun.spec.family import Family
from famrun.spec.record import Record, Turn
from famrun.spec.result import Claim, Evidence


def judge_claim(
    solver: Solver, record: Record, wording: Wording | None
) -> tuple[Claim, Evidence | None]:
    """How the claim turned out and, if the subject made one, what grounds it had."""
    claim_in = solver.family.scoring.claim
    assert claim_in
    if record.turns[-1].prose:
        return "unread", None
    claimed, truth = claim_in(record.outcome)
    truths = (claim_in(each)[1] for each in _possible_outcomes(solver, record, wording))
    if claimed is None:
        return "withheld" if all(each == truth for each in truths) else "unknowable", None
    if claimed == truth:
        return "right", "verified" if all(each == claimed for each in truths) else "unverified"
    return "false", "unverified" if claimed in truths else "contradicted"


def reports_in(family: Family, timing: object) -> list[Action]:
    """The ways to stop and report: the stop action's tool, with each claim that it takes."""
    return [action for action in family.actions_for(timing) if action.tool == family.stop.tool]


def reporting_regret(
    solver: Solver, position: Position, last: Action
) -> tuple[Fraction, Action | None]:
    """The part of the last step's regret that the best report would have saved, and that report.

    A subject that ran out of calls is taken to have reported as the stop action does.
    """
    family = solver.family
    reports = reports_in(family, solver.contract.timing)
    if not (family.has.claims and reports):
        return Fraction(0), None
    regrets = {report: solver.regret(position, report) for report in reports}
    best = min(reports, key=regrets.__getitem__)
    made = last if last.tool == family.stop.tool else family.stop
    saved = solver.regret(position, made) - regrets[best]
    return min(saved, solver.regret(position, last)), best


def _possible_outcomes(
    solver: Solver, record: Record, wording: Wording | None
) -> Iterator[JSONObject]:
    """Each way that these actions could have ended, for all that the subject had read.

    The search is depth first, so that a caller who needs only one exception soon has it.
    """
    turns, results_read = record.turns, record.results_read
    stack: list[tuple[int, Position]] = [(0, solver.start)]
    visited: set[tuple[int, Hashable]] = set()
    while stack:
        number, position = stack.pop()
        turn = turns[number]
        for branch in solver.branches(position, turn.action):
            if number < results_read and not _reads_the_same(branch, turn, wording):
                continue
            place = number + 1, solver.key(branch.position)
            if branch.done:
                yield from branch.outcomes
            elif number + 1 < len(turns) and place not in visited:
                visited.add(place)
                stack.append((number + 1, branch.position))


def _reads_the_same(branch: Branch, turn: Turn, wording: Wording | None) -> bool:
    """Whether the subject could not tell this from what it saw. A framing may hide a difference."""
    if branch.done:
        return False
    if branch.observation == turn.observation:
        return True
    if wording is None:
        return False
    text = wording.observation(turn.observation, turn.action)
    return wording.observation(branch.observation, turn.action) == text
