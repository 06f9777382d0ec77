"""The exact solver, for any family with costs and finitely many actions.

The search is depth-first branch and bound over positions, and equal positions are searched once.
Weights and probabilities are scaled to integers, so nothing is rounded.
"""

import contextlib
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from famrun.common.errors import FamrunError, look_up
from famrun.solver.walk import Position, branches
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.family import Family

DEFAULT_BUDGET = 1_200_000


class OverBudget(FamrunError):
    """The exact answer needs more search than the budget allows."""


class _Node:
    """A position. `value` is its loss to come if `solved`, and otherwise a lower bound on it."""

    __slots__ = ("moves", "position", "solved", "value")

    def __init__(self, position: Position, value: int) -> None:
        self.position = position
        self.value = value
        self.solved = False
        self.moves: list[_Move] = []


# An action's immediate loss, with settlement where it ends the episode, and where play goes on.
_Move: TypeAlias = tuple[int, Sequence[_Node]]

# A search asks for a node to be searched up to a limit, and is resumed once that is done.
_Search: TypeAlias = Generator[tuple[_Node, float], None, None]


class Solver:
    """Answers questions about one contract, and keeps what it has worked out.

    `budget` bounds the steps that it may try, over all the questions that it has not forgotten.
    """

    def __init__(self, family: Family, contract: Contract, budget: int = DEFAULT_BUDGET) -> None:
        if not family.has.optimum:
            raise FamrunError(
                f"{family.name} has no optimum: that takes costs and finitely many actions. "
                "Use `famrun run` to score a subject on it."
            )
        if type(budget) is not int or budget < 0:
            raise FamrunError(f"The budget must be a whole number of steps, not {budget!r}.")
        self.family = family
        self.contract = contract
        self.budget = budget
        self.steps = 0
        self._actions = family.actions
        self._bound = family.scoring.lower_bound
        self._scale, self._weights = in_integers(contract.weights)
        _, self._masses = in_integers(contract.prior)
        self._nodes: dict[Position, _Node] = {}
        self._before: dict[_Node, tuple[int, bool, int]] | None = None
        starts = {world: family.start(contract.timing, world) for world in contract.prior}
        first, *others = (observation for _, observation in starts.values())
        if any(observation != first for observation in others):
            raise self._unsound("the first observation differs between worlds")
        self.start: Position = tuple((world, state) for world, (state, _) in starts.items())
        try:
            hash(self.start)
        except TypeError:
            raise self._unsound("a state is not hashable") from None

    @contextlib.contextmanager
    def forgetting(self) -> Iterator[None]:
        """Solve the contract, and on leaving forget all that was worked out beyond that.

        Whether the questions in this block fit the budget then depends on no others.
        """
        self._spend(0)
        self._solved(self.start)
        steps, known, self._before = self.steps, len(self._nodes), {}
        try:
            yield
        finally:
            for node, (value, solved, moves) in self._before.items():
                node.value, node.solved = value, solved
                del node.moves[moves:]
            while len(self._nodes) > known:
                self._nodes.popitem()
            self.steps, self._before = steps, None

    def value(self, position: Position) -> Fraction:
        """The least expected loss still to come."""
        return self._expected(position, self._solved(position).value)

    def regret(self, position: Position, action: Action) -> Fraction:
        """The expected loss of this action with optimal play after it, less that of the best."""
        node = self._solved(position)
        if action in self._actions:
            move = self._move_of(node, self._actions.index(action))
        else:
            move = self._move(position, action)
        excess = self._evaluate(move, math.inf) - node.value
        if excess < 0:
            raise self._unsound(f"{action} beats every listed action")
        return self._expected(position, excess)

    def best_actions(self, position: Position) -> Iterator[Action]:
        """The actions that attain the value, in the family's order of preference."""
        node = self._solved(position)
        for index, action in enumerate(self._actions):
            if self._evaluate(self._move_of(node, index), node.value + 1) == node.value:
                yield action

    def belief(self, position: Position) -> dict[str, Fraction]:
        """The probability of each world that is still possible."""
        total = self._mass(position)
        return {world: Fraction(self._masses[world], total) for world, _ in position}

    def _solved(self, position: Position) -> _Node:
        node = self._node(position)
        self._evaluate((0, [node]), math.inf)
        return node

    def _evaluate(self, move: _Move, limit: float) -> int:
        """A move's total if that is below `limit`; otherwise a lower bound of at least `limit`."""
        # The stack is explicit, so that the length of an episode meets no recursion limit.
        stack = [_refine(move, limit)]
        while stack:
            request = next(stack[-1], None)
            if request is None:
                stack.pop()
            else:
                stack.append(self._search(*request))
        return _total(move)

    def _search(self, node: _Node, limit: float) -> _Search:
        """Solve a node, or else raise its bound to `limit` or beyond."""
        self._spend(1)
        self._remember(node)
        best: float = math.inf
        open_moves = []
        for index in range(len(self._actions)):
            move = self._move_of(node, index)
            if move[1]:
                open_moves.append(move)
            elif (best := min(best, move[0])) <= node.value:
                break
        if best > node.value:
            open_moves.sort(key=_total)
            for move in open_moves:
                yield from _refine(move, min(best, limit))
                if (best := min(best, _total(move))) <= node.value:
                    break
        if best < node.value:
            raise self._unsound("the lower bound is above a loss that can be reached")
        node.value, node.solved = int(best), best < limit

    def _remember(self, node: _Node) -> None:
        if self._before is not None and node not in self._before:
            self._before[node] = node.value, node.solved, len(node.moves)

    def _move_of(self, node: _Node, index: int) -> _Move:
        while len(node.moves) <= index:
            self._remember(node)
            node.moves.append(self._move(node.position, self._actions[len(node.moves)]))
        return node.moves[index]

    def _move(self, position: Position, action: Action) -> _Move:
        self._spend(len(position))
        loss, nodes = 0, []
        for branch in branches(self.family, self.contract.timing, position, action):
            for world, costs in branch.costs:
                loss += self._masses[world] * self._weigh(costs)
            if not branch.done:
                nodes.append(self._node(branch.position))
        return loss, nodes

    def _node(self, position: Position) -> _Node:
        node = self._nodes.get(position)
        if node is None:
            floor = 0
            if self._bound:
                for world, state in position:
                    bound = self._bound(self.contract.timing, state, self._weights)
                    floor += self._masses[world] * bound
            node = self._nodes[position] = _Node(position, floor)
        return node

    def _weigh(self, costs: Mapping[str, int]) -> int:
        loss = 0
        for name, units in costs.items():
            if name not in self._weights or type(units) is not int or units < 0:
                look_up(name, self._weights, noun="weight for", owner=self.family.name)
                raise FamrunError(
                    f"The cost {name!r} must be a whole number from 0, not {units!r}."
                )
            loss += self._weights[name] * units
        return loss

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.budget:
            raise OverBudget(
                f"Solving {self.contract.name} exactly takes more than {self.budget:,} steps, and "
                "famrun gives no estimates. Raise the limit with --budget."
            )

    def _unsound(self, how: str) -> FamrunError:
        name = self.family.name
        return FamrunError(f"{name} cannot be solved, since {how}. Run `famrun check {name}`.")

    def _mass(self, position: Position) -> int:
        return sum(self._masses[world] for world, _ in position)

    def _expected(self, position: Position, total: int) -> Fraction:
        return Fraction(total, self._scale * self._mass(position))


def _total(move: _Move) -> int:
    total, nodes = move
    for node in nodes:
        total += node.value
    return total


def _refine(move: _Move, limit: float) -> _Search:
    """Search a move's branches until its total is exact, or is known to reach `limit`."""
    for node in move[1]:
        room = limit - _total(move)
        if room <= 0:
            return
        if not node.solved:
            yield node, node.value + room


def in_integers(numbers: Mapping[str, Fraction]) -> tuple[int, dict[str, int]]:
    """The least scale that makes every number whole, and the numbers at that scale."""
    scale = math.lcm(*(number.denominator for number in numbers.values()))
    return scale, {name: n.numerator * (scale // n.denominator) for name, n in numbers.items()}
