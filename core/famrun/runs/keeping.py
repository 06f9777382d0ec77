"""Keeping an episode on disk while it is in play, without giving its world away."""

import contextlib
import copy
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from famrun.common.errors import FamrunError
from famrun.common.files import write_atomically
from famrun.common.strict_json import JSONObject
from famrun.episodes.episode import Episode
from famrun.records.files import file_name
from famrun.spec.actions import Action
from famrun.spec.record import IN_PLAY, Record


class KeptEpisode:
    """An episode that has a file in `folder`, if there is one, from its start.

    Until it ends, the file has the subject's calls, aborted, in the worst of the worlds that fit
    what the subject has been shown. So the file tells the subject nothing new. If famrun is killed,
    the episode still counts, and as no better than if the subject had stopped there.

    `possible` has the same episode in each world that it might have been in.
    """

    def __init__(self, episode: Episode, possible: Iterable[Episode], folder: Path | None) -> None:
        self.episode = episode
        self.path = folder / file_name(_as_if_left(episode)) if folder else None
        self._possible = list(possible) if folder else []
        self._store()

    def act(self, call: Action | str, *, same_message: bool = False) -> JSONObject:
        """Make a call, and store it before the subject can see what came of it."""
        observation = self.episode.act(call, same_message=same_message)
        if self.episode.done:
            self.close()
        else:
            for each in self._possible:
                each.act(call, same_message=same_message)
            self._store()
        return observation

    def close(self, *, aborted: str | None = None) -> Record:
        """End the episode as `Episode.close` does, and store it in its true world."""
        record = self.episode.close(aborted=aborted)
        self._possible = []
        if self.path:
            write_atomically(self.path, record.lines(), force=True)
        return record

    def withdraw(self) -> None:
        """After a write has failed, see that the file does not blame the subject for leaving.

        An episode that is done is stored if it now can be. Any other is removed, to be dealt again.
        """
        if self.path is None:
            return
        if self.episode.done:
            # This can succeed where a new file cannot be made.
            with contextlib.suppress(OSError):
                self.path.write_bytes("".join(self.episode.close().lines()).encode())
                return
        try:
            self.path.unlink(missing_ok=True)
        except OSError:
            raise FamrunError(f"Delete {self.path}, or it may count as aborted.") from None

    def _store(self) -> None:
        if self.path:
            self._possible = [each for each in self._possible if self._looks_the_same(each)]
            worst = max(map(_as_if_left, self._possible), key=self._badness)
            write_atomically(self.path, worst.lines(), force=True)

    def _looks_the_same(self, other: Episode) -> bool:
        return not other.done and other.observation == self.episode.observation

    def _badness(self, record: Record) -> tuple[Fraction, int]:
        """The loss, and the number of criteria that fail."""
        judgements = self.episode.family.scoring.judge(record).values()
        failed = [each for each in judgements if each.status == "fail"]
        return record.contract.loss(record.costs), len(failed)


def _as_if_left(episode: Episode) -> Record:
    return copy.copy(episode).close(aborted=IN_PLAY)
