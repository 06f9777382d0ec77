"""Running tests against mutants, each in a fork of a pytest that has collected them."""

import gc
import importlib.machinery
import multiprocessing
import multiprocessing.connection
import os
import resource
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from types import CodeType, FunctionType

import coverage
import hypothesis
import pytest

import famrun

TESTS = Path(__file__).resolve().parents[1]
SOURCES = (TESTS, TESTS.parent / "core", TESTS.parent / "plugins")
OPTIONS = ["-x", "-s", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", "-m", "not slow"]
OPTIONS += ["-o", "markers=slow\ntimeout"]  # No other plugin is loaded, for a quick start.

_FORK = multiprocessing.get_context("fork")


def survivors(mutants, tests):
    """The names of the mutants that none of these tests catches, as they are found."""
    reading, writing = _FORK.Pipe(duplex=False)
    runner = _FORK.Process(target=_run_pytest, args=(tests, _Trials(mutants, tests, writing)))
    runner.start()
    writing.close()
    yield from _messages(reading)
    runner.join()
    if runner.exitcode != 0:
        sys.exit(f"{' '.join(tests)} must pass without any mutation.")


class _Trials:
    """A pytest plugin that tries each mutant, in place of running each test once."""

    def __init__(self, mutants, tests, report):
        self._mutants, self._tests, self._report = mutants, tests, report
        self._files = {str(mutant.path) for mutant in mutants}
        self._kills = Counter()

    def pytest_runtestloop(self, session):
        self._items = {item.nodeid: item for item in session.items}
        for family in ("necessity_pending", "stop_order", "transition_sidecar"):
            famrun.load(family)
        self._functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        gc.freeze()
        self._seconds, self._tests_of_line = _start(self._survey)[1].recv()
        waiting, running = self._mutants[::-1], {}
        while waiting or running:
            while waiting and len(running) < os.cpu_count():
                mutant = waiting.pop()
                child, pipe = _start(self._try, mutant)
                running[pipe] = mutant, child
            for pipe in multiprocessing.connection.wait(running):
                self._follow(pipe, running)
        return True

    def _follow(self, pipe, running):
        """Count a test as the killer from when it begins until it is known to have passed."""
        try:
            test, has_passed = pipe.recv()
            self._kills[test] += -1 if has_passed else 1
        except EOFError:
            mutant, child = running.pop(pipe)
            child.join()
            if child.exitcode == 0:
                self._report.send(mutant.name)

    def _survey(self, pipe):
        """Run every test on the unchanged code, to see how long it takes and what it reaches."""
        tracer = coverage.Coverage(data_file=None, config_file=False, include=self._files)
        seconds = {}
        with tracer.collect():
            for item, following in _with_next(list(self._items.values())):
                tracer.switch_context(item.nodeid)
                began = time.process_time()
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
                seconds[item.nodeid] = time.process_time() - began
        if not item.session.testsfailed:
            data = tracer.get_data()
            pipe.send((seconds, {file: data.contexts_by_lineno(file) for file in self._files}))

    def _try(self, mutant, pipe):
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        signal.alarm(3600)
        if mutant.in_function:
            reaching = self._tests_of_line[str(mutant.path)]
            tests = {test for line in mutant.lines for test in reaching.get(line, ())}
        else:
            tests = self._items
        in_order = sorted(tests, key=lambda test: (-self._kills[test], self._seconds[test]))
        trial = _Trial({test: 10 + 3 * self._seconds[test] for test in in_order}, pipe)
        if mutant.in_function and self._replace_functions(mutant):
            os._exit(0 if trial.passes(self._items) else 1)
        _import_afresh(mutant)
        signal.setitimer(signal.ITIMER_PROF, 30)
        _run_pytest(self._tests, trial)

    def _replace_functions(self, mutant):
        """Give the loaded module the mutant's code, which is far quicker than importing it."""
        codes = {(code.co_qualname, code.co_firstlineno): code for code in _codes_in(mutant.code)}
        loaded = [each for each in self._functions if each.__code__.co_filename == str(mutant.path)]
        try:
            for each in loaded:
                each.__code__ = codes[each.__code__.co_qualname, each.__code__.co_firstlineno]
        except (KeyError, ValueError):  # The change took away a closure, or one of its variables.
            return False
        return bool(loaded)


class _Trial:
    """Runs tests in turn until one fails, or uses more processor time than it is allowed."""

    def __init__(self, limits, pipe):
        self._limits, self._pipe = limits, pipe

    def passes(self, items):
        for item, following in _with_next([items[test] for test in self._limits]):
            signal.setitimer(signal.ITIMER_PROF, self._limits[item.nodeid])
            self._pipe.send((item.nodeid, False))
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if item.session.testsfailed:
                return False
            self._pipe.send((item.nodeid, True))
        return True

    def pytest_runtestloop(self, session):
        items = {item.nodeid: item for item in session.items}
        os._exit(0 if not session.testsfailed and self.passes(items) else 1)


class _NoShrinking:
    """Hypothesis need not look for the smallest example that fails."""

    def pytest_sessionstart(self):
        phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
        hypothesis.settings.register_profile("quick", hypothesis.settings(), phases=phases)
        hypothesis.settings.load_profile("quick")


def _run_pytest(tests, plugin):
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    paths = [str(TESTS / test) for test in tests]
    os._exit(pytest.main([*OPTIONS, *paths], [_NoShrinking(), plugin]))


def _import_afresh(mutant):
    """Forget the project's modules, so that the next import of this one gets the mutant."""
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__file__", None) or "")
        if any(map(file.is_relative_to, SOURCES)):
            del sys.modules[name]
    load = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader, name):
        return mutant.code if loader.path == str(mutant.path) else load(loader, name)

    importlib.machinery.SourceFileLoader.get_code = get_code


def _start(function, *arguments):
    """Call a function in a fork, with a pipe as its last argument. Return the other end too."""
    reading, writing = _FORK.Pipe(duplex=False)
    child = _FORK.Process(target=function, args=(*arguments, writing))
    child.start()
    writing.close()
    return child, reading


def _messages(pipe):
    while True:
        try:
            yield pipe.recv()
        except EOFError:
            return


def _with_next(items):
    return zip(items, [*items[1:], None], strict=False)


def _codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)
