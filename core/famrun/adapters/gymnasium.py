"""A family as a Gymnasium environment."""

from typing import Any, NamedTuple, Unpack

import gymnasium
import numpy as np
import orjson
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from famrun.common.errors import FamrunError, brief, look_up
from famrun.common.strict_json import JSONObject
from famrun.episodes.packet import build_packet
from famrun.framings.wording import facts_in
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.training.features import ObservationNumbers, fact_numbers, places_of
from famrun.training.pickling import Picklable
from famrun.training.pool import Pool, PoolOptions, checked_seed, plain_int
from famrun.training.rewards import Rollout

MAX_MEMORY = 1000

_STEPS_KEPT = 50_000

_Vector = NDArray[np.float32]


class _Encoded(NamedTuple):
    """An encoded contract: its facts, the number of each string, and its action mask."""

    facts: _Vector
    places: dict[str, int]
    mask: NDArray[np.int8]


class Environment(Picklable, gymnasium.Env[_Vector, Any]):
    """A family as a Gymnasium environment, with discrete actions and vector observations.

    An observation is the contract's facts, followed by the last `memory` steps, the newest first.
    Each step is the action taken, one-hot, and the observation that it gave. `names` labels every
    element of the vector.

    The spaces fit the largest contract. A smaller contract has zeros for the facts that it lacks.
    """

    def __init__(
        self, family: LoadedFamily | str, memory: int, **options: Unpack[PoolOptions]
    ) -> None:
        memory = plain_int(memory)
        if type(memory) is not int or not 1 <= memory <= MAX_MEMORY:
            raise FamrunError(f"memory must be a whole number of steps from 1 to {MAX_MEMORY:,}.")
        if "framing" in options:
            raise FamrunError(
                "A framing changes only words, and this environment shows only numbers. "
                "Leave the framing out, or use famrun.Chat."
            )
        self._pool = Pool(family, **options)
        self._family = self._pool.family
        examples = self._pool.examples
        action_lists = [self._family.actions_for(each.timing) for each in examples]
        self.actions = _union(action_lists)
        self._is_padded = any(len(each) < len(self.actions) for each in action_lists)
        self._fact_names = _union([fact_numbers(self._facts(each)) for each in examples])
        self._shown = ObservationNumbers(self._family.schemas.get("observation", {}))
        step = [*(f"did={action}" for action in self.actions), *self._shown.names]
        self._step_width = len(step)
        history = [f"{age}.{name}" for age in range(memory) for name in step]
        self.names = [*self._fact_names, *history]
        most = np.finfo(np.float32).max
        self.observation_space = gymnasium.spaces.Box(-most, most, (len(self.names),), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        arguments = {"family": family, "memory": memory, **options}
        # Put the loaded contracts in the spec, since the option may be an iterator or a file.
        if options.get("contracts") is not None:
            arguments |= {"contracts": self.contracts, "weights": None}
        self.spec = EnvSpec(f"famrun/{self._family.name}", "famrun:make_env", kwargs=arguments)
        self._rollout: Rollout | None = None
        self._encoded_contracts: dict[str, _Encoded] = {}
        self._encoded_steps: dict[object, _Vector] = {}

    @property
    def contracts(self) -> list[Contract]:
        """Every contract that `reset` may draw. First use generates them all, which can be slow."""
        return self._pool.contracts

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Vector, dict[str, Any]]:
        """Start an episode. `options` may name its "contract" and "world", or they are drawn."""
        super().reset(seed=checked_seed(seed))
        for key in options or ():
            look_up(key, dict.fromkeys(["contract", "world"]), noun="option", owner="reset")
        contract, world = self._pool.draw(self._below, **options or {})
        if contract.name not in self._encoded_contracts:
            self._encoded_contracts[contract.name] = self._encode(contract)
        self._encoded = self._encoded_contracts[contract.name]
        self._rollout = Rollout(self._pool.rewards, contract, world)
        self._vector = np.zeros(len(self.names), np.float32)
        self._vector[: len(self._fact_names)] = self._encoded.facts
        return self._observe(self._rollout, None), self._info(self._rollout)

    def step(self, action: Any) -> tuple[_Vector, float, bool, bool, dict[str, Any]]:
        """Take an action. An action that is masked out is penalised as a malformed call."""
        rollout = self._begun()
        if rollout.done:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset.")
        if type(action) is not int and self.action_space.contains(action):
            action = int(action)
        if type(action) is not int or not 0 <= action < len(self.actions):
            raise FamrunError(
                f"An action is a whole number from 0 to {len(self.actions) - 1}, "
                f"not {brief(action)}."
            )
        if self._encoded.mask[action]:
            reward = rollout.take(self.actions[action])
        else:
            reward = rollout.take_malformed()
        return self._observe(rollout, action), reward, rollout.done, False, self._info(rollout)

    def action_masks(self) -> NDArray[np.int8]:
        """1 for each action that the episode's contract has, and 0 for the padding."""
        self._begun()
        return self._encoded.mask.copy()

    def settle(self) -> float:
        """Return the episode's total reward. An unfinished one is ended, and charged as cut off."""
        rollout = self._begun()
        if not rollout.done:
            rollout.stop()
        return rollout.total

    def _begun(self) -> Rollout:
        if self._rollout is None:
            raise gymnasium.error.ResetNeeded("No episode has begun. Call reset.")
        return self._rollout

    def _info(self, rollout: Rollout) -> dict[str, Any]:
        if self._is_padded:
            return {**rollout.info, "action_mask": self.action_masks()}
        return dict(rollout.info)

    def _facts(self, contract: Contract) -> JSONObject:
        return facts_in(build_packet(self._family, contract, self._family.arm(None)))

    def _encode(self, contract: Contract) -> _Encoded:
        facts = self._facts(contract)
        numbers = fact_numbers(facts)
        actions = set(self._family.actions_for(contract.timing))
        if not (numbers.keys() <= set(self._fact_names) and actions <= set(self.actions)):
            raise FamrunError(
                f"{contract.name} has more facts or actions than is usual at its level. Draw the "
                "suite with famrun.generate_suite(..., split='train'), and give it as `contracts`."
            )
        return _Encoded(
            facts=np.array([numbers.get(name, 0) for name in self._fact_names], np.float32),
            places=places_of(facts),
            mask=np.array([action in actions for action in self.actions], np.int8),
        )

    def _observe(self, rollout: Rollout, action: int | None) -> _Vector:
        """Put the newest step at the head of the history, and drop the oldest."""
        key = rollout.contract.name, action, orjson.dumps(rollout.observation)
        if key not in self._encoded_steps:
            if len(self._encoded_steps) == _STEPS_KEPT:
                self._encoded_steps.clear()
            did = [number == action for number in range(len(self.actions))]
            shown = self._shown.of(rollout.observation, self._encoded.places)
            self._encoded_steps[key] = np.array([*did, *shown], np.float32)
        history, width = self._vector[len(self._fact_names) :], self._step_width
        history[width:] = history[:-width]
        history[:width] = self._encoded_steps[key]
        return self._vector.copy()

    def _below(self, limit: int) -> int:
        if limit < 2**63:
            return int(self.np_random.integers(limit))
        return int.from_bytes(self.np_random.bytes(limit.bit_length())) % limit


def _union(collections: list[Any]) -> list[Any]:
    """Each distinct item. The largest collection comes first, so its items keep their indexes."""
    largest_first = sorted(collections, key=len, reverse=True)
    return list(dict.fromkeys(item for collection in largest_first for item in collection))
