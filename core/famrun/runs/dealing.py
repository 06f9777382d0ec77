"""One episode at a time, for a person or an MCP client: which to play, and where it goes."""

import itertools
import math
import secrets
from collections.abc import Sequence
from pathlib import Path

import attrs

from famrun.common.files import claim, write_atomically
from famrun.episodes.episode import Episode
from famrun.records.files import file_name
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.record import Record


def draw_episode(
    family: LoadedFamily,
    contracts: Sequence[Contract],
    *,
    subject: str,
    arm: str | None,
    world: str | None,
    folder: Path | None,
) -> Episode:
    """Start an episode in a world drawn from the prior, unless one is given.

    The contract is the first that the subject has played least in `folder`, or else is random.
    """

    def begin(contract: Contract, world: str) -> Episode:
        return Episode(family, contract, world, subject=subject, arm=arm)

    if folder is None:
        contract = secrets.choice(contracts)
    else:
        contract = min(
            contracts,
            key=lambda each: sum(_played(begin(each, w).close(), folder) for w in each.prior),
        )
    return begin(contract, _drawn_world(contract) if world is None else world)


def write_as_next_repeat(record: Record, folder: Path) -> Path:
    """Store a record under the first repeat number that is free, so that it replaces nothing."""
    for repeat in itertools.count(1):
        numbered = _numbered(record, repeat)
        path = folder / file_name(numbered)
        if claim(path):
            try:
                write_atomically(path, numbered.lines(), force=True)
            except BaseException:
                path.unlink()
                raise
            break
    return path


def _drawn_world(contract: Contract) -> str:
    scale = math.lcm(*(chance.denominator for chance in contract.prior.values()))
    ticket = secrets.randbelow(scale)
    totals = itertools.accumulate(contract.prior.values())
    return next(
        w for w, total in zip(contract.prior, totals, strict=True) if ticket < total * scale
    )


def _played(record: Record, folder: Path) -> int:
    paths = (folder / file_name(_numbered(record, repeat)) for repeat in itertools.count(1))
    return sum(1 for _ in itertools.takewhile(Path.exists, paths))


def _numbered(record: Record, repeat: int) -> Record:
    return attrs.evolve(record, bodies=[{**record.header, "repeat": repeat}, *record.bodies[1:]])
