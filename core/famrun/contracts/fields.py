"""A contract as the first line of a record holds it."""

import functools

from famrun.common.chain import digest
from famrun.common.exact import exact_texts
from famrun.common.strict_json import JSONObject, dumps, loads
from famrun.contracts.changes import changed_prior, changed_weights
from famrun.contracts.timing import read_timing, stored_timing
from famrun.spec.contract import Contract, Suite
from famrun.spec.family import Family
from famrun.spec.worlds import listed_prior

_KEYS = ("contract", "timing", "weights", "prior", "suite")


def contract_fields(contract: Contract) -> JSONObject:
    """Write a contract."""
    return {
        "contract": contract.name,
        "timing": stored_timing(contract.timing),
        "weights": exact_texts(contract.weights),
        "prior": exact_texts(listed_prior(contract.prior)),
        "suite": contract.suite and {**contract.suite.to_json(), "pair": contract.pair},
    }


def contract_of(family: Family, header: JSONObject) -> Contract:
    """Read a contract back."""
    return _read(family, dumps([header[key] for key in _KEYS]))


def changes_in_name(contract: str) -> str:
    """Format 1 stores a suite's changes only at the end of each contract's name."""
    _, bracket, rest = contract.partition("[")
    return bracket + rest


@functools.lru_cache(maxsize=32)
def problem_of(contract: Contract) -> str:
    """Two contracts are the same problem if all their numbers are, whatever they are called."""
    fields = contract_fields(contract)
    return digest([fields["timing"], fields["weights"], fields["prior"]])[:16]


@functools.lru_cache(maxsize=32)
def _read(family: Family, text: str) -> Contract:
    name, timing, weights, prior, suite = loads(text)
    pair = suite and suite.pop("pair")
    if suite:
        suite = Suite(**{"changes": changes_in_name(name), **suite})
    return Contract(
        name,
        timing := read_timing(family.timing, timing, "The timing"),
        changed_weights(family, family.weights, weights),
        changed_prior(family, timing, family.prior, prior),
        suite,
        pair,
    )
