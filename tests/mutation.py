"""Mutation testing of the simulators, the verifiers, the solver and replay.

Each mutant is one small change to one module, made in memory. It is killed if a test fails or
hangs. A survivor must be listed in mutation_survivors.txt, with the reason that it changes no
result. Give parts of file names to try only those files.
"""

import ast
import copy
import importlib.machinery
import multiprocessing
import multiprocessing.connection
import os
import resource
import signal
import sys
from collections import Counter
from pathlib import Path

import hypothesis
import pytest

ROOT = Path(__file__).parents[1].resolve()
SECONDS_PER_TEST = 30

_PENDING = ["necessity_pending/test_rules.py", "necessity_pending/test_expected_values.py"]
_SIDECAR = ["transition_sidecar/test_simulator.py"]
_REPLAY = ["core/records", "core/spec", "core/common", "core/episodes/test_episode.py"]
TARGETS = {
    "plugins/necessity_pending/*/simulator.py": [*_PENDING, "core/scoring"],
    "plugins/necessity_pending/*/verifier.py": ["necessity_pending"],
    "plugins/transition_sidecar/*/simulator.py": _SIDECAR,
    "plugins/transition_sidecar/*/schedule.py": _SIDECAR,
    "plugins/transition_sidecar/*/worlds.py": _SIDECAR,
    "plugins/transition_sidecar/*/roots.py": _SIDECAR,
    "plugins/transition_sidecar/*/verifier/*.py": [
        "transition_sidecar/verifier",
        "transition_sidecar/audit",
    ],
    "plugins/transition_sidecar/*/audit/*.py": ["transition_sidecar/audit"],
    "core/famrun/solver/walk.py": [_PENDING[1], "core/solver", "core/scoring"],
    "core/famrun/solver/search.py": [_PENDING[1], "core/solver"],
    "core/famrun/solver/by_worlds.py": [_PENDING[1], "core/solver"],
    "core/famrun/solver/by_parts.py": ["core/solver"],
    "core/famrun/solver/tables.py": ["core/solver"],
    "plugins/stop_order/*/rules.py": ["stop_order/test_family.py"],
    "plugins/stop_order/*/verifier.py": ["stop_order/test_family.py"],
    "core/famrun/records/replay.py": _REPLAY,
    "core/famrun/records/lines.py": _REPLAY,
    "core/famrun/common/chain.py": _REPLAY,
    "core/famrun/spec/record.py": _REPLAY,
}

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
    """Each mutant's name, which does not depend on line numbers, and its source."""
    tree, seen = ast.parse(path.read_text("utf-8")), Counter()

    def text(node):
        return ast.unparse(node).splitlines()[0]

    def visit(parent, statement):
        for field, value in ast.iter_fields(parent):
            if field in ("annotation", "returns", "decorator_list"):
                continue
            for index, node in enumerate(value if isinstance(value, list) else [value]):
                if not isinstance(node, ast.AST):
                    continue
                holder, key = (value, index) if isinstance(value, list) else (vars(parent), field)
                within = text(node) if isinstance(node, ast.stmt) else statement
                for change in changes(node):
                    name = f"{path.stem}: {within[:50]} :: {text(node)[:40]} -> {text(change)[:40]}"
                    seen[name] += 1
                    holder[key] = change
                    yield name + f" ({seen[name]})" * (seen[name] > 1), ast.unparse(tree)
                    holder[key] = node
                yield from visit(node, within)

    return list(visit(tree, ""))


class Trial:
    """A pytest plugin that tries the best killers first, and reports the test that is running."""

    def __init__(self, killers, pipe):
        self.killers, self.pipe = killers, pipe

    def pytest_sessionstart(self):
        phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
        hypothesis.settings.register_profile("quick", hypothesis.settings(), phases=phases)
        hypothesis.settings.load_profile("quick")

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if "at_the_limits" not in item.nodeid]
        items.sort(key=lambda item: -self.killers[item.nodeid.partition("[")[0]])

    def pytest_runtest_logstart(self, nodeid):
        signal.alarm(SECONDS_PER_TEST)
        self.pipe.send(nodeid.partition("[")[0])


def try_mutant(path, source, tests, killers, pipe):
    load = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader, name):
        return compile(source, path, "exec") if loader.path == str(path) else load(loader, name)

    importlib.machinery.SourceFileLoader.get_code = get_code
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    signal.alarm(SECONDS_PER_TEST)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"]
    paths = [str(ROOT / "tests" / test) for test in tests]
    os._exit(pytest.main([*options, *paths], [Trial(killers, pipe)]))


def survivors(path, tests, trials):
    context, killers, running = multiprocessing.get_context("fork"), Counter(), {}
    while trials or running:
        while trials and len(running) < os.cpu_count():
            name, source = trials.pop()
            reading, writing = context.Pipe(duplex=False)
            child = context.Process(target=try_mutant, args=(path, source, tests, killers, writing))
            child.start()
            writing.close()
            running[reading] = [name, child, None]
        for pipe in multiprocessing.connection.wait(running):
            try:
                running[pipe][2] = pipe.recv()
            except EOFError:
                name, child, last_test = running.pop(pipe)
                child.join()
                killers[last_test] += child.exitcode != 0
                if child.exitcode == 0:
                    yield name


def main():
    for library in ("attrs", "cattrs", "click.testing", "hypothesis.strategies"):
        importlib.import_module(library)
    listed = Path(__file__).with_name("mutation_survivors.txt").read_text("utf-8").splitlines()
    counts = Counter()
    for pattern, tests in TARGETS.items():
        for path in sorted(ROOT.glob(pattern)):
            if not any(part in str(path.relative_to(ROOT)) for part in sys.argv[1:] or [""]):
                continue
            trials = mutants(path)
            print(f"{path.relative_to(ROOT)}: {len(trials)} mutants", flush=True)
            counts["mutants"] += len(trials)
            # The unchanged module must survive, or else every kill would be meaningless.
            if trials and not list(survivors(path, tests, [("itself", path.read_text("utf-8"))])):
                sys.exit("The tests fail without any mutation.")
            for name in survivors(path, tests, trials):
                counts["explained" if name in listed else "unexplained"] += 1
                if name not in listed:
                    print(f"  {name}", flush=True)
    print(dict(counts))
    sys.exit(counts["unexplained"] > 0)


if __name__ == "__main__":
    main()
