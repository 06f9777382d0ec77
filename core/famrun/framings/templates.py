"""A framing's templates: the part of Jinja that can only show what it is given.

Records carry their framings, so a template may come from anyone. It cannot call or define anything,
it sees only JSON and exact numbers, and all that it does is bounded.
"""

import contextlib
import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from famrun.common.errors import FamrunError, brief, suggest
from famrun.common.exact import MAX_DIGITS, exact, exact_text
from famrun.common.strict_json import valid_unicode

MAX_TEXT = 200_000
MAX_LOOPED = 2000

_ALLOWED = (
    *(nodes.Output, nodes.TemplateData, nodes.If, nodes.For, nodes.CondExpr, nodes.Filter),
    *(nodes.Name, nodes.Const, nodes.Getattr, nodes.Getitem, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Neg),
    nodes.Test,
)
_ARITHMETIC: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
}
_OF_A_LOOP = ("first", "last", "index")
_LARGEST = 10 ** (3 * MAX_DIGITS)
_BUDGET = "items left"


def _number(value: Any) -> Fraction | int:
    if type(value) in (int, Fraction):
        return value  # type: ignore[no-any-return]
    if isinstance(value, str) and not re.match(r"[-+]?[\d./]+$", value):
        raise FamrunError(
            f"{brief(value)} is no number. To filter a sum, bracket it: (a * b) | money."
        )
    return exact(_text(value))


def _text(value: Any) -> str:
    if isinstance(value, str | jinja2.Undefined):
        return str(value)
    return exact_text(value) if type(value) in (int, Fraction) else _json(value)


def _json(value: Any) -> str:
    return _bounded(json.dumps(value, ensure_ascii=False, sort_keys=True, default=_leaf))


def _leaf(value: Any) -> str:
    if not isinstance(value, Fraction | jinja2.Undefined):
        raise FamrunError("That cannot be shown.")
    return _text(value)


def _clock(tick: Any, start: str = "09:00", minutes: int = 1) -> str:
    if not (given := re.fullmatch(r"(\d\d?):([0-5]\d)", start)):
        raise FamrunError(f'A clock starts at a time such as "09:00", not {brief(start)}.')
    total = 60 * int(given[1]) + int(given[2]) + _number(tick) * _number(minutes)
    if total.denominator != 1:
        raise FamrunError("A clock shows only whole minutes.")
    days, minute = divmod(int(total), 24 * 60)
    return f"{minute // 60:02}:{minute % 60:02}" + f" ({days:+} d)" * bool(days)


def _money(amount: Any, symbol: str = "$") -> str:
    """Nothing is rounded, since that would withhold part of a fact."""
    text = exact_text(_number(amount))
    whole, point, cents = text.partition(".")
    return symbol + (text if "/" in text else f"{int(whole):,}" + (point and f".{cents:0<2}"))


def _percent(chance: Any) -> str:
    text = exact_text(share := 100 * _number(chance))
    if not 0 <= share <= 100:
        raise FamrunError(
            f"percent takes a chance from 0 to 1, and would show {text}%. "
            "Write % after a percentage."
        )
    return f"{int(share)} {share % 1}%" if "/" in text else f"{text}%"


@jinja2.pass_context
def _looped(context: Context, items: Any) -> Any:
    if not isinstance(items, list | tuple | dict):
        raise FamrunError(f"A loop needs a list or a table, not {brief(_text(items))}.")
    context[_BUDGET][0] -= len(items)
    if context[_BUDGET][0] < 0:
        raise FamrunError(f"Its loops run more than {MAX_LOOPED:,} times.")
    return items


FILTERS: Mapping[str, Callable[..., Any]] = {
    "clock": _clock,
    "money": _money,
    "percent": _percent,
    "json": _json,
    "length": len,
}


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(_ARITHMETIC)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        value = _ARITHMETIC[operator](_number(left), _number(right))
        if max(abs(value.numerator), value.denominator) > _LARGEST:
            raise FamrunError("It makes a number that is too long to show.")
        return int(value) if value.denominator == 1 else value

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if type(obj) is dict and type(argument) is str and argument in obj:
            return obj[argument]
        if isinstance(obj, LoopContext) and argument in _OF_A_LOOP:
            return getattr(obj, argument)
        if isinstance(obj, jinja2.Undefined):
            return obj
        if isinstance(obj, dict | list | tuple):
            with contextlib.suppress(LookupError, TypeError):
                return obj[argument]
        known = suggest(argument, obj if isinstance(obj, dict) else ())
        return self.undefined(hint=f"There is no {brief(argument)} there. {known}")


_ENVIRONMENT = _Environment(
    undefined=jinja2.StrictUndefined,
    finalize=_text,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,
)
_ENVIRONMENT.globals = {}
_ENVIRONMENT.filters = {**FILTERS, "looped": _looped}
_ENVIRONMENT.tests = {name: _ENVIRONMENT.tests[name] for name in ("defined", "none")}


class Template:
    """`where` names it in errors."""

    def __init__(self, source: str, where: str) -> None:
        self._where = where
        with self._explained():
            tree = _ENVIRONMENT.parse(source)
            for node in list(tree.find_all(nodes.Node)):
                _admit(node)
            self._compiled = _ENVIRONMENT.from_string(tree.set_environment(_ENVIRONMENT))  # type: ignore[arg-type]

    def render(self, values: Mapping[str, Any]) -> str:
        with self._explained(f" It is given: {', '.join(values)}."):
            parts, size = [], 0
            for part in self._compiled.generate({**values, _BUDGET: [MAX_LOOPED]}):
                parts.append(part)
                if (size := size + len(part)) > MAX_TEXT:
                    break
            return valid_unicode(_bounded("".join(parts)).strip())

    @contextlib.contextmanager
    def _explained(self, given: str = "") -> Iterator[None]:
        try:
            yield
        except jinja2.TemplateSyntaxError as error:
            cause = str(error.message)[:200].rstrip(".")
            raise FamrunError(f"{self._where}, line {error.lineno} of its text: {cause}.") from None
        except (RecursionError, SyntaxError, MemoryError):
            raise FamrunError(f"{self._where}: It is nested too deeply.") from None
        except ZeroDivisionError:
            raise FamrunError(f"{self._where}: It divides by zero.") from None
        except (FamrunError, jinja2.TemplateError, TypeError, ValueError) as error:
            cause = str(error)[:300]
            cause += "" if cause.endswith((".", "?")) else "."
            raise FamrunError(f"{self._where}: {cause}{given * ('undefined' in cause)}") from None


def _admit(node: nodes.Node) -> None:
    is_hidden = isinstance(node, nodes.Name) and node.name == "self"
    if not isinstance(node, _ALLOWED) or is_hidden or getattr(node, "recursive", False):
        raise jinja2.TemplateSyntaxError(
            f"A template has only values, filters, + - * /, `if` and `for`, and no "
            f"{'`self`' if is_hidden else type(node).__name__.lower()}",
            node.lineno,
        )
    if isinstance(node, nodes.Const) and type(node.value) in (int, float):
        exact(node.value)  # It refuses what is infinite, or too long.
    if isinstance(node, nodes.Filter) and node.name not in FILTERS:
        raise FamrunError(
            f"There is no filter {brief(node.name)}. There are: {', '.join(FILTERS)}."
        )
    if isinstance(node, nodes.For):
        node.iter = nodes.Filter(node.iter, "looped", [], [], None, None, lineno=node.lineno)


def _bounded(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise FamrunError(f"It makes more than {MAX_TEXT:,} characters.")
    return text
