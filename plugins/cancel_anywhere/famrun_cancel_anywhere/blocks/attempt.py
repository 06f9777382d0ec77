"""One run of a test, as its blocks see it: where to cancel, and what was seen."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from types import FrameType
from typing import TYPE_CHECKING

from famrun_cancel_anywhere.common import source, stacks
from famrun_cancel_anywhere.common.findings import Finding
from famrun_cancel_anywhere.common.options import Options
from famrun_cancel_anywhere.common.patches import Patches
from famrun_cancel_anywhere.common.points import Moment, Point, Site, Tally, Way
from famrun_cancel_anywhere.common.stacks import Stack
from famrun_cancel_anywhere.common.watchdog import Watchdog
from famrun_cancel_anywhere.leftovers.unclosed import Unclosed

if TYPE_CHECKING:
    from famrun_cancel_anywhere.blocks.driver import Driver

DEFAULT_SECONDS = 2.0


@dataclass
class Trace:
    """What one block did in one run."""

    options: Options
    entry: Stack
    """The stack at the block's `with` line."""
    runtime: str
    """The event loop, "asyncio" or "trio". It is empty for a synchronous block."""
    ways: tuple[Way, ...]
    tally: Tally = field(default_factory=Tally)
    after_cancel: Tally = field(default_factory=Tally)
    """The sites that came up after the first cancel, where a second could come."""
    unfinished: set[tuple[Site, int]] = field(default_factory=set)
    """Suspensions of background tasks that outlasted the block."""
    seconds: float = 0.0
    """How long it took, with the work that it left and that ended."""
    left: set[Hashable] = field(default_factory=set)
    """The likeness of each piece of work that was still alive at the end."""
    shut_down: set[Hashable] = field(default_factory=set)
    """The likeness of the pools' workers that it started, and that were gone at the end."""
    jobs: list[Stack] = field(default_factory=list)
    """Where it gave work to a pool."""
    raised: str = ""
    """The name of the exception that left it, if it was not cancelled."""
    out_of_reach: Finding | None = None

    @property
    def is_async(self) -> bool:
        return bool(self.runtime)

    def only_library(self) -> str | None:
        """If the block is one call of a library, with none of the user's code inside: its name."""
        own = {stacks.users_frame(site.stack) for site in self.tally}
        if len(own) != 1 or not source.has_one_simple_statement(self.entry[-1]):
            return None
        if not any(frame and frame.is_in_function_of(self.entry[-1]) for frame in own):
            return None
        names = (stacks.libraries_in(site.stack) for site in self.tally)
        return next((it[-1] for it in names if it), None)

    def moments_of(self, site: Site, count: int) -> tuple[Moment, ...]:
        return site.moments[:1] if (site, count) in self.unfinished else site.moments


class Attempt:
    def __init__(self, point: Point | None, control: "Attempt | None", watchdog: Watchdog) -> None:
        self.point = point
        self.control = control
        """None if this is the control."""
        self.watchdog = watchdog
        self.finds_points = control is None
        """Any other run looks only for its own point, which is quicker."""
        self.traces: list[Trace] = []
        self.findings: list[Finding] = []
        self.unclosed = Unclosed()
        self.patches = Patches()
        """What the open block has patched. It is empty between blocks."""
        self.test: Driver | None = None
        """What drives the test's coroutine, if it has one."""
        self.tasks_left: list[Driver] = []
        self.blocks_made = 0
        self.is_reached = False
        """Whether the point came up."""
        self.injected: BaseException | None = None
        """The exception that interrupted a synchronous block."""
        self.keeps_frames = False
        self.frames_at_point: list[tuple[FrameType, int]] = []
        """For `--pdb`: the frames that were running when the cancel came, with their lines."""

    def control_of(self, block: int) -> Trace | None:
        if self.control and block < len(self.control.traces):
            return self.control.traces[block]
        return None

    def timeout_of(self, block: int) -> float:
        """The seconds that a block, and then the work that it left, has to end."""
        if timeout := self.traces[block].options.timeout:
            return timeout
        control = self.control_of(block)
        return DEFAULT_SECONDS + (2 * control.seconds if control else 0)
