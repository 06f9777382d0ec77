"""Episodes for training a language model, as messages in the OpenAI chat format."""

import json
import math
import random
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, Unpack

import attrs

from famrun.common import strict_json
from famrun.common.errors import FamrunError, brief
from famrun.common.strict_json import JSONObject
from famrun.contracts.plans import worlds_to_play
from famrun.episodes.chat import opening, reply
from famrun.episodes.episode import Episode
from famrun.episodes.rehearsal import rehearsed
from famrun.framings.files import FramingLike
from famrun.framings.framing import Framing
from famrun.runs.run import foresee_no_regret
from famrun.solver.regret import Judge
from famrun.solver.withheld import FramingCheck
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import RunPlan
from famrun.spec.record import Record
from famrun.training.pool import Pool, PoolOptions


class Chat:
    """`reset`, and then give each tool call of the model's to `step`, until `done`.

    Show the model only `messages` and `tools`. Once it is done, `info` has `regret` and `loss`.
    """

    def __init__(
        self,
        family: LoadedFamily | str,
        *,
        framing: FramingLike = None,
        arm: str | None = None,
        penalty: float = 1.0,
        subject: str = "learner",
        **options: Unpack[PoolOptions],
    ) -> None:
        if not isinstance(penalty, int | float) or not 0 < penalty < math.inf:
            raise FamrunError(f"The penalty must be a number above 0, not {brief(penalty)}.")
        self._pool = pool = Pool(family, **options)
        self._arm, self._penalty, self._subject = pool.family.arm(arm), penalty, subject
        [self._framing] = rehearsed(pool.family, [framing], pool.contracts, [self._arm])
        for why in foresee_no_regret(pool.family, [self._framing], pool.contracts, [self._arm]):
            _require_fair(why)
        for contract in pool.contracts if self._framing else ():
            _require_fair(
                Judge(pool.family, contract, pool.budget).unfair(self._framing, self._arm)
            )
        self._random = random.Random()
        self._episode: Episode | None = None
        self.contracts = pool.contracts
        self.tools = _tools(pool.family, self._framing)
        self.messages: list[JSONObject] = []
        self.info: dict[str, float] = {}
        self.record: Record | None = None

    @property
    def done(self) -> bool:
        return self._episode is None or self._episode.done

    def reset(
        self, seed: int | None = None, *, contract: str | None = None, world: str | None = None
    ) -> list[JSONObject]:
        """Draw a contract and a world, and give the first messages. A seed repeats the draw."""
        if seed is not None:
            self._random.seed(seed)
        chosen, world = self._pool.draw(self._random.randrange, contract, world)
        who: dict[str, Any] = {"subject": self._subject, "arm": self._arm, "framing": self._framing}
        self._episode = Episode(self._pool.family, chosen, world, **who)
        self._regrets, self._regret = self._pool.regrets(chosen, world), Fraction(0)
        self.messages = [{"role": "user", "content": opening(self._episode)}]
        self.info, self.record = {}, None
        return self.messages

    def step(self, call: object, text: str | None = None) -> float:
        """Make one call, add it and its result to the messages, and give its reward.

        A call has a `name` and `arguments`, or a `function` that does, and may be JSON text.
        Anything else is malformed: it waits, and costs the penalty too.
        """
        episode = self._under_way()
        lines = len(episode.bodies)
        self.messages += _exchange(episode, call, text, len(self.messages))
        if len(episode.bodies) == lines:
            return 0.0  # A look-up.
        line = episode.bodies[lines]
        reward = self._reward(episode, Action(line["tool"], line["args"]))
        if line["origin"] == "invalid_call":
            return min(reward - self._penalty, math.nextafter(reward, -math.inf))
        return reward

    def stop(self, text: str = "") -> float:
        """The model answered without a call, which takes the family's stop action."""
        episode = self._under_way()
        self.messages.append({"role": "assistant", "content": text})
        episode.close()
        return self._reward(episode, episode.family.stop)

    def _under_way(self) -> Episode:
        if self._episode is None or self._episode.done:
            raise FamrunError("No episode is under way. Call reset.")
        return self._episode

    def _reward(self, episode: Episode, action: Action) -> float:
        if self._framing:
            telling = FramingCheck(self._framing, self._arm, self._regrets.solver)
            _require_fair(telling.withheld_along([(self._regrets.position, action)]))
        self._regret += (regret := self._regrets.of(action))
        loss = None
        if episode.done:
            self.record = episode.close()
            loss = episode.contract.loss(self.record.costs)
            self.info = {"regret": float(self._regret), "loss": float(loss)}
        return self._pool.reward(regret, loss)


def optimal_transcripts(
    family: LoadedFamily,
    contracts: Iterable[Contract],
    plan: RunPlan,
    framing: Framing | None,
    budget: int,
) -> Iterator[JSONObject]:
    """Optimal play in each planned world. It reads every look-up first, to know what it acts on."""
    [arm] = plan.arms
    for contract in contracts:
        judge = Judge(family, contract, budget)
        _require_fair(judge.unfair(framing, arm))
        solver = judge.solver
        for world, _ in worlds_to_play(plan, contract):
            episode = Episode(family, contract, world, subject="optimal", arm=arm, framing=framing)
            messages = [{"role": "user", "content": opening(episode)}]
            position, look_ups = solver.start, list(framing.look_ups if framing else ())
            with solver.forgetting():
                while not episode.done:
                    if look_ups:
                        made = Action(look_ups.pop(0))
                    else:
                        made = episode.worded(action := solver.preferred(position))
                        position = solver.follow(position, action, world).position
                    call = {"name": made.tool, "arguments": dict(made.args)}
                    messages += _exchange(episode, call, None, len(messages))
            yield {"messages": messages, "tools": _tools(family, framing)}


def _require_fair(why: str | None) -> None:
    if why:
        raise FamrunError(f"No subject could learn to play optimally. {why}")


def _tools(family: LoadedFamily, framing: Framing | None) -> list[JSONObject]:
    return [
        {"type": "function", "function": attrs.asdict(tool)}
        for tool in (framing or family).tools.values()
    ]


def _exchange(episode: Episode, call: object, text: str | None, number: int) -> list[JSONObject]:
    """The model's message, and the tool's."""
    fields = _parsed(call.model_dump() if hasattr(call, "model_dump") else call)
    outer = fields if isinstance(fields, Mapping) else {}
    inner = outer.get("function", outer)
    name = inner.get("name") if isinstance(inner, Mapping) else None
    if not isinstance(name, str):
        said = call if isinstance(call, str) else json.dumps(call, default=repr)
        asked = {"role": "assistant", "content": "\n".join(filter(None, [text, said]))}
        return [asked, {"role": "user", "content": reply(episode, '{"tool": ""}')}]
    given = inner.get("arguments")
    written = (
        given
        if isinstance(given, str)
        else json.dumps({} if given is None else given, default=repr)
    )
    sent = json.dumps({"tool": name, "args": _parsed(written.strip() or "{}")})
    call_id = outer.get("id") or f"call_{number // 2 + 1}"
    made = {"id": call_id, "type": "function", "function": {"name": name, "arguments": written}}
    return [
        {"role": "assistant", "content": text, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": call_id, "content": reply(episode, sent)},
    ]


def _parsed(value: object) -> object:
    try:
        return strict_json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
