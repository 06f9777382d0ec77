"""Writing JSON Schemas, and holding values to them."""

import functools
import json
from typing import TYPE_CHECKING, NamedTuple

from famrun.common.strict_json import JSONObject, dumps

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_MAX_REMEMBERED_TEXT = 8192


def closed_object(**properties: JSONObject) -> JSONObject:
    """The schema of an object that has all of these properties and no other."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class Violation(NamedTuple):
    """The field that breaks a schema, and how."""

    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class Schema:
    """A JSON Schema (2020-12) that remembers its latest answers, since receipts repeat."""

    def __init__(self, document: JSONObject) -> None:
        self.document = document
        self._remembered = functools.lru_cache(maxsize=512)(self._violation)

    def violation(self, value: object) -> Violation | None:
        """Say how `value` breaks the schema, if it does."""
        text = dumps(value)
        return (self._remembered if len(text) <= _MAX_REMEMBERED_TEXT else self._violation)(text)

    def flaw(self) -> str | None:
        """Say why the document is no valid schema, if it is not."""
        from jsonschema import SchemaError

        try:
            self._validator.check_schema(self.document)
        except SchemaError as error:
            return error.message
        return None

    @functools.cached_property
    def _validator(self) -> "Validator":
        # Imported late: it costs a tenth of a second, and `list` never needs it.
        from jsonschema import Draft202012Validator
        from referencing import Registry

        # The empty registry keeps a `$ref` from being fetched over the network.
        return Draft202012Validator(self.document, registry=Registry())

    def _violation(self, text: str) -> Violation | None:
        error = next(iter(self._validator.iter_errors(json.loads(text))), None)
        if error is None:
            return None
        message = error.message
        if len(message) > 300:
            message = f"{message[:150]} ... {message[-150:]}"
        return Violation(error.json_path.removeprefix("$").removeprefix("."), message)
