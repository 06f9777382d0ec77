"""The hash chain that links receipts."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import rfc8785

from famrun.common.strict_json import JSONObject

GENESIS = "0" * 64
CHAIN_FIELDS = ("prev_receipt", "receipt_id", "chain_link")


def digest(value: Any) -> str:
    """The SHA-256, in hex, of a value's RFC 8785 bytes."""
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


def seal(body: Mapping[str, Any], prev_receipt: str = GENESIS) -> JSONObject:
    """Return `body` as a receipt that follows the link `prev_receipt`."""
    receipt = {**unseal(body), "prev_receipt": prev_receipt}
    receipt_id = digest(receipt)
    link = hashlib.sha256((prev_receipt + receipt_id).encode()).hexdigest()
    return {**receipt, "receipt_id": receipt_id, "chain_link": link}


def unseal(receipt: Mapping[str, Any]) -> JSONObject:
    """Return a receipt without the three fields of the chain."""
    return {key: value for key, value in receipt.items() if key not in CHAIN_FIELDS}


def chain(bodies: Iterable[Mapping[str, Any]]) -> Iterator[JSONObject]:
    """Seal each body onto the one before it."""
    link = GENESIS
    for body in bodies:
        receipt = seal(body, link)
        link = receipt["chain_link"]
        yield receipt
