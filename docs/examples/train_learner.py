"""How many episodes does a learner need, with regret as its reward and with loss?

A small network learns necessity_pending by Q-learning, in NumPy. The learner and its settings
are the same under both rewards. It is tested on contracts that it never trained on.

    python train_learner.py [SEEDS] [EPISODES]
"""

import statistics
import sys

import numpy as np
from gymnasium.wrappers import TransformObservation

import famrun

GOAL = 1.0  # A mean regret on the test contracts.
HIDDEN, RATE, EXPLORATION, BATCH, TEST_EVERY = 64, 0.003, 0.2, 64, 250

# A step's regret already holds all that its action leads to, so it needs no look ahead. Loss does.
LEARNERS = [("regret", 0), ("regret", 1), ("loss", 1)]


class Network:
    """One hidden layer, and a value for each action."""

    def __init__(self, inputs, actions, random):
        first = random.normal(0, inputs**-0.5, (inputs, HIDDEN))
        self.weights = [first, np.zeros(HIDDEN), np.zeros((HIDDEN, actions))]
        self.moments = [[0, 0] for _ in self.weights]

    def hidden(self, seen):
        return np.maximum(seen @ self.weights[0] + self.weights[1], 0)

    def values(self, seen):
        return self.hidden(seen) @ self.weights[2]

    def learn(self, seen, actions, targets):
        """One step of Adam on the squared error, without its correction for the first steps."""
        hidden, rows = self.hidden(seen), np.arange(len(seen))
        errors = np.zeros((len(seen), self.weights[2].shape[1]))
        errors[rows, actions] = targets - (hidden @ self.weights[2])[rows, actions]
        back = errors @ self.weights[2].T * (hidden > 0)
        slopes = seen.T @ back, back.sum(0), hidden.T @ errors
        for weights, slope, moments in zip(self.weights, slopes, self.moments, strict=True):
            moments[:] = 0.9 * moments[0] + 0.1 * slope, 0.99 * moments[1] + 0.01 * slope**2
            weights += RATE * moments[0] / (np.sqrt(moments[1]) + 1e-8)


def standardised(*envs):
    """Give each number of an observation a mean near 0 and a spread near 1, by random play."""
    envs[0].action_space.seed(0)
    plays = (play(envs[0], lambda _: envs[0].action_space.sample(), seed=n)[0] for n in range(2000))
    sample = np.array([seen for steps in plays for seen, *_ in steps])
    mean, spread = sample.mean(0), np.maximum(sample.std(0), 1)
    return [TransformObservation(env, lambda seen: (seen - mean) / spread, None) for env in envs]


def play(env, choose, **reset):
    seen, _ = env.reset(**reset)
    steps, done = [], False
    while not done:
        action = choose(seen)
        after, reward, done, _, info = env.step(action)
        steps.append((seen, action, reward, after, not done))
        seen = after
    return steps, info


def mean_regret(env, network):
    """Exactly, over every world of every contract, when it takes its best action."""

    def regret(**options):
        return play(env, lambda seen: network.values(seen).argmax(), options=options)[1]["regret"]

    return statistics.mean(
        sum(chance * regret(contract=it.name, world=world) for world, chance in it.prior.items())
        for it in env.unwrapped.contracts
    )


def train(env, test, discount, seed, episodes):
    """Yield the number of episodes so far, and the mean regret on the test."""
    random, memory = np.random.default_rng(seed), []
    network = Network(env.observation_space.shape[0], env.action_space.n, random)

    def choose(seen):
        explores = random.random() < EXPLORATION
        return random.integers(env.action_space.n) if explores else network.values(seen).argmax()

    env.reset(seed=seed)
    for played in range(1, episodes + 1):
        memory += play(env, choose)[0]
        batch = (memory[at] for at in random.integers(len(memory), size=BATCH))
        seen, actions, rewards, after, goes_on = map(np.array, zip(*batch, strict=True))
        to_come = np.minimum(network.values(after).max(1), 0)  # No reward is above zero.
        network.learn(seen, actions, rewards + discount * goes_on * to_come)
        if played % TEST_EVERY == 0:
            yield played, mean_regret(test, network)


def main(seeds=5, episodes=15_000):
    for reward, discount in LEARNERS:
        env, test = standardised(
            famrun.make_env("necessity_pending", memory=4, suite=300, reward=reward),
            famrun.make_env("necessity_pending", memory=4, suite=40, split="test"),
        )
        curves = [dict(train(env, test, discount, seed, episodes)) for seed in range(seeds)]
        print(f"{reward}, with a discount of {discount}")
        needed = (next((f"{n:,}" for n in it if it[n] <= GOAL), "not reached") for it in curves)
        print(f"  episodes to a regret of {GOAL:g}: {'; '.join(needed)}")
        print(
            f"  regret at the end: {'; '.join(f'{it[max(it)]:.2f}' for it in curves)}", flush=True
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
