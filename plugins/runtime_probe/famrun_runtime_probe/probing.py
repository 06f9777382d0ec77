"""Probing several runtimes side by side, each in a process of its own."""

import contextlib
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, get_args

import attrs

from famrun import FamrunError
from famrun_runtime_probe.adapters import Adapter, Configuration, Missing, find
from famrun_runtime_probe.connection import Connection, Failure
from famrun_runtime_probe.driver import START_TIMEOUTS, Driver
from famrun_runtime_probe.observer import Observer
from famrun_runtime_probe.runtime import Promise, Runtime
from famrun_runtime_probe.scenarios import SCENARIOS
from famrun_runtime_probe.table import text_of
from famrun_runtime_probe.trial import Trial

T = TypeVar("T")
R = TypeVar("R")

GRACE = 1.0
TIMEOUT = 15.0
# A trial mostly waits, so more run at once than there are cores.
JOBS = 8

_MAX_SECONDS = 3600
_TIDYING_SECONDS = 10


@attrs.define(kw_only=True)
class Probe:
    """The terms of a run. `on_trial` is called from other threads, as each trial ends."""

    scenarios: Sequence[str] = ()
    repeat: int = 1
    grace: float = GRACE
    timeout: float = TIMEOUT
    promise: Promise | None = None
    jobs: int = JOBS
    verbose: bool = False
    on_trial: Callable[[Trial], object] = lambda trial: None
    _interrupted: threading.Event = attrs.field(init=False, factory=threading.Event)
    # Starting takes a whole core, which the trials of other runtimes would otherwise go without.
    _starting: threading.Semaphore = attrs.field(
        init=False, factory=lambda: threading.Semaphore(os.cpu_count() or 1)
    )

    def __attrs_post_init__(self) -> None:
        chosen = [self.scenarios] if isinstance(self.scenarios, str) else list(self.scenarios)
        if unknown := [name for name in chosen if name not in SCENARIOS]:
            raise FamrunError(f"There is no scenario {unknown[0]!r}. Use {', '.join(SCENARIOS)}.")
        self.scenarios = [name for name in SCENARIOS if name in (chosen or SCENARIOS)]
        for name, seconds in {"grace": self.grace, "timeout": self.timeout}.items():
            if not isinstance(seconds, int | float) or not 0 < seconds <= _MAX_SECONDS:
                raise FamrunError(f"The {name} must be above 0 and at most {_MAX_SECONDS} seconds.")
        if not all(type(count) is int and count > 0 for count in (self.repeat, self.jobs)):
            raise FamrunError("repeat and jobs must be whole numbers from 1.")
        if self.promise not in (None, *get_args(Promise)):
            raise FamrunError(f"The promise must be {' or '.join(get_args(Promise))}.")

    def describe(self, adapters: Iterable[Adapter]) -> tuple[list[Configuration], list[Missing]]:
        """Every configuration that can run here, once, and what the others lack."""

        def ask(adapter: Adapter) -> list[Configuration] | Missing:
            try:
                with self._starting:
                    return adapter.configurations(self._interrupted, self._start_seconds)
            except Missing as missing:
                return missing

        answers = self._side_by_side(ask, adapters)
        found: dict[str, Configuration] = {}
        for each in (c for answer in answers if isinstance(answer, list) for c in answer):
            setting = each.setting
            for number in itertools.count(2):
                if found.setdefault(each.setting.name, each).command == each.command:
                    break
                renamed = attrs.evolve(setting, runtime=f"{setting.runtime} ({number})")
                each = each._replace(setting=renamed)
        return list(found.values()), [each for each in answers if isinstance(each, Missing)]

    def run(self, configurations: Iterable[Configuration]) -> list[Trial]:
        """The trials, in the order of their configurations."""
        return [trial for found in self._side_by_side(self._run, configurations) for trial in found]

    @property
    def _start_seconds(self) -> float:
        return self.timeout * START_TIMEOUTS

    def _side_by_side(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """However this ends, it ends only when every thread has tidied up."""
        pool = ThreadPoolExecutor(self.jobs)
        try:
            return list(pool.map(work, items))
        except BaseException:
            self._interrupted.set()
            raise
        finally:
            while True:
                with contextlib.suppress(KeyboardInterrupt):
                    pool.shutdown(cancel_futures=True)
                    break

    def _run(self, configuration: Configuration) -> list[Trial]:
        trials = []
        with contextlib.closing(self._trials(configuration)) as each:  # type: ignore[type-var]
            for trial in each:
                self.on_trial(trial)
                trials.append(trial)
        return trials

    def _trials(self, configuration: Configuration) -> Iterator[Trial]:
        """The runtime is started once, and again after any trial that may have left it unwell."""
        setting = attrs.evolve(
            configuration.setting,
            promise=self.promise or configuration.setting.promise,
            grace_ms=math.ceil(self.grace * 1000),
        )
        runtime, cannot_start = None, configuration.failure
        with contextlib.ExitStack() as started:
            for number, name in ((n + 1, s) for n in range(self.repeat) for s in self.scenarios):
                if not set(SCENARIOS[name].needs) <= set(configuration.methods):
                    yield Trial(setting, name, number, [{"kind": "unsupported", "ms": 0}])
                    continue
                try:
                    runtime = runtime or cannot_start or self._start(configuration, started)
                except Failure as failure:
                    runtime = cannot_start = failure
                if isinstance(runtime, Failure):
                    events = [{"kind": "gave_up", "ms": 0, "cause": runtime.cause}]
                    trial = Trial(setting, name, number, events, runtime.detail)
                else:
                    trial = Trial(setting, name, number, *self._observe(runtime, name))
                yield trial
                if trial.outcome == "inconclusive":
                    started.close()
                    runtime = None

    def _start(self, configuration: Configuration, started: contextlib.ExitStack) -> Connection:
        patience = min(self.timeout, _TIDYING_SECONDS)
        with self._starting:
            connection = Connection(
                configuration.command, self._interrupted, patience, self.verbose
            )
            started.enter_context(connection).ask("start", self._start_seconds)
        return connection

    def _observe(self, runtime: Connection, name: str) -> tuple[list[dict[str, object]], str]:
        with Observer() as observer:
            try:
                Driver(runtime, observer, self.grace, self.timeout).run(name)
            except Failure as failure:
                observer.log("gave_up", cause=failure.cause)
                return observer.events, failure.detail
        return observer.events, ""


def probe(
    *runtimes: str | type[Runtime],
    scenarios: Sequence[str] = (),
    repeat: int = 1,
    grace: float = GRACE,
    timeout: float = TIMEOUT,
    promise: Promise | None = None,
) -> list[Trial]:
    """Run each scenario against these runtimes: classes, or names as the command takes them."""
    if not runtimes:
        raise FamrunError("There is no runtime to probe. Give a name or a class.")
    terms = Probe(scenarios=scenarios, repeat=repeat, grace=grace, timeout=timeout, promise=promise)
    configurations, missing = terms.describe(map(find, runtimes))
    if missing:
        raise missing[0]
    return terms.run(configurations)


def assert_keeps_promise(
    runtime: str | type[Runtime],
    *,
    scenarios: Sequence[str] = (),
    grace: float = GRACE,
    timeout: float = TIMEOUT,
    promise: Promise | None = None,
) -> None:
    """For a test: raise AssertionError on a breach, an inconclusive trial, or no trial at all."""
    __tracebackhide__ = True
    trials = probe(runtime, scenarios=scenarios, grace=grace, timeout=timeout, promise=promise)
    if lacked := [it.scenario for it in trials if it.outcome == "unsupported" and scenarios]:
        raise AssertionError(f"The adapter lacks the scenario {lacked[0]}.")
    if not is_ok(trials):
        raise AssertionError("\n".join(["The promise was not shown to be kept.", *text_of(trials)]))


def is_ok(trials: Sequence[Trial]) -> bool:
    """A run in which nothing could be tried has shown nothing."""
    return all(t.ok for t in trials) and any(t.outcome != "unsupported" for t in trials)
