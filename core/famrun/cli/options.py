"""The options that commands share."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from famrun.cli.terminal import progress, warn
from famrun.common.errors import FamrunError, brief, look_up
from famrun.common.streams import prints_to_stderr
from famrun.contracts.changes import DEFAULT
from famrun.contracts.files import parse_toml
from famrun.contracts.selection import distinct_contracts, get_contract
from famrun.plugins import discovery
from famrun.plugins.tool_rules import with_sound_tools
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.contract import Contract
from famrun.spec.loaded import Catalog, LoadedFamily
from famrun.spec.plan import DRAWS, MAX_DRAWS
from famrun.spec.result import BrokenPlugin
from famrun.spec.worlds import MOST_LISTED

Command = Callable[..., None]

load_catalog = prints_to_stderr()(discovery.load_catalog)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
arm = click.option("--arm", help="The instruction that the subject gets. [default: the first]")
verbose = click.option("-v", "--verbose", is_flag=True, help="Leave nothing out.")
force = click.option("--force", is_flag=True, help="Replace files that have other content.")
jobs = click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="[default: all cores]"
)
draws = click.option(
    "--draws",
    type=click.IntRange(1, MAX_DRAWS),
    default=DRAWS,
    show_default=True,
    metavar="N",
    help="How many worlds to draw for a contract that has more than nine.",
)
records_out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write a record of each episode here.",
)
stored_paths = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
budget = click.option(
    "--budget",
    type=click.IntRange(min=1),
    default=DEFAULT_BUDGET,
    show_default=True,
    metavar="STEPS",
    help="The most steps that the solver may try for one contract.",
)

_CONTRACT_OPTIONS = (
    click.argument("family_name", metavar="FAMILY"),
    click.option("--contract", "sources", multiple=True, metavar="NAME|FILE", help="May repeat."),
    click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a timing."),
    click.option("--weight", "weights", multiple=True, metavar="COST=N", help="Change a weight."),
    click.option("--prior", "prior", multiple=True, metavar="WORLD=P", help="Change the prior."),
    click.option("--suite", type=int, metavar="N", help="Draw N contracts."),
    click.option("--seed", type=int, metavar="S", help="The seed of what is drawn. [default: 0]"),
    click.option("--level", type=int, metavar="N", help="How hard a suite's contracts are."),
    click.option(
        "--split", type=click.Choice(["train", "test"]), help="Suites that share no contract."
    ),
)


def family_and_contracts(
    *, own_only: bool = False, even_if_unsound: bool = False
) -> Callable[[Command], Command]:
    """Add FAMILY and the options on contracts, and pass the command `family` and `contracts`.

    A command that scores a subject takes `own_only` by default, so that no plugin moves a score.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def resolved(
            family_name: str,
            sources: Sequence[str],
            settings: Sequence[str],
            weights: Sequence[str],
            prior: Sequence[str],
            suite: int | None,
            seed: int | None,
            level: int | None,
            split: str | None,
            **others: Any,
        ) -> None:
            family = load_catalog().family(family_name)  # Its error names the broken plugins.
            _warn_of(family.broken)
            family = family if even_if_unsound else with_sound_tools(family)
            timing = pairs("--set", "KEY=VALUE", settings)
            changes: dict[str, Any] = {
                "timing": {key: toml_value(f"--set {key}", text) for key, text in timing.items()},
                "weights": pairs("--weight", "COST=N", weights),
                "prior": pairs("--prior", "WORLD=P", prior),
            }
            of_suites = {"--seed": seed, "--level": level, "--split": split}
            if "draws" in others:
                others["seed"] = seed
                if not 0 < len(family.prior) <= MOST_LISTED:
                    del of_suites["--seed"]
            if suite is not None:
                budget = others.get("budget", DEFAULT_BUDGET)
                chosen = _from_suite(
                    family, suite, seed or 0, level, split, sources, changes, budget
                )
            elif stray := [name for name, value in of_suites.items() if value is not None]:
                raise click.UsageError(
                    f"{stray[0]} is for a suite. Add --suite N, or leave it out."
                )
            else:
                usual = family.own_contracts if own_only else family.contracts.values()
                bases = sources or ([DEFAULT] if settings else usual)
                chosen = [get_contract(family, base, **changes) for base in bases]
            command(family=family, contracts=distinct_contracts(family, chosen), **others)

        for option in reversed(_CONTRACT_OPTIONS):
            option(resolved)
        return resolved

    return decorate


def _from_suite(
    family: LoadedFamily,
    size: int,
    seed: int,
    level: int | None,
    split: str | None,
    names: Sequence[str],
    changes: dict[str, Any],
    budget: int,
) -> list[Contract]:
    from famrun.runs.suites import drawing  # Late, since it brings in the runner.

    base = get_contract(family, **changes)
    drawn = drawing(family, size, seed, base, changes["timing"], level, split, budget)
    named = {contract.name: contract for contract in progress(drawn, max(size, 1))}
    return [look_up(name, named, noun="contract", owner="The suite") for name in names or named]


def catalog_with_warnings() -> Catalog:
    """Load the plugins, and name any broken one on standard error."""
    catalog = load_catalog()
    _warn_of(catalog.broken)
    return catalog


def _warn_of(plugins: Sequence[BrokenPlugin]) -> None:
    for broken in plugins:
        warn(f"Warning: the plugin {broken.plugin!r} is broken and was left out. {broken.error}")


def pairs(option: str, form: str, texts: Sequence[str]) -> dict[str, str]:
    """Split each `KEY=VALUE`. A key may not be given two values."""
    found: dict[str, str] = {}
    for text in texts:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise FamrunError(f"{option} {brief(text)} is incomplete. Write it as {form}.")
        if found.setdefault(key, value) != value:
            raise FamrunError(f"{option} gives {brief(key)} two values. Keep one.")
    return found


def toml_value(where: str, text: str) -> Any:
    """Read one TOML value."""
    try:
        [value] = parse_toml(f"value = {text}").values()
    except (FamrunError, ValueError):
        raise FamrunError(
            f"{where}: {brief(text)} is not a TOML value. "
            'Write it like 9, true, false, "text" or [1, 2].'
        ) from None
    return value


def the_one(contracts: Sequence[Contract]) -> Contract:
    """For a command on one contract. Unless others were asked for, that is `default`."""
    given = click.get_current_context().params
    if len(contracts) > 1 and (given["sources"] or given["suite"]):
        raise click.UsageError(
            f"This takes one contract. Choose it: --contract {contracts[0].name}"
        )
    return contracts[0]
