"""The nine scenarios."""

from typing import NamedTuple


class Scenario(NamedTuple):
    """`manner` is how the watched operation behaves, and `held` who waits at the gate."""

    when: str
    manner: str
    held: str | None = "work"
    needs: tuple[str, ...] = ()

    @property
    def is_queued(self) -> bool:
        return self.held == "ahead"


SCENARIOS = {
    "queued": Scenario("waits behind other work", "cooperative", "ahead", ("submit_queued",)),
    "cooperative": Scenario("is running, and checks for a cancellation", "cooperative"),
    "blocking": Scenario("is in a synchronous call", "blocking"),
    "child": Scenario("has started a child process", "child", "child"),
    "just_landed": Scenario("has had its effect, and has not yet returned", "landed"),
    "finished": Scenario("is over", "quick", None),
    "next_step": Scenario(
        "is a second step, and the first is blocking", "cooperative", "first", ("submit_steps",)
    ),
    "restart": Scenario(
        "is queued, and the worker is then restarted",
        "cooperative",
        "ahead",
        ("submit_queued", "restart"),
    ),
    "resume": Scenario("is blocking, and the run is then resumed", "blocking", needs=("resume",)),
}
