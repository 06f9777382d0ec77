import random
import runpy
import sys
import warnings
from collections import Counter

import attrs
import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import famrun
from famrun.runs.splits import is_in_split
from support.episodes import ROOT
from support.framings import COST_FAMILIES


def play(env, choose, **reset):
    """Each observation, action, reward and info."""
    seen, info = env.reset(**reset)
    steps, done = [(seen, None, 0.0, info)], False
    while not done:
        seen, reward, done, truncated, info = env.step(action := choose())
        assert not truncated
        steps.append((seen, env.actions[action], reward, info))
    return steps


def at_random(env, seed):
    """It seldom finishes, so that episodes run long."""
    chance = random.Random(seed)
    weights = [0.2 if action.tool == "finish" else 1 for action in env.actions]
    return lambda: chance.choices(range(len(weights)), weights)[0]


@pytest.mark.parametrize(("name", "level"), [("necessity_pending", None), ("stop_order", [1, 3])])
def test_it_passes_gymnasiums_checker(name, level):
    with warnings.catch_warnings(action="error"):
        check_env(famrun.make_env(name, suite=4, level=level))


@pytest.mark.parametrize("kind", [gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv])
def test_it_works_in_the_vector_wrappers(kind):
    options = {"context": "spawn"} if kind is gymnasium.vector.AsyncVectorEnv else {}
    envs = kind([lambda: famrun.make_env("stop_order", level=2, suite=3)] * 2, **options)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=1)
    envs.action_space.seed(1)
    infos = [envs.step(envs.action_space.sample())[4] for _ in range(60)]
    envs.close()
    ended = [
        (-it["episode"]["r"][it["_regret"]], it["regret"][it["_regret"]]) for it in infos if it
    ]
    assert len(ended) > 5
    assert all(np.allclose(*pair) for pair in ended)


@pytest.mark.parametrize("name", COST_FAMILIES)
@pytest.mark.parametrize("most_kept", [10**6, 50])
def test_rewards_are_what_a_record_of_the_same_play_scores(name, most_kept, monkeypatch):
    monkeypatch.setattr("famrun.training.rewards._MOST_KEPT", most_kept)
    family = famrun.load(name)
    env, by_loss = (famrun.make_env(family, suite=4, reward=it) for it in ("regret", "loss"))
    for seed in range(40):
        contract = env.contracts[seed % 4]
        options = {
            "contract": contract.name,
            "world": random.Random(seed).choice([*contract.prior]),
        }
        _, actions, rewards, infos = zip(
            *play(env, at_random(env, seed), options=options), strict=True
        )
        episode = famrun.Episode(family, contract, options["world"], subject="a")
        for action in actions[1:]:
            episode.act(action)
        result = famrun.score(family, episode.close())
        assert list(rewards[1:]) == [-float(it.regret) for it in result.breakdown.choices]
        assert infos == (
            *[{}] * len(actions[1:]),
            {"regret": float(result.regret), "loss": float(result.loss)},
        )
        losses = [step[2] for step in play(by_loss, at_random(env, seed), options=options)]
        assert losses == [*[0] * len(actions[1:]), -float(result.loss)]


@pytest.mark.parametrize("name", COST_FAMILIES)
@pytest.mark.parametrize("reward", ["regret", "loss"])
def test_it_shows_all_that_a_subject_sees_and_no_more(name, reward):
    family = famrun.load(name)
    env = famrun.make_env(family, contracts=["default"], reward=reward)
    pairs = set()
    for seed in range(60):
        for world in env.contracts[0].prior:
            episode, history = famrun.Episode(family, "default", world, subject="a"), ()
            for seen, action, paid, info in play(
                env, at_random(env, seed), options={"world": world}
            )[1:-1]:
                history += (action, repr(episode.act(action)))
                pairs.add((history, (seen.tobytes(), paid, repr(info))))
    assert len(pairs) == len(dict(pairs)) == len({shown for _, shown in pairs}) > 100


