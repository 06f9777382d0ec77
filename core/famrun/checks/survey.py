"""The episodes that the checks look at."""

import functools
from collections.abc import Callable, Iterator, Sequence

from famrun.checks.calibration import Calibration, calibrate
from famrun.checks.problems import Case, Problem
from famrun.checks.purity import watched
from famrun.checks.reachable import Reachable
from famrun.checks.sampled import RANDOM_PLAYS, replayed, sample, shortest
from famrun.solver.search import OverBudget
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.record import Record

MAX_SEQUENCES = 100_000_000


class Survey:
    """A family's reachable states, or else sample episodes. Exploring them can raise a Problem."""

    def __init__(
        self, family: LoadedFamily, contracts: Sequence[Contract], exhaustive: bool, budget: int
    ) -> None:
        self.family = family
        self.contracts = contracts
        self.budget = budget
        self.exhaustive = exhaustive and family.has.optimum
        self.graphs: list[Reachable] = []
        self._samples: list[tuple[Case, Record]] = []
        strict = watched(family)
        problems = []
        for contract in contracts:
            for world in contract.prior:
                try:
                    if family.has.optimum:
                        self.graphs.append(Reachable(strict, contract, world, budget))
                    else:
                        self._samples += sample(strict, contract, world)
                except Problem as problem:
                    problems.append(problem)
                    if problem.case is None:
                        raise
        if problems:
            worst = min(problems, key=lambda each: len(each.case.actions) if each.case else 0)
            if worst.case and not family.has.optimum:
                worst.case = shortest(worst.case, functools.partial(_raises, strict, type(worst)))
            raise worst
        self.sequences = sum(graph.count_sequences() for graph in self.graphs)
        if self.exhaustive and self.sequences > MAX_SEQUENCES:
            raise OverBudget(
                f"There are more than {MAX_SEQUENCES:,} action sequences. "
                "Check a smaller contract, or leave out --exhaustive."
            )

    @functools.cached_property
    def calibration(self) -> Calibration:
        """The controls' and the optimal policy's episodes, held to what the family declares."""
        return calibrate(self.family, self.contracts, budget=self.budget)

    @property
    def coverage(self) -> str:
        """What was covered, in words."""
        if not self.graphs:
            called = {action.tool for case, _ in self._samples for action in case.actions}
            missed = ", ".join(tool for tool in self.family.tools if tool not in called)
            text = (
                f"{len(self._samples):,} episodes, since the actions cannot be listed: every "
                f"control and {RANDOM_PLAYS} seeded random plays, in each world of each contract"
            )
            return f"{text}. None of them called: {missed}" if missed else text
        states = sum(len(graph.nodes) for graph in self.graphs)
        actions = max(len(self.family.actions_for(each.timing)) for each in self.contracts)
        counts = f"{states:,} states, {actions} actions"
        text = f"every reachable state and action ({counts})"
        return f"{text} and all {self.sequences:,} action sequences" if self.exhaustive else text

    def episodes(self) -> Iterator[tuple[Case, Record]]:
        """An episode for each reachable state and action, or else the samples."""
        yield from self._samples
        for graph in self.graphs:
            yield from graph.every_transition(self.family)

    def require(self, find_fault: Callable[[Record], str | None]) -> None:
        """Raise the fault that `find_fault` finds in the shortest of the episodes, if any."""
        failing = (case for case, record in self.episodes() if find_fault(record))
        found = min(failing, key=lambda case: len(case.actions), default=None)
        if self.exhaustive and not found:
            every = (each for graph in self.graphs for each in graph.every_sequence(self.family))
            found = next((case for case, record in every if find_fault(record)), None)
        if found:
            case = shortest(found, lambda case: bool(find_fault(replayed(self.family, case))))
            raise Problem(str(find_fault(replayed(self.family, case))), case)


def _raises(family: LoadedFamily, kind: type[Problem], case: Case) -> bool:
    try:
        replayed(family, case)
    except Problem as problem:
        return isinstance(problem, kind)
    return False
