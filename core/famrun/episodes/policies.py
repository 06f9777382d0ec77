"""Playing an episode with a subject that is written in Python."""

from collections.abc import Sequence

from famrun.common import strict_json
from famrun.common.errors import cause_of
from famrun.episodes.calls import valid_copy
from famrun.episodes.episode import Episode
from famrun.spec.actions import Action
from famrun.spec.policy import Play, Policy
from famrun.spec.record import Record


def scripted(actions: Sequence[Action], name: str | None = None) -> Policy:
    """A policy that takes these actions whatever it sees, and then stops."""

    def play(packet: strict_json.JSONObject, observation: strict_json.JSONObject) -> Play:
        for action in actions:  # noqa: UP028 (`yield from` would send observations to the list)
            yield action

    return Policy(name or "actions " + ",".join(map(str, actions)), play)


def play_policy(policy: Policy, episode: Episode) -> Record:
    """Let a policy play to the end. If it raises, the episode is aborted."""
    moves = _moves(policy, episode)
    while not episode.done:
        # Only the policy runs in this block: an error in the family is not the subject's failure.
        try:
            action = moves.send(episode.observation) if len(episode.bodies) > 1 else next(moves)
            if not isinstance(action, Action):
                raise TypeError(f"a policy must yield an Action, not a {type(action).__name__}")
            call = valid_copy(episode.family, action) or strict_json.dumps(action.to_json())
        except StopIteration:
            break
        except (Exception, SystemExit) as error:
            return episode.close(aborted=f"the policy raised {cause_of(error)}")
        episode.take(call) if isinstance(call, Action) else episode.act(call)
    return episode.close()


def _moves(policy: Policy, episode: Episode) -> Play:
    """Defer the call, so that a policy which fails at once is caught like any other."""
    yield from policy.play(episode.packet, episode.observation)
