"""Episodes as a table."""

from collections.abc import Sequence

from famrun.cli.terminal import paragraph, table
from famrun.model.exact import spell
from famrun.model.result import Result


def print_episodes(results: Sequence[Result]) -> None:
    """Print the score and the actions of each episode."""
    rows = [("contract", "world", "loss", "regret", "actions")]
    for result in results:
        record = result.record
        regret = "n/a" if result.regret is None else spell(result.regret)
        actions = ", ".join(map(str, record.actions))
        rows.append((record.contract.name, record.world, spell(result.loss), regret, actions))
    table(rows, right={2, 3})
    for result in results:
        place = f"{result.record.contract.name}, {result.record.world}"
        if result.record.aborted:
            paragraph(f"{place}: aborted: {result.record.aborted}", hanging="  ")
        if result.verdict.fault:
            paragraph(f"{place}: fails replay: {result.verdict.fault}", hanging="  ")
