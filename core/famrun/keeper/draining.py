"""Waiting for the drainers to finish, while the command's other leftovers are ended.

`drainers` decides which processes are drainers.
"""

import _signal as signal  # type: ignore[import-not-found]
import time

from .drainers import Drainers
from .ending import KILL_AGAIN_SECONDS
from .leftovers import let_settle
from .linux import LinuxTree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .keeping import Keeper
    from .procfs import Entry

# How often to classify the processes again, since a drainer may later turn out to be a server.
_LOOK_AGAIN_SECONDS = 0.25
# How long to wait before telling the user what is being waited for. A background job may well be a
# daemon, so it is named sooner.
_NOTICE_SECONDS, _BACKGROUND_NOTICE_SECONDS = 30.0, 5.0


def let_output_drain(
    keeper: "Keeper", tree: LinuxTree, drainers: Drainers, *, ends_the_rest: bool
) -> bool:
    """Wait until no process is draining. Return False if a stop or the timeout came first.

    With `ends_the_rest`, the other leftovers meanwhile get SIGTERM, and SIGKILL after the grace.
    """
    let_settle(tree.look())
    drainers.note_named_pipes(tree.look())
    began, has_told = time.monotonic(), False
    kill_at: dict[tuple[int, int], float] = {}
    # Freeze the processes before classifying any as one to end, so that none can fork or change its
    # descriptors while /proc is being read.
    must_freeze = ends_the_rest
    while keeper.reap():
        if must_freeze:
            tree.freeze(keeper.reap)
        entries = list(tree.frozen.values()) if must_freeze else tree.look()
        spared = drainers.among(entries, ends_the_rest=ends_the_rest)
        if ends_the_rest and not must_freeze and (not spared or len(spared) < len(entries)):
            must_freeze = True
            continue
        if not spared or keeper.must_stop():
            return not spared
        rest = [entry for entry in entries if ends_the_rest and entry.pid not in spared]
        if must_freeze:
            keeper.ask_to_end({entry.pid for entry in rest})
            tree.send(signal.SIGKILL, _out_of_grace(rest, kill_at, keeper.grace))
            tree.send(signal.SIGCONT, spared)
        if not has_told:
            waited = time.monotonic() - began
            late = [it for it in entries if it.pid in spared and _is_late(it, drainers, waited)]
            keeper.tell_of_waiting([entry.command_line() for entry in late])
            has_told = bool(late)
        must_freeze = False
        keeper.sleep_until_a_child_ends(KILL_AGAIN_SECONDS if rest else _LOOK_AGAIN_SECONDS)
    return True


def _is_late(entry: "Entry", drainers: Drainers, waited: float) -> bool:
    is_a_job = drainers.is_in_the_background(entry)
    return waited > (_BACKGROUND_NOTICE_SECONDS if is_a_job else _NOTICE_SECONDS)


def _out_of_grace(
    rest: "list[Entry]", kill_at: dict[tuple[int, int], float], grace: float
) -> set[int]:
    """Return the pids among `rest` whose grace has expired.

    `kill_at` records each process's deadline from call to call. A child that is started during its
    parent's grace inherits the parent's deadline.
    """
    now = time.monotonic()
    by_pid: dict[int, float] = {}
    for entry in rest:
        by_pid[entry.pid] = kill_at.setdefault(
            entry.identity, by_pid.get(entry.parent, now + grace)
        )
    return {pid for pid, deadline in by_pid.items() if deadline <= now}
