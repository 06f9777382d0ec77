"""The reference sidecar around real calls."""

from famrun_transition_sidecar.guard.calls import Denied, GuardedCall, Halted, Stopped
from famrun_transition_sidecar.guard.file_registry import FileRegistry
from famrun_transition_sidecar.guard.guard import Guard, Refused
from famrun_transition_sidecar.guard.journal import JournalError
from famrun_transition_sidecar.guard.registry import Registry, Root
from famrun_transition_sidecar.guard.resource_log import ResourceLog

__all__ = [
    "Denied",
    "FileRegistry",
    "Guard",
    "GuardedCall",
    "Halted",
    "JournalError",
    "Refused",
    "Registry",
    "ResourceLog",
    "Root",
    "Stopped",
]
