"""Records store the messages of schema violations, so these tests pin their exact wording."""

import datetime

import pytest

from famrun import Schema, closed_object


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"type": "string"}, 1, "1 is not of type 'string'"),
        ({"type": ["string", "null"]}, [], "[] is not of type 'null', 'string'"),
        ({"enum": ["a", 1]}, "b", "'b' is not one of ['a', 1]"),
        ({"const": 3}, 4, "3 was expected, not 4"),
        ({"minimum": 3}, 2, "2 is less than the minimum of 3"),
        ({"maximum": 3}, 4, "4 is greater than the maximum of 3"),
        ({"exclusiveMinimum": 3}, 3, "3 is less than or equal to the minimum of 3"),
        ({"exclusiveMaximum": 3}, 3, "3 is greater than or equal to the maximum of 3"),
        ({"minLength": 1}, "", "'' is too short: the minimum length is 1"),
        ({"maxLength": 1}, "{}", "'{}' is too long: the maximum length is 1"),
        ({"minItems": 1}, [], "[] is too short: the minimum length is 1"),
        ({"maxItems": 1}, [1, 2], "[1, 2] is too long: the maximum length is 1"),
        ({"pattern": "^a"}, "b", "'b' does not match '^a'"),
        ({"uniqueItems": True}, [1, 1], "[1, 1] breaks the schema's rule 'uniqueItems'"),
        (closed_object(b={}, a={}), {}, "'a' is a required property"),
        (
            closed_object(),
            {"y": 1, "x": 2},
            "Additional properties are not allowed ('x' was unexpected)",
        ),
        (
            closed_object(a={"items": closed_object(b={"type": "null"})}),
            {"a": [{"b": None}, {"b": 1}]},
            "a[1].b: 1 is not of type 'null'",
        ),
    ],
)
def test_a_violation_is_in_famruns_own_words(schema, value, message):
    # Records store these messages, so every word must stay as it is.
    assert str(Schema(schema).violation(value)) == message


@pytest.mark.parametrize("keys", ["ab", "ba"])
def test_the_reported_violation_does_not_depend_on_key_order(keys):
    schema = closed_object(**{key: {"type": "null"} for key in keys})
    assert Schema(schema).violation(dict.fromkeys(keys, 1)).field == "a"


def test_a_value_with_countless_errors_is_not_searched():
    assert "too large" in Schema({"items": {"type": "null"}}).violation([1] * 500_000).message


def test_a_value_that_is_not_json_is_a_violation():
    assert "date" in Schema({"enum": ["a"]}).violation(datetime.date(2030, 1, 1)).message


def test_a_reference_is_never_fetched(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    assert Schema({"$ref": (tmp_path / "other.json").as_uri()}).flaw()
    assert Schema({"$ref": "#/$defs/a", "$defs": {"a": {}}}).flaw() is None
