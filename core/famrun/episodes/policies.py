"""Playing an episode with a subject that is written in Python."""

import sys
from collections.abc import Sequence

from famrun.common import strict_json
from famrun.common.chain import digest
from famrun.common.errors import located
from famrun.common.escaping import printable
from famrun.episodes.calls import valid_copy
from famrun.episodes.episode import Episode, quick_copy
from famrun.spec.actions import Action
from famrun.spec.policy import Play, Policy
from famrun.spec.record import Record


class Scripted(Policy):
    """A policy that plays a fixed list of actions, given in the family's own names."""


def scripted(actions: Sequence[Action], name: str | None = None) -> Policy:
    """A policy that takes these actions whatever it sees, and then stops."""

    def play(packet: strict_json.JSONObject, observation: strict_json.JSONObject) -> Play:
        for action in actions:  # noqa: UP028 (`yield from` would send observations to the list)
            yield action

    short = ",".join(map(str, actions))
    if any(action.args and str(action) == action.tool for action in actions):
        short += " #" + digest([action.to_json() for action in actions])[:6]
    return Scripted(name or f"actions {short}", play)


def play_policy(policy: Policy, episode: Episode, *, framed: bool = False) -> Record:
    """Let a policy play to the end. If it raises, the episode is aborted.

    If the episode has a framing, a `framed` policy is given the framing's words and must call its
    tools. Any other policy is given the family's own packet and observations, and its calls are
    translated.
    """
    translated = episode.framing is not None and not framed
    packet = quick_copy(episode.bodies[0]["packet"]) if translated else episode.packet

    def seen() -> strict_json.JSONObject:
        return dict(strict_json.copy(episode.seen)) if translated else episode.observation

    moves, has_begun = _moves(policy, packet, seen()), False
    while not episode.done:
        # Only the policy runs in this block: an error in the family is not the subject's failure.
        try:
            action = moves.send(seen()) if has_begun else next(moves)
            has_begun = True
            if not isinstance(action, Action):
                raise TypeError(f"a policy must yield an Action, not a {type(action).__name__}")
            if translated:
                action = episode.worded(action)
            valid = None if episode.framing else valid_copy(episode.family, action)
            sent = "" if valid else strict_json.dumps(action.to_json())
        except StopIteration:
            break
        except (Exception, SystemExit) as error:
            show_privately(f"{policy.name} raised {located(error)}")
            return episode.close(aborted=f"the policy raised {type(error).__name__}")
        if valid:
            episode.take(valid)
        else:
            episode.act(sent)
    return episode.close()


def show_privately(text: str) -> None:
    """Print a failing subject's output to stderr. Records omit it, since it may hold a secret."""
    print(printable(text), file=sys.stderr)


def _moves(policy: Policy, packet: strict_json.JSONObject, first: strict_json.JSONObject) -> Play:
    """Delay calling `policy.play` until the first move, so that its errors are caught there too."""
    yield from policy.play(packet, first)
