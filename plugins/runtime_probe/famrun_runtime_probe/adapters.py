"""Finding adapters, and asking each which configurations it has."""

import difflib
import inspect
import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs

from famrun import FamrunError, JSONObject, digest, printable
from famrun_runtime_probe.configuration import Configuration
from famrun_runtime_probe.connection import TrialError, connect
from famrun_runtime_probe.products import files
from famrun_runtime_probe.runtime import Runtime
from famrun_runtime_probe.trial import Setting

GROUP = "famrun_runtimes"


class NotInstalled(FamrunError):
    """A runtime cannot run here. The message says what to install."""


@attrs.frozen
class Adapter:
    """Something that can be probed, and how to start it.

    A Python adapter has a `host`: the command that runs it, given the name of one of its classes.
    Each class is a configuration. Any other adapter is a `program`, which has one configuration.
    """

    name: str
    # The module, file or program that it comes from.
    origin: str
    host: Sequence[str] = ()
    program: Sequence[str] = ()
    # If these are given, no other class, or no other configuration, is wanted.
    class_name: str = ""
    configuration: str = ""
    # What to give pip for its packages. Empty if that is not known, and None for a user's own file.
    requirement: str | None = None
    is_product: bool = False

    async def configurations(self, seconds: float) -> list[Configuration]:
        """Start the adapter, and ask it to describe each configuration that is wanted."""
        try:
            async with connect(self._command(self.class_name), 1) as connection:
                answer = await connection.ask("describe", seconds)
            descriptions = answer if self.host else [answer]
            found = [self._configuration(each) for each in descriptions]
        except TrialError as failure:
            return [self._undescribed(failure)]
        if self.host:
            _require_distinct_names(found, [each["class"] for each in descriptions])
        if not self.configuration:
            return found
        chosen = [each for each in found if each.setting.configuration == self.configuration]
        if not chosen:
            known = ", ".join(each.setting.configuration for each in found)
            raise FamrunError(
                f"{self.name} has no configuration {self.configuration!r}. It has {known}."
            )
        return chosen

    def _undescribed(self, failure: TrialError) -> Configuration:
        """A configuration whose trials are all inconclusive, unless the user can mend the cause."""
        if failure.missing and self.requirement is not None:
            wanted = shlex.quote(self.requirement or failure.missing)
            raise NotInstalled(f"{self.name} needs a package: pip install {wanted}") from None
        if self.host and self.requirement is None:
            said = failure.detail or failure
            raise FamrunError(f"{self.origin} cannot be probed: {said}") from None
        return Configuration(Setting(runtime=self.name), (), self.origin, failure=failure)

    def _configuration(self, described: Any) -> Configuration:
        setting = Setting(runtime=self.name, is_product=self.is_product)
        found = Configuration(setting, self.program, self.origin).as_described(described)
        if not self.host:
            return found
        for program, how in described["lacks"].items():
            raise NotInstalled(f"{self.name} needs the program {program}: {how}")
        return found._replace(
            command=self._command(described["class"]),
            methods=described["methods"],
            misspelt=described["misspelt"],
        )

    def _command(self, class_name: str) -> Sequence[str]:
        return self.program or [*self.host, class_name, *filter(None, sys.path)]


def _require_distinct_names(configurations: list[Configuration], classes: list[str]) -> None:
    first_class: dict[str, str] = {}
    for configuration, class_name in zip(configurations, classes, strict=True):
        name = configuration.setting.name
        if name in first_class:
            raise FamrunError(
                f"{first_class[name]} and {class_name} are both {name}. "
                "Give each its own `configuration`, or choose one."
            )
        first_class[name] = class_name


def _python(module: str, argument: str) -> list[str]:
    # With -P, a file in the current folder cannot stand in for a package.
    return [sys.executable, "-P", "-m", f"famrun_runtime_probe.{module}", argument]


def _of_module(name: str, origin: str, class_name: str, requirement: str | None = None) -> Adapter:
    return Adapter(
        name, origin, _python("host", origin), class_name=class_name, requirement=requirement
    )


