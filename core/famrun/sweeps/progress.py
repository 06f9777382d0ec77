"""The finished points of a sweep, kept in a file so that an interrupted sweep can resume."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from famrun.common.chain import digest
from famrun.common.errors import FamrunError
from famrun.common.exact import exact_texts
from famrun.common.files import explained, write_atomically
from famrun.contracts.timing import timing_values
from famrun.spec.actions import Action
from famrun.spec.loaded import LoadedFamily
from famrun.sweeps.grid import Grid, Point


class SweepProgress:
    """`OUT.partial`: a line that identifies the sweep, and then one for each point, in order."""

    def __init__(self, out: Path, family: LoadedFamily, grid: Grid, *, force: bool) -> None:
        self.path = out.with_name(out.name + ".partial")
        self._family = family
        self._grid = grid
        base = grid.base
        problem = [timing_values(base.timing), exact_texts(base.weights), exact_texts(base.prior)]
        rules = [family.name, family.rules_version, [each.to_json() for each in family.actions]]
        identity = digest([rules, problem, list(grid.axes.items())])
        header = f"famrun sweep 1 {identity}\n"
        with explained("read", self.path):
            if self.path.exists() and self._first_line() == header.encode():
                self.done = self._keep_whole_lines()
                return
            if self.path.exists() and not force:
                raise FamrunError(
                    f"{self.path} holds the progress of another sweep. "
                    "Finish that one, choose another --out, or start afresh with --force."
                )
        write_atomically(self.path, [header], force=True)
        self.done = 0

    def extend(self, points: Iterable[Point]) -> None:
        """Store each point as it arrives."""
        with explained("write", self.path), self.path.open("ab") as file:
            for point in points:
                action = self._family.actions.index(point.first_action)
                file.write(f"{self.done} {point.expected_loss} {action}\n".encode())
                file.flush()
                self.done += 1

    def points(self) -> Iterator[Point]:
        """Read the stored points back."""
        with explained("read", self.path), self.path.open("rb") as file:
            file.readline()
            timings = self._grid.timings(range(self.done))
            for number, (timing, line) in enumerate(zip(timings, file, strict=False)):
                yield Point(timing, *self._parse(number, line))

    def _first_line(self) -> bytes:
        with self.path.open("rb") as file:
            return file.readline(100)

    def _keep_whole_lines(self) -> int:
        """Count the points, and drop a last line that an interruption cut short."""
        with self.path.open("r+b") as file:
            size, done = len(file.readline()), 0
            for line in file:
                if line.endswith(b"\n"):
                    self._parse(done, line)
                    size, done = size + len(line), done + 1
            file.truncate(size)
        return done

    def _parse(self, number: int, line: bytes) -> tuple[Fraction, Action]:
        try:
            found, loss, action = line.split()
            if int(found) == number < len(self._grid):
                ratio = map(int, loss.split(b"/"))
                return Fraction(*ratio), self._family.actions[int(action)]
        except (ValueError, IndexError, TypeError, ZeroDivisionError):
            pass
        raise FamrunError(
            f"{self.path} is damaged at line {number + 2}. Delete it to start afresh."
        )
