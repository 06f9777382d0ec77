"""How soon the first reward comes, and then the steps a second, in processor time.

The policy is uniformly random, the reward is regret, and resets are counted. The first pass draws
and solves whatever it meets. The second meets the same contracts with other seeds, and the third
repeats the second, so that every position is known.
"""

import random
import time

import famrun

STEPS = 20_000
SUITE = 20
CASES = [("necessity_pending", None), ("stop_order", 1), ("stop_order", 3), ("stop_order", 5)]


def seconds_to_first_step(family, level):
    """For the environment and for `Chat`, each with a default suite that is its own."""
    start = time.process_time()
    env = famrun.make_env(family, level=level, suite_seed=1)
    env.reset(seed=0)
    env.step(env.action_space.n - 1)
    middle = time.process_time()
    chat = famrun.Chat(family, level=level, suite_seed=2, framing="ticket")
    chat.reset(seed=0)
    chat.step({"name": "wait"})
    return middle - start, time.process_time() - middle


def steps_a_second(env, seed):
    actions = random.Random(seed).choices(range(env.action_space.n), k=STEPS)
    start = time.process_time()
    env.reset(seed=seed)
    for action in actions:
        _, _, done, _, _ = env.step(action)
        if done:
            env.reset()
    return STEPS / (time.process_time() - start)


def main():
    print("| family | level | first step | in `Chat` | first pass | new seeds | known positions |")
    for family, level in CASES:
        firsts = " | ".join(f"{each:.1f} s" for each in seconds_to_first_step(family, level))
        env = famrun.make_env(family, level=level, suite=SUITE)
        rates = " | ".join(f"{steps_a_second(env, seed):,.0f}" for seed in (0, 1, 1))
        print(f"| `{family}` | {level or ''} | {firsts} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
