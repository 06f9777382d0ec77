"""A journal belongs to one registry. Otherwise a guard could end a pause that it cannot see."""

import contextlib
import os
from pathlib import Path

from famrun import FamrunError
from famrun_transition_sidecar.guard.file_registry import FileRegistry
from famrun_transition_sidecar.guard.registry import Registry

_NAMELESS = "an object of the class "


def names_of(registry: Registry, journal: Path) -> list[str]:
    """The names by which a journal knows a registry: its id, or its paths, or else its class.

    One of a file's paths is relative to the journal, so that the two can be moved together.
    """
    if isinstance(given := getattr(registry, "id", None), str):
        return [f"the id {given!r}"]
    if not isinstance(registry, FileRegistry):
        return [_NAMELESS + type(registry).__qualname__]
    path = registry.path.resolve()
    names = [str(path)]
    with contextlib.suppress(ValueError):  # On Windows, they may be on different drives.
        names.append(os.path.relpath(path, journal.parent))
    return names


def mismatch(ours: list[str], bound: list[str], journal: Path) -> str | None:
    """Say how our registry differs from the one that the journal is `bound` to, if it does.

    If either is known only by its class, they may yet be the same. Otherwise this raises.
    """
    if not set(ours).isdisjoint(bound):
        return None
    text = (
        f"The registry of {journal} is {bound[0]}, and this one is {ours[0]}. Use that one, or if "
        "this one replaces it, make one guard with new_registry=True."
    )
    if not ours[0].startswith(_NAMELESS) and not bound[0].startswith(_NAMELESS):
        raise FamrunError(text)
    return text


def is_on_its_disk(registry: Registry, journal: Path) -> bool:
    """Whether a registry is a file on the journal's disk.

    Reading one needs no time limit: if that disk hangs, so does the journal.
    """
    if type(registry) is FileRegistry:
        with contextlib.suppress(OSError):
            return registry.path.is_file() and registry.path.stat().st_dev == journal.stat().st_dev
    return False
