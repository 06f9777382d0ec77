"""What a run set out to play, and each episode's place in that."""

import attrs

from famrun.common.strict_json import JSONObject
from famrun.spec.contract import Contract


@attrs.frozen(cache_hash=True)
class RunPlan:
    """Each of `contracts` in each world and arm, `repeats` times.

    A contract is given as its name and the digest of its problem. Those of a suite are not listed,
    since a run on a suite is complete only with all of it.
    """

    contracts: tuple[tuple[str, str], ...]
    worlds: tuple[str, ...]
    arms: tuple[str, ...]
    repeats: int = 1

    def to_json(self) -> JSONObject:
        return {
            "contracts": [{"name": name, "problem": problem} for name, problem in self.contracts],
            "worlds": list(self.worlds),
            "arms": list(self.arms),
            "repeats": self.repeats,
        }

    @classmethod
    def from_json(cls, fields: JSONObject) -> "RunPlan":
        contracts = tuple((each["name"], each["problem"]) for each in fields["contracts"])
        return cls(contracts, tuple(fields["worlds"]), tuple(fields["arms"]), fields["repeats"])


@attrs.frozen(kw_only=True)
class Planned:
    """One episode of a plan.

    `evaluation` tells apart episodes that are known to have been played separately, as in two
    Inspect runs or two deals, even if they went alike.
    """

    family: str
    contract: Contract
    world: str
    subject: str
    arm: str
    repeat: int
    plan: RunPlan | None = None
    evaluation: str = ""