def _of_product(product: JSONObject) -> Adapter:
    host = _python("products.host", json.dumps(product))
    name, origin = printable(product["name"]), digest(product["command"])
    return Adapter(name, origin, host, requirement="famrun[products]", is_product=True)


def installed() -> list[Adapter]:
    """The adapters that plugins register. Those that need no extra come first."""
    adapters = {}
    for point in sorted(metadata.entry_points(group=GROUP), key=lambda point: point.name):
        adapters[point.name] = _of_module(
            point.name, point.module, point.attr or "", _extra_for(point)
        )
    return sorted(adapters.values(), key=lambda adapter: bool(adapter.requirement))


def _extra_for(point: metadata.EntryPoint) -> str:
    """`PACKAGE[NAME]`, if the entry point's package has an extra of the same name."""
    if point.dist and point.name in point.dist.metadata.get_all("Provides-Extra", []):
        return f"{point.dist.name}[{point.name}]"
    return ""


def find(target: str | type[Runtime]) -> list[Adapter]:
    """The adapters for NAME, NAME/CONFIGURATION, FILE.py, FILE.py:CLASS, FILE.toml or a class."""
    if not isinstance(target, str):
        return [_of_class(target)]
    if target == "runtimes":
        return installed()
    if match := re.fullmatch(r"(.*\.py)(?::(\w*))?", target, re.S):
        file, class_name = match.groups("")
        path = Path(file)
        if not path.is_file():
            raise FamrunError(f"{path} does not exist.")
        return [_of_module(printable(path.stem), str(path.resolve()), class_name)]
    if match := re.fullmatch(r"(.*\.toml)(?:/([^/]*))?", target, re.S | re.I):
        file, configuration = match.groups("")
        return [attrs.evolve(_of_product(files.read(Path(file))), configuration=configuration)]
    return [_built_in(target)]


def _built_in(target: str) -> Adapter:
    """An installed runtime or a built-in product, as NAME or NAME/CONFIGURATION."""
    name, _, configuration = target.partition("/")
    runtimes, products = {each.name: each for each in installed()}, files.built_in()
    names = [*runtimes, *products]
    for known in names:
        if _normalised(known) == _normalised(name):
            adapter = runtimes.get(known) or _of_product(files.read(products[known]))
            return attrs.evolve(adapter, configuration=configuration)
    close = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    near = f" Did you mean {close[0]}?" if close else ""
    raise FamrunError(
        f"There is no runtime {target!r}.{near} "
        f"Give FILE.py, FILE.toml, or one of {', '.join(names)}."
    )


def of_command(command: str) -> Adapter:
    """An adapter in any language."""
    name, words = _program("--command", command)
    return Adapter(name, shlex.join(words), program=words)


def of_acp(command: str) -> Adapter:
    """An agent that speaks the Agent Client Protocol, and reads OPENAI_BASE_URL."""
    name, words = _program("--acp", command)
    return _of_product(files.for_acp(name, words))


def _program(option: str, command: str) -> tuple[str, list[str]]:
    """A name for a command, and its words. The name has no arguments, which could hold a secret."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise FamrunError(f"{option} cannot be read: {error}.") from None
    if not words or not shutil.which(words[0]):
        raise FamrunError(f"{option} names no program that can be found: {words[:1]}.")
    fingerprint = digest(list(map(printable, words)))[:6]
    return f"{printable(Path(words[0]).name)} #{fingerprint}", words


def _of_class(given: object) -> Adapter:
    if not (isinstance(given, type) and issubclass(given, Runtime)):
        raise FamrunError(f"{given!r} is no runtime. Give a name, or a subclass of Runtime.")
    file = getattr(inspect.getmodule(given), "__file__", None)
    if not file or given.__qualname__ != given.__name__:
        raise FamrunError(
            f"{given.__name__} is run in another process, so define it at the top level of a file."
        )
    return _of_module(printable(Path(file).stem), str(Path(file).resolve()), given.__name__)


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()
