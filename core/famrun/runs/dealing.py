"""Dealing episodes one at a time, to a person or an MCP client, and keeping them in a folder."""

import contextlib
import copy
import itertools
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs

from famrun.common.errors import FamrunError
from famrun.common.files import create, explained, write_atomically
from famrun.common.strict_json import valid_unicode
from famrun.contracts.fields import contract_of
from famrun.contracts.plans import plan_run, world_at, worlds_to_play
from famrun.episodes.episode import Episode
from famrun.framings.framing import Framing
from famrun.records.files import beneath, file_name
from famrun.records.inspect_logs import is_log
from famrun.records.lines import read_json_lines
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import DRAWS, RunPlan
from famrun.spec.record import UNFINISHED, Record

# Storing a record after every call takes quadratic time, so a long one is stored as it grows.
_LONG = 1000


# A contract, a world, and the number of the draw that gave it, if one did.
_Cell: TypeAlias = tuple[Contract, str, int]


class KeptEpisode:
    """An episode that is on disk throughout, as aborted until it is done.

    So leaving one that goes badly, or killing famrun, never takes it out of the score.
    """

    def __init__(self, episode: Episode, path: Path | None) -> None:
        self.episode = episode
        self.path = path
        self._stored = 0

    def store(self, *, now: bool = False) -> None:
        """Call this after each action, before the subject sees what came of it."""
        lines = len(self.episode.bodies)
        if self.path and (now or self.episode.done or lines < _LONG or lines > 1.1 * self._stored):
            write_atomically(self.path, _as_if_left(self.episode).lines(), force=True)
            self._stored = lines


class Dealer:
    """Deals one subject the episodes that it has not yet begun in a folder.

    A round is each contract in each world. If the folder holds whole rounds, this deals one more.
    """

    def __init__(
        self,
        family: LoadedFamily,
        contracts: Sequence[Contract],
        *,
        subject: str,
        arm: str | None,
        world: str | None,
        folder: Path | None,
        draws: int = DRAWS,
        seed: int | None = None,
        framing: Framing | None = None,
    ) -> None:
        self._framing = framing
        self._family, self._contracts, self._folder = family, contracts, folder
        self._subject = valid_unicode(subject)
        worlds = [] if world is None else [world]
        self._plan = plan = plan_run(family, contracts, worlds, [arm], 1, draws, seed)
        self._cells = [(each, *place) for each in contracts for place in worlds_to_play(plan, each)]
        self._begun: defaultdict[_Cell, set[int]] = defaultdict(set)
        self._read: set[Path] = set()
        self._look()
        self._round = next(number for number in itertools.count(1) if self._unplayed(number))

    @property
    def remaining(self) -> int:
        """How many episodes of the round are yet to be begun, here or by another process."""
        self._look()
        return len(self._unplayed(self._round))

    def deal(self) -> KeptEpisode | None:
        """Any episode that remains. The system's randomness chooses, so no seed foretells it."""
        while self.remaining:
            plan = attrs.evolve(self._plan, repeats=self._round)
            if dealt := self._begin(secrets.choice(self._unplayed(self._round)), self._round, plan):
                return dealt
        return None

    def draw(self) -> KeptEpisode:
        """A contract that was played least, in a world drawn from its prior.

        This is for a person, who is shown each world afterwards and could work out those left.
        """
        played = dict.fromkeys(self._contracts, 0)
        for (each, *_), repeats in self._begun.items():
            if each in played:
                played[each] += len(repeats)
        contract = (
            min(played, key=played.__getitem__) if self._folder else secrets.choice([*played])
        )
        worlds = self._plan.worlds
        at_random = world_at(contract.prior, lambda _, scale: secrets.randbelow(scale))
        cell = contract, worlds[0] if len(worlds) == 1 else at_random, 0
        plan = attrs.evolve(self._plan, draws=0, seed=0, size=0)
        free = (n for n in itertools.count(1) if n not in self._begun[cell])
        return next(filter(None, (self._begin(cell, number, plan) for number in free)))

    def _begin(self, cell: _Cell, repeat: int, plan: RunPlan) -> KeptEpisode | None:
        """None if another process has just begun that one."""
        contract, world, draw = cell
        episode = Episode(
            self._family,
            contract,
            world,
            subject=self._subject,
            arm=self._plan.arms[0],
            repeat=repeat,
            plan=plan,
            draw=draw,
            run=secrets.token_hex(8),
            framing=self._framing,
        )
        record = _as_if_left(episode)
        path = self._folder / file_name(record) if self._folder else None
        is_ours = path is None or create(path, "".join(record.lines()))
        self._begun[cell].add(repeat)
        return KeptEpisode(episode, path) if is_ours else None

    def _unplayed(self, repeat: int) -> list[_Cell]:
        return [cell for cell in self._cells if repeat not in self._begun[cell]]

    def _look(self) -> None:
        """Note the subject's records by their first lines, whatever their names or their plans."""
        ours: list[object] = [self._family.name, self._subject, self._plan.arms[0]]
        ours += [self._framing.to_json()] if self._framing else []
        for path in self._new_files():
            with contextlib.suppress(FamrunError, KeyError, TypeError, StopIteration):
                _, header = next(read_json_lines(path))
                keys = ("family", "subject", "arm", "framing")
                if [header[key] for key in keys if key in header] == ours:
                    contract = contract_of(self._family, header)
                    draw = header.get("draw", 0)
                    if not draw or header["plan"]["seed"] == self._plan.seed:
                        self._begun[contract, header["world"], draw].add(header["repeat"])
                self._read.add(path)

    def _new_files(self) -> Iterator[Path]:
        if self._folder and self._folder.is_dir():
            with explained("read", str(self._folder)):
                found = set(map(Path, beneath(self._folder))) - self._read
            yield from (path for path in found if not is_log(path))


def _as_if_left(episode: Episode) -> Record:
    return copy.copy(episode).close(aborted=UNFINISHED)
