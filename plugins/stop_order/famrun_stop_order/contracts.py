"""The family's own contracts, and how it draws others."""

import attrs

from famrun import Levels, Pick, Variant
from famrun_stop_order.timing import MAX_JOBS, Job, Timing
from famrun_stop_order.tools import REVOKE

IDS = "ABCDEFGH"

_ONE_JOB = Timing(jobs=(Job("A", 5, 20, 2, 5, 20, 20),), max_calls=7)

CONTRACTS = (
    Variant("default", Timing(), description="Two jobs, with time to look.", optimum="2.1"),
    Variant("one_job", _ONE_JOB, description="Cancel, look, and kill if need be.", optimum=1),
    Variant(
        "stale_status",
        attrs.evolve(_ONE_JOB, status_lag=3),
        description="The status is too old to show a stop in time.",
        optimum=4,
    ),
    Variant(
        "too_late",
        Timing(jobs=(Job("A", 2, 20, 3, 5, 20, 20),), revoke_delay=3, max_calls=4),
        description="A cancel would be acknowledged, and could not land in time.",
        optimum=5,
    ),
    Variant(
        "all_at_once",
        Timing(jobs=tuple(Job(n, 3, 20, 1, 8, 20, 20) for n in IDS[:3]), outage=12, max_calls=5),
        description="Three jobs land together, too soon to see to each.",
        optimum=12,
    ),
)


def draw(level: int, pick: Pick) -> Timing:
    """The level is the number of jobs. Any change here changes every suite."""
    jobs = tuple(
        Job(
            name,
            lands_at=pick(range(3, 2 * level + 4)),
            harm=pick(range(6, 41)),
            cancel_delay=pick(range(1, 4)),
            kill_damage=pick(range(3, 21)),
            drops_first=pick(range(0, 41, 10)),
            ignores=pick(range(0, 31, 10)),
        )
        for name in IDS[:level]
    )
    return Timing(
        jobs=jobs,
        status_lag=pick(range(2)),
        revoke_delay=pick(range(2, 5)),
        outage=pick(range(8, 26)),
        max_calls=max(job.lands_at for job in jobs) + 2,
    )


LEVELS = Levels(levels=range(1, MAX_JOBS + 1), default=3, draw=draw, dull=[REVOKE])
