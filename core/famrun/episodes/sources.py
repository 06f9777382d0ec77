"""A digest of a subject's code and arguments, to distinguish two subjects with the same name.

Unlike `Program.name`, it does not depend on where the files are, so the same program on two
machines counts as one subject.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import re
import sysconfig
import types
from collections.abc import Iterable, Iterator
from pathlib import Path

from famrun.common.chain import digest
from famrun.common.files import is_a_file
from famrun.common.strict_json import valid_unicode
from famrun.episodes.program import MOST_HASHED, Program
from famrun.spec.actions import Action
from famrun.spec.policy import Policy

# Source files. An import names one without its suffix, so they are matched by their stem.
_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".go", ".lua", ".pl", ".php", ".jl"}
# Prompts and settings, which are matched by their full name. Logs and tables are left out, since
# they are more likely to be output than input.
_SETTINGS = {".txt", ".md", ".json", ".toml", ".yaml", ".yml", ".ini", ".j2", ".jinja", ".prompt"}
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# A line of code that opens a file to write it, in Python or JavaScript.
_WRITES = re.compile(r"""open\(.*, *(mode=)?["'][wax]b?["']|write_text\(|(write|append)File""")
# Code that reads an environment variable: `environ["X"]`, `getenv("X")`, `process.env.X`, `${X}`.
_READS_A_VARIABLE = re.compile(r"""(?:env(?:iron)?(?:\.get)?[\[(.]\s*["']?|\$\{?)(\w+)""", re.I)
# Secrets, and the variables that describe a machine or a login, say nothing about a subject.
_IS_NO_SETTING = re.compile(
    r"(.*_)?(\w*KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS|\w*PATH|HOME|\w*DIR|\w*PWD|PROXY)"
    r"|USER|LOGNAME|HOSTNAME|SHELL|SHLVL|TERM|LANG|_",
    re.I,
)
_MOST_FILES = 1000
_LENGTH = 16


def source_of(subject: Program | Policy) -> str:
    if isinstance(subject, Program):
        parts = _of_a_program(subject)
    else:
        parts = _of_a_value(subject.play, {})
    return digest(list(map(valid_unicode, parts)))[:_LENGTH]


def _of_a_value(value: object, seen: dict[int, object]) -> Iterator[str]:
    """Describe a policy's function, and the plain data and other functions that it refers to.

    Any other object, such as a client or a model, is described only by its class.
    """
    if isinstance(value, str | bytes | int | float | Action | None):
        yield repr(value)
        return
    if id(value) in seen:
        return
    seen[id(value)] = value  # Keep the value alive, so that no other object can reuse its id.
    parts: Iterable[object] = ()
    match value:
        case list() | tuple():
            parts = value
        case set() | frozenset():
            parts = sorted(" ".join(_of_a_value(each, seen)) for each in value)
        case dict():
            parts = list(value.items())
        case functools.partial():
            parts = value.func, value.args, value.keywords
        case types.MethodType():
            parts = value.__func__, _settings_of(value.__self__)
        case types.FunctionType():
            # The policy itself counts even if it is installed. The libraries that it uses do not.
            if len(seen) == 1 or not value.__code__.co_filename.startswith(_LIBRARIES):
                parts = _parts_of_a_function(value)
        case _ if callable(value) and not isinstance(value, type):
            parts = type(value).__call__, _settings_of(value)
    yield type(value).__name__
    for part in parts:
        yield from _of_a_value(part, seen)


def _parts_of_a_function(function: types.FunctionType) -> Iterator[object]:
    try:
        code = inspect.getsource(function)
        yield code
        yield from _variables_read_by(code)
    except OSError:  # It was typed at a prompt.
        yield function.__code__.co_code, function.__code__.co_consts, function.__code__.co_names
    yield function.__defaults__, function.__kwdefaults__
    with contextlib.suppress(ValueError):  # A variable of its closure has no value yet.
        used = inspect.getclosurevars(function)
        yield dict(sorted({**used.globals, **used.nonlocals}.items()))


def _settings_of(instance: object) -> dict[str, object]:
    """The numbers and strings among an object's attributes."""
    attributes = getattr(instance, "__dict__", {})
    return {name: it for name, it in attributes.items() if isinstance(it, str | int | float)}


def _of_a_program(program: Program) -> Iterator[str]:
    """The command's words, the files among them, and the nearby files that those mention."""
    yield from _variables_read_by(" ".join(program.command))
    waiting = []
    for word in program.command:
        option, _, value = word.rpartition("=")
        if is_a_file(word) or is_a_file(value):
            waiting.append(Path(word if is_a_file(word) else value))
            yield waiting[-1].name if is_a_file(word) else f"{option}={waiting[-1].name}"
        else:
            yield word
    # No script is named, as in `python -m agent` or `npm start`, so search the working directory.
    if not any(path.suffix in _CODE for path in waiting):
        waiting += _named_in(" ".join([*program.command, "package.json"]), Path())
    seen: set[Path] = set()
    while waiting and len(seen) < _MOST_FILES:
        path = waiting.pop(0)
        if path.resolve() not in seen:
            seen.add(path.resolve())
            content = _content(path)
            yield f"{path.name} {hashlib.sha256(content).hexdigest()}"
            if path.suffix in _CODE or path.name == "package.json" or content.startswith(b"#!"):
                code = content.decode(errors="replace")
                waiting += _named_in(code, path.parent)
                yield from _variables_read_by(code)


def _variables_read_by(code: str) -> Iterator[str]:
    """The environment variables that this code reads by name and that are set, as NAME=VALUE."""
    for name in sorted(os.environ.keys() & set(_READS_A_VARIABLE.findall(code))):
        if not _IS_NO_SETTING.fullmatch(name):
            yield f"{name}={os.environ[name]}"


def _named_in(text: str, folder: Path) -> Iterator[Path]:
    """The source and settings files that `text` mentions, in `folder` and subfolders it mentions.

    All source files in a mentioned Python package count, whether or not they are named.
    """
    words = set(re.findall(r"[\w-]+", text))
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(each for each in folders if each in words and each != "node_modules")
        is_a_package = "__init__.py" in files and Path(parent) != folder
        for path in (Path(parent, name) for name in sorted(files)):
            is_code = path.suffix in _CODE and (is_a_package or path.stem in words)
            is_an_input = path.suffix in _SETTINGS and _may_read(text, path.name)
            if (is_code or is_an_input) and path.is_file():
                yield path


def _may_read(code: str, name: str) -> bool:
    """Whether the code names this file other than to write it. An output changes in every run."""
    if name not in code:
        return False
    return any(name in line and not _WRITES.search(line) for line in code.splitlines())


def _content(path: Path) -> bytes:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(MOST_HASHED)
    return b""
