"""Calibration: run every control, and hold the family to everything that it declares."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import attrs

from famrun.checks.tampering import Tampering, tamper_control
from famrun.common.errors import cause_of
from famrun.common.exact import exact_text
from famrun.contracts.selection import ContractLike, distinct_contracts
from famrun.runs.run import play_every_world
from famrun.scoring.scorer import Scorer
from famrun.solver.optimum import Optimum, optimal_policy, optimum_of
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.policy import Expectation, Policy
from famrun.spec.result import Result
from famrun.spec.scoring import Criteria


@attrs.frozen
class CheckedExpectation:
    """An expectation, the number of folds that it covered, and those that broke it."""

    control: str
    expectation: Expectation
    folds: int
    broken_by: Sequence[Result]
    problems: Sequence[str]


@attrs.frozen(kw_only=True)
class Calibration:
    """All that calibration found. `problems` has a sentence for each thing that is wrong."""

    folds: Sequence[Result]
    expectations: Sequence[CheckedExpectation]
    optima: Sequence[Optimum]
    optimal_episodes: Sequence[Result]
    tampering: Sequence[Tampering]
    problems: Sequence[str]

    @property
    def ok(self) -> bool:
        """Whether nothing is wrong."""
        return not self.problems


def calibrate(
    family: LoadedFamily,
    contracts: Iterable[ContractLike] | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
) -> Calibration:
    """Calibrate a family, by default under every registered contract."""
    chosen = distinct_contracts(family, family.contracts if contracts is None else contracts)
    scorer = Scorer(family, budget)
    folds: list[Result] = []
    optima: list[Optimum] = []
    optimal_episodes: list[Result] = []
    problems: list[str] = []
    for contract in chosen:
        if family.actions:
            optima.append(optimum_of(scorer.solver(contract)))
            episodes = play_every_world(scorer, optimal_policy(optima[-1]), contract)
            optimal_episodes += episodes
            problems += [
                *declared_optimum_problems(optima[-1]),
                *attainment_problems(optima[-1], episodes),
            ]
        for control in family.controls:
            folds += play_every_world(scorer, control, contract)
    expectations, control_problems = check_controls(family, chosen, folds)
    episodes = folds + optimal_episodes
    faithful = next((result.record for result in episodes if result.verdict.ok), None)
    tampering = tamper_control(faithful, scorer.catalog) if faithful else []
    problems += [*control_problems, *_episode_problems(optimal_episodes)]
    problems += [f"Replay did not catch {each.forgery}." for each in tampering if not each.ok]
    if not episodes:
        problems.append(f"{family.name} has no controls, so nothing was calibrated.")
    return Calibration(
        folds=folds,
        expectations=expectations,
        optima=optima,
        optimal_episodes=optimal_episodes,
        tampering=tampering,
        problems=problems,
    )


def check_controls(
    family: LoadedFamily, contracts: Sequence[Contract], folds: list[Result]
) -> tuple[list[CheckedExpectation], list[str]]:
    """Hold the controls' folds to their expectations, and list everything that is wrong."""
    expectations = [found for control in family.controls for found in _test(family, control, folds)]
    problems = [problem for found in expectations for problem in found.problems]
    problems += _episode_problems(folds)
    if all(contract in contracts for contract in family.own_contracts):
        problems += _unexercised_criteria(family, folds)
    return expectations, problems


def declared_optimum_problems(optimum: Optimum) -> Iterator[str]:
    """Where the solver contradicts what the contract declares."""
    contract, first = optimum.contract, optimum.first_action
    if contract.optimum not in (None, optimum.expected_loss):
        yield (
            f"{contract.name} declares the optimum {exact_text(contract.optimum or Fraction(0))}, "
            f"but it is {exact_text(optimum.expected_loss)}."
        )
    if contract.first_action not in (None, first.tool, str(first)):
        declared = contract.first_action
        yield f"{contract.name} declares the first action {declared}, but it is {first}."


def attainment_problems(optimum: Optimum, episodes: Sequence[Result]) -> Iterator[str]:
    """Whether the optimal policy's episodes, one per world, really lose the optimum."""
    prior = optimum.contract.prior
    attained = sum((prior[result.record.world] * result.loss for result in episodes), Fraction(0))
    if attained != optimum.expected_loss:
        yield (
            f"Under {optimum.contract.name} the optimal policy loses {exact_text(attained)}, "
            f"not the optimum of {exact_text(optimum.expected_loss)}."
        )


def _test(
    family: LoadedFamily, control: Policy, folds: list[Result]
) -> Iterator[CheckedExpectation]:
    own = [fold for fold in folds if fold.record.header["subject"] == control.name]
    for expectation in control.expects:
        claim = f"{control.name} ({expectation.says})"
        covered = [f for f in own if expectation.covers(f.record.contract.name, f.record.world)]
        # A misspelt name would cover nothing, and so could never fail.
        problems = [
            f"{claim} names {name!r}, which {family.name} does not have."
            for names, known in (
                (expectation.contracts, family.contracts),
                (expectation.worlds, family.prior),
            )
            for name in names
            if name not in known
        ]
        broken_by = []
        for fold in covered:
            if (seen := _measure(expectation, fold)) != expectation.expected:
                broken_by.append(fold)
                expected = expectation.expected
                problems.append(f"{claim}, {_place(fold)}: expected {expected!r}, saw {seen!r}.")
        if covered or problems:
            yield CheckedExpectation(control.name, expectation, len(covered), broken_by, problems)


def _measure(expectation: Expectation, fold: Result) -> object:
    try:
        return expectation.measure(fold)
    except Exception as error:
        return cause_of(error)


def _episode_problems(episodes: list[Result]) -> Iterator[str]:
    for result in episodes:
        subject = result.record.header["subject"]
        if result.verdict.fault:
            yield f"{subject}, {_place(result)}, fails replay: {result.verdict.fault}"
        if result.record.aborted:
            yield f"{subject}, {_place(result)}, was aborted: {result.record.aborted}."
        for turn in result.record.turns:
            if turn.origin == "invalid_call":
                yield f"{subject}, {_place(result)}, made an invalid call. {turn.cause}"


def _unexercised_criteria(family: LoadedFamily, folds: list[Result]) -> Iterator[str]:
    if isinstance(family.scoring, Criteria):
        for name in family.scoring.holds_when:
            if not any(name in fold.failed for fold in folds):
                yield f"No control fails the criterion {name}, so nothing shows that it can fail."


def _place(result: Result) -> str:
    return f"under {result.record.contract.name} in {result.record.world}"
