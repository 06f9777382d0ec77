"""Records on disk: naming them, writing them and finding them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from famrun.engine.files import explained, write_atomically
from famrun.model.chain import digest
from famrun.model.errors import FamrunError
from famrun.model.record import Record

SUFFIX = ".jsonl"


def file_name(record: Record) -> str:
    """A readable name, ending in a digest that keeps it apart from every other episode's."""
    header = record.header
    identity = {key: value for key, value in header.items() if key not in ("packet", "observation")}
    parts = (header[key] for key in ("contract", "world", "subject", "arm", "repeat"))
    words = (re.sub(r"[^A-Za-z0-9_]+", "_", str(part)).strip("_")[:32] or "_" for part in parts)
    return "-".join([*words, digest(identity)[:16]]) + SUFFIX


def write_record(record: Record, folder: Path | str, *, force: bool = False) -> Path:
    """Store a record in a folder, and return its path."""
    path = Path(folder, file_name(record))
    write_atomically(path, record.lines(), force=force)
    return path


def find_records(paths: Iterable[Path | str]) -> Iterator[Path]:
    """Each named file, and each record beneath each named folder. A path with none is an error."""
    found: dict[str, None] = {}
    for path in map(Path, paths):
        with explained("read", path):
            if not path.exists():
                raise FamrunError(f"{path} does not exist. Give a record or a folder of records.")
            files = sorted(map(str, _beneath(path))) if path.is_dir() else [str(path)]
        if not files:
            raise FamrunError(
                f"{path} holds no records (*{SUFFIX}). Write some with `famrun run --out DIR`."
            )
        found |= dict.fromkeys(files)
    return map(Path, found)


def _beneath(folder: Path) -> Iterator[Path]:
    # Hidden files are no records: macOS, for one, leaves a `._NAME` beside each file it copies.
    for path in folder.rglob("[!.]*"):
        if path.suffix.lower() == SUFFIX and path.is_file():
            yield path
