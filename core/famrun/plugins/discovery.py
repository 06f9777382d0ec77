"""Loading plugins, so that a broken one is reported and does not stop the others."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path

import attrs
import pluggy

from famrun.common import cache
from famrun.common.errors import FamrunError, look_up, suggest
from famrun.plugins import built_in
from famrun.plugins.assembly import Plugin, PluginError, assemble, blamed_on, gather
from famrun.plugins.tool_rules import with_sound_tools
from famrun.spec import hooks
from famrun.spec.command import Command
from famrun.spec.kinds import RecordKind
from famrun.spec.loaded import Catalog, LoadedFamily

GROUP = "famrun"
ONLY = "FAMRUN_PLUGINS"

_HOOKS = [name for name in vars(hooks) if name.startswith("famrun_")]


def load(family: str) -> LoadedFamily:
    """Load one installed family by name."""
    return with_sound_tools(load_catalog().family(family))


@functools.cache
def installed() -> Catalog:
    """The installed plugins, loaded once for the life of a process, such as a worker."""
    return load_catalog()


def load_catalog(plugins: Mapping[str, object] | None = None) -> Catalog:
    """Load the installed plugins, or else only `plugins`: modules or objects, by name."""
    if plugins is None:
        sources = _entry_points()
    else:
        sources = [(name, functools.partial(plugins.get, name)) for name in sorted(plugins)]
    working: dict[str, Plugin] = {}
    broken = []
    for name, source in sources:
        try:
            with blamed_on(name):
                if name in working:
                    raise FamrunError("Another plugin has this name. Rename its entry point.")
                working[name] = _registered(name, source())
        except PluginError as error:
            broken.append(error.broken)
    own = _registered("famrun", built_in)
    while True:
        # A broken plugin adds nothing at all, so assembly starts again without it.
        each = list(working.values())
        try:
            families = assemble(each)
            commands = gather([own, *each], "famrun_commands", Command, "command")
            kinds = gather(each, "famrun_record_kinds", RecordKind, "record kind", ["episode"])
        except PluginError as error:
            broken.append(error.broken)
            del working[error.broken.plugin]
        else:
            loaded = {family.name: attrs.evolve(family, broken=broken) for family in families}
            return Catalog(loaded, broken, commands, kinds)


def cache_folder() -> Path | None:
    """The folder of the disk cache, or None if it is off or a third-party plugin is in use."""
    folder = cache.usual_folder()
    return folder if folder and all(_is_ours(it.dist) for it in _chosen_points()) else None


# Reading a distribution's name parses its whole README, so do that once for all its entry points.
@functools.lru_cache(maxsize=1)
def _is_ours(distribution: metadata.Distribution | None) -> bool:
    return distribution is not None and distribution.name == "famrun"


def _entry_points() -> list[tuple[str, Callable[[], object]]]:
    return [(point.name, point.load) for point in _chosen_points()]


def _chosen_points() -> list[metadata.EntryPoint]:
    def order(point: metadata.EntryPoint) -> tuple[bool, str, str]:
        # famrun's own plugins load first, so that they win any clash of names.
        return (not _is_ours(point.dist), point.name, point.value)

    points = sorted(metadata.entry_points(group=GROUP), key=order)
    only = [name.strip() for name in os.environ.get(ONLY, "").split(",") if name.strip()]
    for name in only:
        installed = dict.fromkeys(point.name for point in points)
        look_up(name, installed, noun="plugin", owner=f"{ONLY}: this installation")
    return [point for point in points if not only or point.name in only]


def _registered(name: str, source: object) -> Plugin:
    """Register a plugin with its own pluggy manager, so that each result can be traced to it."""
    manager = pluggy.PluginManager("famrun")
    manager.add_hookspecs(hooks)
    for attribute, _ in inspect.getmembers(source, inspect.isroutine):
        options = manager.parse_hookimpl_opts(source, attribute)
        if options is None and attribute.startswith("famrun_"):
            raise FamrunError(f"{attribute} is not marked as a hook. Add @famrun.hookimpl.")
        if options is not None and not options.get("optionalhook"):
            hook = options.get("specname") or attribute
            if hook not in _HOOKS:
                raise FamrunError(f"There is no hook {hook!r}. {suggest(hook, _HOOKS)}")
    manager.register(source, name)
    return Plugin(name, manager.hook)
