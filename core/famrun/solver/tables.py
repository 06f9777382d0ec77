"""What can be believed of each part alone: a table of its states, and where each action leads."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from famrun.solver.search import Solver
from famrun.spec.actions import Action
from famrun.spec.parts import Parts


class Shared:
    """A shared state. `moves` has, for each action that touches no part, its loss and the next."""

    __slots__ = ("done", "moves", "state")

    def __init__(self, state: Any, done: bool) -> None:
        self.state, self.done = state, done
        self.moves: list[tuple[int, Shared]] = []


class State:
    """One part's state beside a shared one, with its ending. `steps` has those taken so far."""

    __slots__ = ("fixed", "loss", "mark", "part", "steps")

    def __init__(self, part: Any, loss: int, mark: Hashable, fixed: bool) -> None:
        self.part, self.loss, self.mark, self.fixed = part, loss, mark, fixed
        self.steps: list[tuple[State, Hashable, int]] = []


Masses: TypeAlias = dict[State, int]
# A loss, and the tables that may follow, each with how many times its own mass it has.
After: TypeAlias = tuple[int, Sequence[tuple[int, "Table"]]]


class Table:
    """A belief in lowest terms. One that is `over` has only `marks` left to matter."""

    __slots__ = ("index", "least", "marks", "mass", "masses", "moves", "over", "shared")

    def __init__(self, index: int, shared: Shared, mass: int, over: bool) -> None:
        self.index, self.shared, self.mass, self.over = index, shared, mass, over
        self.masses: Masses = {}
        self.marks: dict[Hashable, int] = {}
        self.moves: list[After] = []
        # The loss to come, where no action can change it.
        self.least = 0 if over else None


class Tables:
    """A table's moves are the `common` actions, the idle step first, and then its part's `own`."""

    def __init__(self, solver: Solver, parts: Parts, count: int) -> None:
        self._solver, self._parts, self._timing = solver, parts, solver.contract.timing
        touched = [(parts.touches(self._timing, each), each) for each in solver.actions]
        self.common = [*dict.fromkeys([solver.family.idle, *(a for i, a in touched if i is None)])]
        self.own = [[action for i, action in touched if i == index] for index in range(count)]
        self._shared: dict[Hashable, Shared] = {}
        self._states: dict[Hashable, State] = {}
        self._tables: dict[Hashable, tuple[int, tuple[int, Table]]] = {}
        self._unique: dict[Hashable, Table] = {}
        # Only the first tables count against the budget: later ones are never forgotten.
        self.counted = True

    def shared(self, state: Any, done: bool = False) -> Shared:
        if (state, done) not in self._shared:
            self._shared[state, done] = Shared(state, done)
        return self._shared[state, done]

    def shared_step(self, shared: Shared, action: Action) -> tuple[int, Shared]:
        state, costs, done = self._parts.shared(self._timing, shared.state, action)
        return self._solver.weigh(costs), self.shared(state, done)

    def shared_moves(self, shared: Shared) -> list[tuple[int, Shared]]:
        if not shared.moves:
            shared.moves = [self.shared_step(shared, action) for action in self.common]
        return shared.moves

    def state(self, index: int, shared: Shared, part: Any) -> State:
        if not (state := self._states.get(key := (index, shared, part))):
            costs, mark, fixed = self._parts.ending(self._timing, index, shared.state, part)
            state = State(part, self._solver.weigh(costs), mark, fixed or shared.done)
            self._states[key] = state
        return state

    def step(
        self, index: int, before: Shared, after: Shared, state: State, action: Action
    ) -> tuple[State, Hashable, int]:
        part, seen, costs = self._parts.part(self._timing, index, before.state, state.part, action)
        return self.state(index, after, part), seen, self._solver.weigh(costs) if costs else 0

    def after(
        self, index: int, shared: Shared, steps: Iterable[tuple[tuple[State, Hashable, int], int]]
    ) -> After:
        """Group some steps, each with its mass, by what they show."""
        loss = 0
        groups: dict[Hashable, Masses] = {}
        for (state, seen, cost), mass in steps:
            loss += cost * mass
            masses = groups.setdefault(seen, {})
            masses[state] = masses.get(state, 0) + mass
        tables = []
        for masses in groups.values():
            key = frozenset(masses.items())
            paid, entry = self._tables.get(key) or self._new(index, shared, masses, key)
            loss += paid
            tables.append(entry)
        return loss, tables

    def _new(
        self, index: int, shared: Shared, masses: Masses, key: Hashable
    ) -> tuple[int, tuple[int, Table]]:
        """What is paid on reaching this belief, and its table. Equal beliefs have one table."""
        marks: dict[Hashable, int] = {}
        for state, mass in masses.items():
            marks[state.mark] = marks.get(state.mark, 0) + mass
        fixed = all(state.fixed for state in masses)
        over = shared.done or (fixed and len(marks) == 1)
        loss = sum(state.loss * mass for state, mass in masses.items())
        kept: dict[Any, int] = marks if over else masses
        times = math.gcd(*kept.values())
        least = {each: mass // times for each, mass in kept.items()}
        if not (table := self._unique.get(same := (over, frozenset(least.items())))):
            table = self._unique[same] = Table(index, shared, sum(least.values()), over)
            if over:
                table.marks = least
            else:
                table.masses, table.least = least, loss // times if fixed else None
        self._tables[key] = found = loss if over else 0, (times, table)
        return found

    def moves(self, table: Table) -> list[After]:
        if not table.moves:
            index, before = table.index, table.shared
            afters = [after for _, after in self.shared_moves(before)]
            afters += [afters[0] for _ in self.own[index]]  # To the shared state, these idle.
            for state in table.masses:
                if not state.steps:
                    pairs = zip(afters, self.common + self.own[index], strict=True)
                    state.steps = [self.step(index, before, a, state, act) for a, act in pairs]
            columns = zip(*(state.steps for state in table.masses), strict=True)
            masses = table.masses.values()
            table.moves = [
                self.after(index, after, zip(column, masses, strict=True))
                for after, column in zip(afters, columns, strict=True)
            ]
            self._spend(len(afters))
        return table.moves

    def _spend(self, steps: int) -> None:
        if self.counted:
            self._solver.spend(steps)

    def backwards(
        self, first: Table, is_known: Callable[[Table], bool], idle_only: bool = False
    ) -> Iterator[Table]:
        """Each table from this one on, after all that can follow it, unless it is known by then."""
        stack = [first]
        while stack:
            if is_known(table := stack[-1]):
                stack.pop()
                continue
            moves = self.moves(table)
            moves = [moves[0], *moves[len(self.common) :]] if idle_only else moves
            if unknown := [each for _, tables in moves for _, each in tables if not is_known(each)]:
                self._spend(1)  # Or else a state that came round would hang this.
                stack += unknown
            else:
                yield stack.pop()
