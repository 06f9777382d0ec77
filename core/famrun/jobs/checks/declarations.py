"""Checks on what a family declares, which need no episode."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from famrun.engine.calls import is_valid
from famrun.engine.contracts import DEFAULT, changed_timing
from famrun.engine.timing import read_timing, timing_values
from famrun.jobs.checks.problems import Malformed, NotApplicable, Problem
from famrun.jobs.checks.survey import Survey
from famrun.model.actions import Action, Tool
from famrun.model.contract import Contract
from famrun.model.errors import FamrunError
from famrun.model.loaded import LoadedFamily
from famrun.model.plain import dumps
from famrun.model.receipts import PARTS
from famrun.model.scoring import Costs

_ABSENT = object()


def plugins_load(survey: Survey) -> str:
    for broken in survey.family.broken:
        if broken.family == survey.family.name:
            raise Problem(f"What {broken.plugin!r} adds was left out. {broken.error}")
    return "Every plugin that adds to the family was heard."


def actions_listed(survey: Survey) -> str:
    """The solver tries only what is listed, so a subject could beat its optimum with the rest."""
    family = survey.family
    if not family.actions:
        raise NotApplicable("The family lists no actions.")
    for tool in family.tools.values():
        for action in _calls(tool, len(family.actions) + 1):
            if action not in family.actions and is_valid(family, action):
                raise Problem(
                    f"A subject can call {dumps(action.to_json())}, which the solver never tries. "
                    "Add it to Costs.actions."
                )
    return "Every call that the tools accept is among the listed actions."


def require_well_declared(family: LoadedFamily, contracts: Sequence[Contract]) -> None:
    """Raise Malformed for whatever would make exploring the family mislead."""
    _check_schemas(family)
    for action in (family.idle, family.stop, *family.actions):
        if not is_valid(family, action):
            raise Malformed(f"The family's action {action} does not fit its tool's schema.")
    for contract in contracts:
        try:
            same = read_timing(family.timing, timing_values(contract.timing), "Its timing")
        except (FamrunError, TypeError) as error:
            raise Malformed(f"{contract.name} cannot be stored in a record. {error}") from None
        if same != contract.timing:
            raise Malformed(f"The timing of {contract.name} changes when it is stored. Use tuples.")
    if isinstance(family.scoring, Costs):
        _check_ranges(family, family.scoring)


def _check_schemas(family: LoadedFamily) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    for part in PARTS:
        if part not in family.schemas and part != "at_stop":
            raise Malformed(f"famrun_receipt_schemas gives no schema for {part!r}.")
    parameters = {name: tool.parameters for name, tool in family.tools.items()}
    for name, schema in (*family.schemas.items(), *parameters.items()):
        try:
            Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            raise Malformed(f"The schema of {name!r} is not valid: {error.message}.") from None
    for name, schema in parameters.items():
        if schema.get("type") != "object":
            raise Malformed(
                f"The parameters of {name!r} are not the schema of an object, so they accept "
                "anything. Write them as closed_object(argument=SCHEMA)."
            )


def _check_ranges(family: LoadedFamily, scoring: Costs) -> None:
    """One timing can limit another, so a value is tried at both ends of the other ranges too."""
    default = family.contracts[DEFAULT].timing
    ends = [{key: values[end] for key, values in scoring.ranges.items()} for end in (0, -1)]
    for key, values in scoring.ranges.items():
        for value in values:
            for others in ends:
                with contextlib.suppress(FamrunError):
                    changed_timing(family, default, {**others, key: value}, "")
                    break
            else:
                try:
                    changed_timing(family, default, {key: value}, "In Costs.ranges,")
                except FamrunError as error:
                    raise Malformed(str(error)) from None


def _calls(tool: Tool, enough: int) -> Iterator[Action]:
    """Each combination of arguments, with at most `enough` values for any one."""
    choices = {}
    for name, schema in tool.parameters.get("properties", {}).items():
        values = _values(schema)
        if values is None:
            raise Problem(
                f"No list of actions can cover the argument {name!r} of {tool.name}. Give it an "
                "enum, or a minimum and a maximum, or else leave out Costs.actions."
            )
        optional = name not in tool.parameters.get("required", ())
        choices[name] = [*values[:enough], *[_ABSENT] * optional]
    for chosen in itertools.product(*choices.values()):
        pairs = zip(choices, chosen, strict=True)
        yield Action(tool.name, {name: value for name, value in pairs if value is not _ABSENT})


def _values(schema: Any) -> Sequence[Any] | None:
    match schema:
        case {"enum": list(values)}:
            return values
        case {"const": value}:
            return [value]
        case {"type": "boolean"}:
            return [False, True]
        case {"type": "integer", "minimum": int(low), "maximum": int(high)}:
            return range(low, high + 1)
    return None
