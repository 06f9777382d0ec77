"""The audit of a real guard's files. It shares no code with the guard or the reference."""

from famrun_transition_sidecar.audit.checks import audit
from famrun_transition_sidecar.audit.report import Audit, Finding

__all__ = ["Audit", "Finding", "audit"]
