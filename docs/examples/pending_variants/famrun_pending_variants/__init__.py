from collections.abc import Iterator

from famrun import Variant, hookimpl
from famrun_necessity_pending import Timing


@hookimpl
def famrun_timing_contracts(family: str) -> Iterator[Variant]:
    if family == "necessity_pending":
        yield Variant("long_deadline", Timing(deadline=9), optimum="1.1")
        yield Variant("cancel_then_replace", Timing(commit_tick=4, deadline=9), optimum="1.15")
