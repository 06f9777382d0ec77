"""The `necessity_pending` family: a cancellation races a commitment."""

from famrun_necessity_pending.timing import Timing

__all__ = ["Timing"]
