"""Choosing the contracts that a job runs on."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from famrun.common.errors import FamrunError, brief, look_up
from famrun.common.exact import Number
from famrun.contracts.changes import DEFAULT, change
from famrun.contracts.files import read_contract
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily

ContractLike: TypeAlias = Contract | str | Path


def get_contract(
    family: LoadedFamily,
    source: ContractLike = DEFAULT,
    *,
    timing: Mapping[str, Any] | None = None,
    weights: Mapping[str, Number] | None = None,
    prior: Mapping[str, Number] | None = None,
) -> Contract:
    """A registered contract or a contract file, with any changes applied."""
    return change(family, _found(family, source), timing=timing, weights=weights, prior=prior)


def distinct_contracts(family: LoadedFamily, sources: Iterable[ContractLike]) -> list[Contract]:
    """Each contract once. Two that differ may not share a name."""
    chosen: dict[str, Contract] = {}
    for source in [sources] if isinstance(sources, str) else sources:
        contract = _found(family, source)
        if chosen.setdefault(contract.name, contract) != contract:
            raise FamrunError(
                f"Two different contracts are named {contract.name!r}. "
                'Give one of the files a line such as: name = "other"'
            )
    if not chosen:
        raise FamrunError("There is no contract to run. Choose at least one.")
    return list(chosen.values())


def _found(family: LoadedFamily, source: ContractLike) -> Contract:
    if isinstance(source, Contract):
        return source
    drawn = re.match(r"seed(\d+)_\d+[ab]($|\[)", str(source))
    if drawn and source not in family.contracts:
        raise FamrunError(
            f"{brief(source)} is of a suite. Add the --suite N and --seed {drawn[1]} that drew it."
        )
    if isinstance(source, str) and (source in family.contracts or not _is_a_path(source)):
        return look_up(source, family.contracts, noun="contract", owner=family.name)
    return read_contract(Path(source), family, family.contracts)


def _is_a_path(text: str) -> bool:
    path = Path(text)
    # Unlike `Path.is_file`, this does not raise on a name that is too long to be a file.
    return bool(path.suffix) or path.name != text or os.path.isfile(text)  # noqa: PTH113
