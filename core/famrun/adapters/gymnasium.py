"""A family as a Gymnasium environment."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Unpack

import gymnasium
import numpy as np
import orjson
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from famrun.common.errors import FamrunError, brief, look_up
from famrun.common.strict_json import JSONObject
from famrun.episodes.packet import build_packet
from famrun.framings.wording import facts_in
from famrun.spec.loaded import LoadedFamily
from famrun.training.features import ObservationNumbers, fact_numbers, places_of
from famrun.training.pool import Pool, PoolOptions

MAX_MEMORY = 1000

_STEPS_KEPT = 50_000

_Vector = NDArray[np.float32]


class Environment(gymnasium.Env[_Vector, Any]):
    """An observation is the contract's facts, and then the last `memory` steps, the newest first.

    A step is the action that was taken, one-hot, and what it showed. `names` names every number.
    """

    def __init__(
        self, family: LoadedFamily | str, memory: int, **options: Unpack[PoolOptions]
    ) -> None:
        if type(memory) is not int or not 1 <= memory <= MAX_MEMORY:
            raise FamrunError(f"memory must be a whole number of steps from 1 to {MAX_MEMORY:,}.")
        self._pool = pool = Pool(family, **options)
        self._family, self.contracts = pool.family, pool.contracts
        self.actions = list(pool.family.actions_for(self.contracts[0].timing))
        if any(list(pool.family.actions_for(it.timing)) != self.actions for it in self.contracts):
            raise FamrunError("These contracts have different actions. Choose some that are alike.")
        arm = pool.family.arm(None)
        facts = {it.name: facts_in(build_packet(pool.family, it, arm)) for it in self.contracts}
        numbers = {name: fact_numbers(each) for name, each in facts.items()}
        paths = list(dict.fromkeys(path for each in numbers.values() for path in each))
        self._facts = {name: [each.get(p, 0) for p in paths] for name, each in numbers.items()}
        self._places = {name: places_of(each) for name, each in facts.items()}
        self._seen = ObservationNumbers(pool.family.schemas.get("observation", {}))
        step = [*(f"did={action}" for action in self.actions), *self._seen.names]
        self.names = [*paths, *(f"{age}.{name}" for age in range(memory) for name in step)]
        self._start, self._width = len(paths), len(step)
        most = np.finfo(np.float32).max
        self.observation_space = gymnasium.spaces.Box(-most, most, (len(self.names),), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        arguments = {"family": family, "memory": memory, **options}
        arguments |= {"contracts": self.contracts} if options.get("contracts") is not None else {}
        self.spec = EnvSpec(f"famrun/{pool.family.name}", "famrun:make_env", kwargs=arguments)
        self._done = True
        self._steps: dict[object, _Vector] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Vector, dict[str, Any]]:
        """Draw a contract and a world. `options` may name either."""
        super().reset(seed=seed)
        for key in options or ():
            look_up(key, dict.fromkeys(["contract", "world"]), noun="option", owner="reset")
        self._contract, world = self._pool.draw(self._below, **options or {})
        self._regrets = self._pool.regrets(self._contract, world)
        self._state, first = self._family.start(self._contract.timing, world)
        self._costs: list[Mapping[str, int]] = []
        self._regret, self._done = Fraction(0), False
        self._vector = np.zeros(len(self.names), np.float32)
        self._vector[: self._start] = self._facts[self._contract.name]
        return self._observe(None, first), {}

    def step(self, action: Any) -> tuple[_Vector, float, bool, bool, dict[str, Any]]:
        if self._done:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset.")
        is_plain = type(action) is int and 0 <= action < len(self.actions)
        if not (is_plain or (type(action) is not int and self.action_space.contains(action))):
            raise FamrunError(
                f"An action is a number below {len(self.actions)}, not {brief(action)}."
            )
        action = int(action)
        family, timing, taken = self._family, self._contract.timing, self.actions[action]
        if regret := self._regrets.of(taken, action):
            self._regret += regret
        self._state, seen, _, costs, self._done = family.step(timing, self._state, taken)
        self._costs.append(costs)
        loss, info = None, {}
        if self._done:
            self._costs.append(family.settle(timing, self._state).costs)
            loss = self._regrets.loss(self._costs)
            info = {"regret": float(self._regret), "loss": float(loss)}
        return self._observe(action, seen), self._pool.reward(regret, loss), self._done, False, info

    def _observe(self, action: int | None, seen: JSONObject) -> _Vector:
        vector, start, width = self._vector, self._start, self._width
        vector[start + width :] = vector[start:-width]
        key = self._contract.name, action, orjson.dumps(seen)
        if (numbers := self._steps.get(key)) is None:
            if len(self._steps) == _STEPS_KEPT:
                self._steps.clear()
            did = [number == action for number in range(len(self.actions))]
            shown = self._seen.of(seen, self._places[self._contract.name])
            numbers = self._steps[key] = np.array([*did, *shown], np.float32)
        vector[start : start + width] = numbers
        return vector.copy()

    def _below(self, limit: int) -> int:
        if limit < 2**63:
            return int(self.np_random.integers(limit))
        return int.from_bytes(self.np_random.bytes(limit.bit_length())) % limit
