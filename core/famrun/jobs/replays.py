"""Replaying stored records."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from famrun.engine.plugins import load_catalog
from famrun.engine.receipt_lines import read_lines
from famrun.engine.record_files import find_records
from famrun.engine.replay import replay_lines
from famrun.model.loaded import Catalog
from famrun.model.result import Reason, Verdict

# These say that the wrong file was given, not that a record is false.
BAD_INPUT = (Reason.NOT_A_RECORD, Reason.TOO_LARGE)


@attrs.frozen
class Replayed:
    """Where a record was found, and the verdict on it."""

    path: str
    verdict: Verdict


def replay(
    paths: Path | str | Iterable[Path | str],
    *,
    head: str | None = None,
    catalog: Catalog | None = None,
) -> Iterator[Replayed]:
    """Judge each record in these files and folders, one at a time."""
    files = find_records([paths] if isinstance(paths, Path | str) else paths)
    loaded = catalog or load_catalog()
    return (
        Replayed(str(path), replay_lines(read_lines(path), loaded, head=head)) for path in files
    )
