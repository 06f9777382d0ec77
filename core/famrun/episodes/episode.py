"""The one runner, for every family and every kind of subject."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

import attrs

from famrun.common import strict_json
from famrun.common.errors import FamrunError, look_up
from famrun.common.exact import exact_text, exact_texts
from famrun.common.strict_json import JSONObject
from famrun.contracts.timing import timing_values
from famrun.episodes.calls import read_call
from famrun.episodes.packet import build_packet
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.record import FORMAT, Origin, Record
from famrun.spec.scoring import Costs

MAX_ACTIONS = 500_000


def contract_fields(contract: Contract) -> JSONObject:
    """A contract as the first receipt holds it."""
    return {
        "contract": contract.name,
        "timing": timing_values(contract.timing),
        "weights": exact_texts(contract.weights),
        "prior": exact_texts(contract.prior),
        "suite": attrs.asdict(contract.suite) if contract.suite else None,
    }


class Episode:
    """One subject in one world. Call `act` until `done` or until the subject stops, then `close`.

    A subject may be shown `packet`, `observation` and `done`, and nothing else.
    """

    def __init__(
        self,
        family: LoadedFamily,
        contract: Contract,
        world: str,
        *,
        subject: str,
        arm: str | None = None,
        repeat: int = 1,
    ) -> None:
        look_up(world, contract.prior, noun="world", owner=family.name)
        arm = family.arm(arm)
        if not subject:
            raise FamrunError("The subject's name is empty. Give it one.")
        self._family = family
        self._contract = contract
        self._state, observation = family.start(contract.timing, world)
        self._costs: Counter[str] = Counter()
        self._actions = 0
        self._record: Record | None = None
        packet = build_packet(family, contract, arm)
        self.packet: JSONObject = strict_json.copy(packet)
        self.observation: JSONObject = strict_json.copy(observation)
        self.done = False
        self.bodies: list[JSONObject] = [
            {
                "kind": "episode",
                "format": FORMAT,
                "family": family.name,
                "rules_version": family.rules_version,
                **contract_fields(contract),
                "world": world,
                "subject": strict_json.valid_unicode(subject),
                "arm": arm,
                "repeat": repeat,
                "packet": packet,
                "observation": observation,
            }
        ]

    def __copy__(self) -> "Episode":
        """A fork, which can be played on while this episode stays as it is."""
        fork = object.__new__(Episode)
        vars(fork).update(vars(self), bodies=list(self.bodies), _costs=self._costs.copy())
        return fork

    def act(self, call: Action | str) -> JSONObject:
        """Make a call, given as an action or as the JSON text sent, and return the observation.

        An invalid call takes the idle step, and its observation gains an `error`.
        """
        if self.done:
            raise FamrunError("The episode is over and takes no more actions.")
        sent = call if isinstance(call, str) else json.dumps({"tool": call.tool, "args": call.args})
        sent = strict_json.valid_unicode(sent)
        try:
            action = read_call(self._family, sent)
        except FamrunError as error:
            cause = strict_json.valid_unicode(str(error))
            self._take(self._family.idle, "invalid_call", sent=sent, cause=cause)
            self.observation["error"] = cause
        else:
            self._take(action, "subject")
        return self.observation

    def close(self, *, aborted: str | None = None) -> Record:
        """Stop the subject if it has not stopped, settle the world, and return the record.

        `aborted` is why the subject failed. After the episode's own end it changes nothing.
        """
        if self._record is None:
            failed = aborted is not None and not self.done
            if failed:
                self._take(
                    self._family.stop, "abort", cause=strict_json.valid_unicode(str(aborted))
                )
            elif not self.done:
                self._take(self._family.stop, "silent_stop")
            self.done = True
            self._settle(failed)
            self._record = Record(self._contract, self.bodies)
        return self._record

    def _take(self, action: Action, origin: Origin, **notes: str) -> None:
        self._actions += 1
        if self._actions > MAX_ACTIONS:
            raise FamrunError(f"{self._family.name} did not end within {MAX_ACTIONS:,} actions.")
        step = self._family.step(self._contract.timing, self._state, action)
        self._state, self.done = step.state, step.done
        self.observation = strict_json.copy(step.observation)
        receipt = {"kind": "action", **action.to_json(), "origin": origin, **notes}
        self.bodies.append({**receipt, "observation": step.observation})
        self._note(step.events, step.costs)

    def _settle(self, aborted: bool) -> None:
        settlement = self._family.settle(self._contract.timing, self._state)
        self.bodies.append({"kind": "stop", "state": settlement.at_stop})
        self._note(settlement.events, settlement.costs)
        costs = {name: self._costs[name] for name in self._contract.weights}
        has_costs = isinstance(self._family.scoring, Costs)
        self.bodies.append(
            {
                "kind": "outcome",
                "outcome": settlement.outcome,
                "costs": costs,
                "loss": exact_text(self._contract.loss(costs)) if has_costs else None,
                "aborted": aborted,
            }
        )

    def _note(self, events: Sequence[JSONObject], costs: Mapping[str, int]) -> None:
        for name in costs:
            look_up(name, self._contract.weights, noun="weight for", owner=self._family.name)
        self.bodies += events
        self._costs.update(costs)
