"""The small changes that are made to a module, one at a time."""

import ast
import copy
from collections import Counter
from pathlib import Path
from types import CodeType
from typing import NamedTuple

_PAIRS = [
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.FloorDiv),
    (ast.LShift, ast.RShift),
    (ast.BitAnd, ast.BitXor),
    (ast.And, ast.Or),
]
_OPPOSITE = dict(_PAIRS) | {b: a for a, b in _PAIRS}
_OPPOSITE_NAME = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list"}


class Mutant(NamedTuple):
    """A changed module. Its `name` does not depend on line numbers."""

    name: str
    path: Path
    code: CodeType
    lines: range
    in_function: bool


def changes(node):
    """Other nodes that could stand in this one's place."""

    def but(**fields):
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.Compare(ops=ops):
            for n, op in enumerate(ops):
                yield but(ops=[*ops[:n], _OPPOSITE[type(op)](), *ops[n + 1 :]])
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) if type(op) in _OPPOSITE:
            yield but(op=_OPPOSITE[type(op)]())
        case ast.UnaryOp(op=ast.Not()):
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Name(id=name, ctx=ast.Load()) if name in _OPPOSITE_NAME:
            yield but(id=_OPPOSITE_NAME[name])
        case ast.If() | ast.IfExp():
            yield from (but(test=ast.Constant(always)) for always in (True, False))
        case ast.Expr(value=ast.Call() | ast.Yield()) | ast.Assign(targets=[ast.Attribute()]):
            yield ast.Pass()
    if isinstance(node, ast.BoolOp):
        yield from node.values


def mutants(path):
    tree, seen = ast.parse(path.read_text("utf-8")), Counter()
    module = f"{path.parent.name.removeprefix('famrun_')}/{path.stem}"

    def name_of(statement, node, change):
        name = f"{module}: {_text(statement)[:50]} :: {_text(node)[:40]} -> {_text(change)[:40]}"
        seen[name] += 1
        return name if seen[name] == 1 else f"{name} ({seen[name]})"

    def visit(parent, statement, in_function):
        for field, value in ast.iter_fields(parent):
            if field in ("annotation", "returns", "decorator_list"):
                continue
            inside = in_function or (isinstance(parent, ast.FunctionDef) and field == "body")
            for index, node in enumerate(value if isinstance(value, list) else [value]):
                if not isinstance(node, ast.AST):
                    continue
                holder, key = (value, index) if isinstance(value, list) else (vars(parent), field)
                within = node if isinstance(node, ast.stmt) else statement
                for change in changes(node):
                    holder[key] = change
                    code = compile(ast.fix_missing_locations(tree), str(path), "exec")
                    holder[key] = node
                    lines = range(within.lineno, node.end_lineno + 1)
                    yield Mutant(name_of(within, node, change), path, code, lines, inside)
                yield from visit(node, within, inside)

    return list(visit(tree, None, in_function=False))


def _text(node):
    return ast.unparse(node).splitlines()[0]
