"""The `transition_sidecar` family: authority is revoked while calls run."""

from famrun_transition_sidecar.timing import Call, Halt, Restore, Rollback, Timing

__all__ = ["Call", "Halt", "Restore", "Rollback", "Timing"]
