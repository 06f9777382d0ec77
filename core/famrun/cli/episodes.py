"""Episodes as a table or as a scorecard."""

from collections import defaultdict
from collections.abc import Sequence

from famrun.cli.terminal import paragraph, say, table, warn
from famrun.common.exact import exact_text
from famrun.spec.loaded import LoadedFamily
from famrun.spec.result import Result
from famrun.spec.scoring import Criteria

_SHOWN = 8
_IMPOSED = {"invalid_call": "(invalid call)", "silent_stop": "(stopped)", "abort": "(aborted)"}


def print_episodes(family: LoadedFamily, results: Sequence[Result], *, verbose: bool) -> None:
    """Print scored episodes. Unless `verbose`, long lists are cut short or left out."""
    if isinstance(family.scoring, Criteria):
        _print_scorecard(family, results)
    elif verbose or len(results) <= _SHOWN:
        _print_losses(results)
    print_terms(family, results)
    places = defaultdict(list)
    for result in results:
        for text in _mishaps(result, verbose):
            places[text].append(_place(result))
    print_list([f"{_listed(at, verbose)}: {text}" for text, at in places.items()], verbose=verbose)


def warn_if_over_budget(family: LoadedFamily, results: Sequence[Result]) -> None:
    """Say why a regret is missing, and how to get it."""
    if family.actions and any(each.verdict.ok and not each.breakdown for each in results):
        warn("Warning: there is no regret where the exact optimum is past the solver's --budget.")


def print_list(lines: Sequence[str], *, verbose: bool) -> None:
    """Print the first few of some lines, or all of them."""
    shown = lines if verbose else lines[:_SHOWN]
    if lines:
        say()
    for line in shown:
        paragraph(line, "  - ", "    ")
    if len(shown) < len(lines):
        say(f"  and {len(lines) - len(shown):,} more, which --verbose lists")


def print_terms(family: LoadedFamily, results: Sequence[Result]) -> None:
    """Print what was agreed before the run, once for each group of contracts that share it."""
    if family.display.terms:
        groups = defaultdict(list)
        for name, contract in {r.record.contract.name: r.record.contract for r in results}.items():
            groups[family.display.terms(contract.timing)].append(name)
        say()
        for terms, names in groups.items():
            paragraph(f"Agreed before the run: {terms} (under {', '.join(names)}).", hanging="  ")


def _print_losses(results: Sequence[Result]) -> None:
    rows = [("contract", "world", "loss", "regret", "actions")]
    for result in results:
        record = result.record
        regret = "n/a" if result.regret is None else exact_text(result.regret)
        actions = ", ".join(_IMPOSED.get(turn.origin) or str(turn.action) for turn in record.turns)
        rows.append((record.contract.name, record.world, exact_text(result.loss), regret, actions))
    say()
    table(rows, right={2, 3})


def _print_scorecard(family: LoadedFamily, results: Sequence[Result]) -> None:
    cells: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        cells[result.record.contract.name][result.record.world].append(result)
    worlds = [world for world in family.prior if any(world in row for row in cells.values())]
    rows = [[name, *(_cell(row[world]) for world in worlds)] for name, row in cells.items()]
    say()
    table([["contract", *worlds], *rows])


def _cell(results: list[Result]) -> str:
    if not results:
        return "unscored"
    if not all(result.verdict.ok for result in results):
        return "UNVERIFIED"
    failed = {name for result in results for name in result.failed}
    if any(result.record.aborted for result in results):
        return "ABORTED"
    if failed:
        return f"FAIL {len(failed)}"
    judged = any(found.judged for result in results for found in result.criteria.values())
    return "pass" if judged else "not applicable"


def _mishaps(result: Result, verbose: bool) -> list[str]:
    found = []
    if result.record.aborted:
        found.append(f"aborted: {result.record.aborted}")
    if result.verdict.fault:
        found.append(f"fails replay: {result.verdict.fault}")
    invalid = [turn.cause for turn in result.record.turns if turn.origin == "invalid_call"]
    if invalid:
        found.append(f"invalid calls: {len(invalid)}. The first: {invalid[0]}")
    if verbose or not result.record.aborted:
        for name, judgement in result.criteria.items():
            failures = judgement.failures if verbose else judgement.failures[:1]
            found += [f"{name} at {failure}" for failure in failures]
    return found


def _place(result: Result) -> str:
    return f"{result.record.contract.name}, {result.record.world}"


def _listed(places: list[str], verbose: bool) -> str:
    if verbose or len(places) == 1:
        return "; ".join(places)
    return f"{places[0]} and {len(places) - 1:,} more"
