"""Digests, and the hash chain that links the lines of a record."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson
import rfc8785

from famrun.common.errors import BadValue, brief, require
from famrun.common.strict_json import SORTED, JSONObject, require_storable

GENESIS = "0" * 64
CHAIN_FIELDS = ("prev_receipt", "receipt_id", "chain_link")


def digest(value: Any) -> str:
    """The SHA-256, in hex, of a value's RFC 8785 bytes."""
    try:
        require_storable(value)
        return digest_storable(value)
    except (ValueError, orjson.JSONEncodeError):
        pass
    try:
        return hashlib.sha256(rfc8785.dumps(value)).hexdigest()
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise BadValue(f"{brief(value)} has no RFC 8785 bytes to hash: {error}.") from None


def digest_storable(value: Any) -> str:
    """Sorted JSON is ten times as quick, and differs only in floats and in keys beyond ASCII."""
    data = orjson.dumps(value, option=SORTED)
    return hashlib.sha256(data if data.isascii() else rfc8785.dumps(value)).hexdigest()


def link_after(prev_receipt: str, receipt_id: str) -> str:
    """The next link of a chain."""
    return hashlib.sha256((prev_receipt + receipt_id).encode()).hexdigest()


def seal(body: Mapping[str, Any], prev_receipt: str = GENESIS) -> JSONObject:
    """Return `body` with the fields of the chain, following the link `prev_receipt`."""
    require(prev_receipt, str, "prev_receipt")
    hashed = unseal(body) | {"prev_receipt": prev_receipt}
    own = digest(hashed)
    return hashed | {"receipt_id": own, "chain_link": link_after(prev_receipt, own)}


def unseal(sealed: Mapping[str, Any]) -> JSONObject:
    """Return an object without the three fields of the chain."""
    body = dict(sealed if type(sealed) is dict else require(sealed, Mapping, "The body"))
    for field in CHAIN_FIELDS:
        body.pop(field, None)
    return body


def chain(bodies: Iterable[Mapping[str, Any]]) -> Iterator[JSONObject]:
    """Seal each body onto the one before it."""
    link = GENESIS
    for body in bodies:
        sealed = seal(body, link)
        link = sealed["chain_link"]
        yield sealed
