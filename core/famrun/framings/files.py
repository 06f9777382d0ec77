"""Framings as TOML files: finding one, reading it, and writing one to start from."""

import functools
import os
import re
from pathlib import Path
from typing import Any, TypeAlias

from famrun.common.errors import FamrunError, brief, look_up
from famrun.common.files import read_text
from famrun.common.strict_json import JSONObject, valid_unicode
from famrun.contracts.files import parse_toml, take_family, toml_text
from famrun.contracts.selection import is_a_path
from famrun.framings.framing import USUAL, Framing
from famrun.framings.wording import facts_in
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import DEFAULT_FRAMING

MAX_BYTES = 2**20

FramingLike: TypeAlias = Framing | str | Path | None


def find_framing(family: LoadedFamily, source: FramingLike) -> Framing | None:
    """The name of a registered framing, or the path of a file. The family's own wording is None."""
    if source is None or source == DEFAULT_FRAMING:
        return None
    if isinstance(source, Framing):
        if source.family.name != family.name:
            raise FamrunError(f"The framing {source.name} is for {source.family.name}.")
        return source
    if not isinstance(source, str | os.PathLike):
        raise FamrunError(f"{brief(source)} is no framing. Give a name or a path.")
    if isinstance(source, str) and source not in family.framings and not os.path.isfile(source):  # noqa: PTH113
        if "," in source:
            raise FamrunError(f"There is no framing {brief(source)}. Give each one on its own.")
        if os.path.isfile(f"{source}.toml"):  # noqa: PTH113
            raise FamrunError(f"No framing {brief(source)} is installed. For the file, add .toml.")
    if isinstance(source, str) and (source in family.framings or not is_a_path(source)):
        look_up(source, dict.fromkeys(family.framing_names), noun="framing", owner=family.name)
        return _registered(family, source)
    return _read(family, Path(source))


@functools.lru_cache(maxsize=32)
def label_of(framing: Framing | None) -> str:
    """What results call a framing. Only the installed wording goes under an installed name."""
    if framing is None:
        return DEFAULT_FRAMING
    try:
        is_installed = _registered(framing.family, framing.name).digest == framing.digest
    except (KeyError, FamrunError):
        is_installed = False
    return framing.name if is_installed else f"{framing.name}#{framing.digest[:6]}"


@functools.lru_cache(maxsize=32)
def _registered(family: LoadedFamily, name: str) -> Framing:
    return _read(family, family.framings[name].path)


def _read(family: LoadedFamily, path: Path) -> Framing:
    text = read_text(path, MAX_BYTES)
    try:
        definition = take_family(parse_toml(text), family)
        return Framing(family, valid_unicode(path.stem), definition)
    except FamrunError as error:
        raise FamrunError(f"{path}: {error}") from None


def framing_toml(family: LoadedFamily, source: str, packet: JSONObject) -> str:
    """A file to start from. A registered one is printed as its author laid it out."""
    if not (framing := find_framing(family, source)):
        return _starter(family, packet)
    if source in family.framings:
        return read_text(family.framings[source].path, MAX_BYTES)
    return toml_text({"family": family.name, **framing.definition}, multiline_strings=True)


def _starter(family: LoadedFamily, packet: JSONObject) -> str:
    """The family's own wording, as a framing."""
    (_, usual), *others = family.arms.items()
    arms = [f'{{% if arm == "{arm}" %}}\n{_literal(text)}\n{{% else %}}\n' for arm, text in others]
    facts = (f"{key}: {{{{ {key} | json }}}}" for key in facts_in(packet) if key.isidentifier())
    tools = {
        tool.name: {"name": tool.name, "description": tool.description}
        | _arguments(tool.parameters.get("properties", {}))
        for tool in family.tools.values()
    }
    return toml_text(
        {
            "family": family.name,
            **USUAL,
            "instruction": "".join(arms) + _literal(usual) + "\n{% endif %}" * len(arms),
            "rules": "\n".join([_literal(family.rules), "", *facts]),
            "tools": tools,
        },
        multiline_strings=True,
    )


def _arguments(properties: dict[str, Any]) -> JSONObject:
    def argument(key: str, schema: JSONObject) -> JSONObject:
        values = {each: each for each in schema.get("enum", ()) if isinstance(each, str)}
        fields = {"name": key, "description": schema.get("description"), "values": values}
        return {name: value for name, value in fields.items() if value}

    found = {key: argument(key, it) for key, it in properties.items() if isinstance(it, dict)}
    return {"arguments": found} if found else {}


def _literal(text: str) -> str:
    return re.sub(r"\{[{%#]", lambda mark: f'{{{{ "{mark[0]}" }}}}', text)
