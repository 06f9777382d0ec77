"""Writing JSON Schemas, and holding values to them."""

import functools
from typing import NamedTuple

import jsonschema_rs

from famrun.common.strict_json import JSONObject, copy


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
    """A JSON Schema (2020-12). No `$ref` in it is ever fetched."""

    def __init__(self, document: JSONObject) -> None:
        self.document = document

    def violation(self, value: object) -> Violation | None:
        """Say how `value` breaks the schema, if it does."""
        if self._validator.is_valid(value):
            return None
        # Records store this library's wording, so their hashes depend on it. It is 60 times slower.
        from jsonschema import Draft202012Validator
        from referencing import Registry

        errors = Draft202012Validator(self.document, registry=Registry()).iter_errors(copy(value))
        for error in errors:
            message = error.message
            if len(message) > 300:
                message = f"{message[:150]} ... {message[-150:]}"
            return Violation(error.json_path.removeprefix("$").removeprefix("."), message)
        return None

    def flaw(self) -> str | None:
        """Say why the document is no valid schema, if it is not."""
        try:
            self._validator.is_valid(None)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            return str(error).partition("\n")[0]
        return None

    @functools.cached_property
    def _validator(self) -> jsonschema_rs.Draft202012Validator:
        return jsonschema_rs.Draft202012Validator(self.document, offline=True)
