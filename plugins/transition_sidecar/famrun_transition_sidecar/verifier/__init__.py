"""A second reading of the rules, which shares no code with the simulator or the reference.

`verify` asks whether a record is faithful to the sidecar's actions. `judge` asks whether those
actions were right.
"""

from famrun_transition_sidecar.verifier.criteria import judge
from famrun_transition_sidecar.verifier.transcript import recompute, verify

__all__ = ["judge", "recompute", "verify"]
