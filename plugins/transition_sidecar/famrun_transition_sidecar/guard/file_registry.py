"""A registry in one JSON file, which an operator changes from the command line."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from famrun import FamrunError, read_json, write_atomically
from famrun_transition_sidecar.guard.clock import now
from famrun_transition_sidecar.guard.registry import Root

FORMAT = 1

_MAX_BYTES = 2**16
_LOCK_SECONDS = 30


class FileRegistry:
    """Each change replaces the whole file, so a reader sees the old root or the new one."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).absolute()

    def read(self) -> Root:
        """The root. A file that is missing or damaged is an error, and never an empty root."""
        document = read_json(self.path, _MAX_BYTES)
        try:
            keys = document.keys() if isinstance(document, dict) else ()
            if keys != {"format", "version", "halts"} or document["format"] != FORMAT:
                raise ValueError(f"it must have format {FORMAT}, a version and halts")
            return Root(document["version"], document["halts"])
        except ValueError as error:
            raise FamrunError(
                f"{self.path} is not a registry: {error.args[0]}. Restore it, or remove it and "
                "run `famrun sidecar init` with a --version above any that it had."
            ) from None

    def create(self, version: int = 1) -> Root:
        """Start a registry with no halt. One that exists is never started afresh."""
        with self._locked():
            if self.path.exists():
                raise FamrunError(f"{self.path} exists. To lift its halts, use `clear`.")
            return self._write(Root(version))

    def revoke(self, trigger: str = "revocation") -> Root:
        """Put a halt in force. One that already is keeps its time."""
        return self._change(lambda halts: {trigger: now(), **halts})

    def clear(self, trigger: str | None = None) -> Root:
        """Lift one halt, or all of them. A paused guard stays paused until it is resumed."""
        return self._change(
            lambda halts: {t: at for t, at in halts.items() if trigger not in (t, None)}
        )

    def _change(self, change: Callable[[dict[str, int]], dict[str, int]]) -> Root:
        # A mistyped path must fail. Otherwise an operator would believe that they had revoked.
        self.read()
        with self._locked():
            old = self.read()
            halts = change(old.halts)
            return old if halts == old.halts else self._write(Root(old.version + 1, halts))

    def _write(self, root: Root) -> Root:
        text = json.dumps(
            {"format": FORMAT, "version": root.version, "halts": root.halts}, indent=2
        )
        write_atomically(self.path, [text, "\n"], force=True)
        return root

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Two operators at once must not lose each other's change."""
        try:
            self.path.parent.stat()  # The lock would make a mistyped folder.
            with filelock.FileLock(f"{self.path.resolve()}.lock", timeout=_LOCK_SECONDS):
                yield
        except filelock.Timeout:
            raise FamrunError(f"Another process keeps {self.path} locked. Try again.") from None
        except OSError as error:
            raise FamrunError(f"Cannot change {self.path}: {error}. Check its folder.") from None
