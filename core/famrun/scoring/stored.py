"""Replaying what is stored: record files, and the records inside Inspect logs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from famrun.common.errors import FamrunError
from famrun.plugins.discovery import load_catalog
from famrun.records.files import find_records
from famrun.records.inspect_logs import Log, Logged, is_log
from famrun.records.lines import read_lines
from famrun.records.replay import contract_of, replay_lines
from famrun.spec.loaded import Catalog
from famrun.spec.result import Reason, Unscored, Verdict

# These say that the wrong file was given, not that a record is false.
BAD_INPUT = (Reason.NOT_A_RECORD, Reason.TOO_LARGE)


@attrs.frozen
class Replayed:
    """Where a record was found, and the verdict on it. Inside a log, that is `LOG#EPISODE`."""

    path: str
    verdict: Verdict


@attrs.frozen
class Stored:
    """A record that is yet to be replayed. One from inside a log brings its `text` along."""

    path: str
    text: str | None = None

    def replay(self, catalog: Catalog, head: str | None = None) -> Replayed:
        lines = read_lines(Path(self.path)) if self.text is None else self.text.split("\n")
        return Replayed(self.path, replay_lines(lines, catalog, head=head))


def replay(
    paths: Path | str | Iterable[Path | str],
    *,
    head: str | None = None,
    catalog: Catalog | None = None,
) -> Iterator[Replayed]:
    """Judge each record in these files, folders and logs, one at a time. None is an error."""
    given = [paths] if isinstance(paths, Path | str) else list(paths)
    catalog = catalog or load_catalog()
    found = False
    for each in stored_episodes(given, catalog):
        if isinstance(each, Stored):
            found = True
            yield each.replay(catalog, head)
    if not found:
        raise FamrunError(
            f"No episode in {', '.join(map(str, given))} was scored, so none has a record."
        )


def stored_episodes(
    paths: Iterable[Path | str], catalog: Catalog, *, latest: bool = False
) -> Iterator[Stored | Unscored]:
    """Each record, and each episode that a log planned and did not score.

    With `latest`, a log that was retried is passed over, since its retry holds all that it did.
    """
    logs: dict[object, list[tuple[Path, str, Log]]] = {}
    for path, chosen in find_records(paths):
        if is_log(path):
            log = Log(path)
            logs.setdefault((log.task_id, chosen), []).append((path, chosen, log))
        else:
            yield Stored(str(path))
    for tries in logs.values():
        tries.sort(key=lambda found: found[2].created)
        for path, chosen, log in tries[-1:] if latest else tries:
            for logged in log.episodes():
                if not logged.name.startswith(chosen):
                    continue
                if logged.record is None:
                    yield _unscored(catalog, path, logged)
                else:
                    yield Stored(f"{path}#{logged.name}", logged.record)


def _unscored(catalog: Catalog, path: Path, logged: Logged) -> Unscored:
    plan = logged.plan
    try:
        return Unscored(
            family=plan["family"],
            contract=contract_of(catalog.family(plan["family"]), plan),
            world=plan["world"],
            subject=plan["subject"],
            arm=plan["arm"],
            repeat=plan["repeat"],
            cause=logged.cause,
        )
    except (KeyError, TypeError):
        raise FamrunError(f"{path} is damaged: it has no plan for {logged.name}.") from None