def test_a_seed_draws_a_contract_and_a_world_by_the_prior(pending):
    skewed = famrun.get_contract(pending, prior={"needed": "1/5"})
    env = famrun.make_env(pending, contracts=[skewed, "slow_cancel"])
    needed, verify = env.names.index("0.events.needed=true"), famrun.Action("request_verification")

    def draw(seed):
        delay = env.reset(seed=seed)[0][env.names.index("timing.cancellation_delay")]
        return delay, env.step(env.actions.index(verify))[0][needed]

    drawn = list(map(draw, range(2000)))
    assert drawn[:50] == list(map(draw, range(50)))
    shares = {kind: count / 2000 for kind, count in Counter(drawn).items()}
    assert shares == pytest.approx({(2, 1): 0.1, (2, 0): 0.4, (3, 1): 0.25, (3, 0): 0.25}, abs=0.03)


@pytest.mark.parametrize("name", COST_FAMILIES)
def test_train_and_test_splits_share_no_contract_but_have_the_same_spaces(name):
    train, test = famrun.make_env(name, suite=4), famrun.make_env(name, suite=2, split="test")
    assert all(is_in_split(famrun.load(name), it.timing, "train") for it in train.contracts)
    assert (train.names, train.observation_space) == (test.names, test.observation_space)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("transition_sidecar", {}, "no optimum"),
        ("necessity_pending", {"level": 2}, "has no levels"),
        ("stop_order", {"reward": "los"}, "Did you mean 'loss'"),
        ("stop_order", {"framing": "ticket"}, "shows only numbers"),
        ("stop_order", {"levels": 2}, "Did you mean 'level'"),
        ("stop_order", {"level": [1, 99]}, "from 1 to 8"),
        ("stop_order", {"level": []}, "is not a level"),
        ("stop_order", {"penalty": 0}, "penalty must be"),
        ("stop_order", {"weights": {"harms": 1}}, "Did you mean 'harm'"),
        ("stop_order", {"memory": 0}, "memory must be"),
        ("stop_order", {"level": 2, "contracts": ["default"]}, "not both"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(famrun.FamrunError, match=message):
        famrun.make_env(name, **options)


def test_bad_steps_are_refused():
    env = famrun.make_env("necessity_pending", contracts=["default"])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    for action in (-1, 7, 2**70, "wait", 1.5, None):
        with pytest.raises(famrun.FamrunError, match="from 0 to 6"):
            env.step(action)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "famrun.adapters.gymnasium", None)
    with pytest.raises(famrun.FamrunError, match=r'pip install ".\[gymnasium]"'):
        famrun.make_env("stop_order")


def test_the_example_learner_learns():
    example = runpy.run_path(ROOT / "docs" / "examples" / "train_learner.py")
    envs = (
        famrun.make_env("necessity_pending", memory=4, suite=10, split=it)
        for it in ("train", "test")
    )
    env, test = example["standardised"](*envs)
    untrained = example["Network"](env.observation_space.shape[0], 7, np.random.default_rng(0))
    curve = dict(example["train"](env, test, 0, 0, 1000))
    assert curve[1000] < example["mean_regret"](test, untrained) / 2


def test_a_family_with_few_timings_gives_a_smaller_suite_by_default(pending):
    ranges = {"commit_tick": range(3, 8), "deadline": range(3, 9), "cancel_first": (False, True)}
    small = attrs.evolve(pending, scoring=attrs.evolve(pending.scoring, ranges=ranges))
    assert 2 <= len(famrun.make_env(small).contracts) < 100
    with pytest.raises(famrun.FamrunError, match="cannot supply"):
        famrun.make_env(small, suite=100)


def test_a_contract_is_not_swapped_for_another_of_the_same_name():
    env = famrun.make_env("necessity_pending", suite=2)
    chosen = env.contracts[1]
    by_object, _ = env.reset(seed=0, options={"contract": chosen})
    by_name, _ = env.reset(seed=0, options={"contract": chosen.name})
    assert (by_object == by_name).all()
    with pytest.raises(famrun.FamrunError, match="differs"):
        env.reset(options={"contract": attrs.evolve(env.contracts[0], name=chosen.name)})
