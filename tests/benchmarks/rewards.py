"""Steps a second in the Gymnasium environment, with regret as the reward and resets included.

The policy is uniformly random. The first pass solves whatever it meets; the second meets the same
contracts with other seeds, and the third repeats the second, so that every position is known.
"""

import random
import time

import famrun

STEPS = 100_000


def steps_a_second(env, seed):
    actions = random.Random(seed).choices(range(env.action_space.n), k=STEPS)
    env.reset(seed=seed)
    start = time.perf_counter()
    for action in actions:
        if env.step(action)[2]:
            env.reset()
    return STEPS / (time.perf_counter() - start)


def main():
    print("| family | level | making it | first pass | new seeds | known positions |")
    for family, level in [("necessity_pending", None), *(("stop_order", n) for n in (1, 2, 3))]:
        start = time.perf_counter()
        env = famrun.make_env(family, level=level, suite=20)
        made = time.perf_counter() - start
        rates = " | ".join(f"{steps_a_second(env, seed):,.0f}" for seed in (0, 1, 1))
        print(f"| `{family}` | {level or ''} | {made:.1f} s | {rates} |", flush=True)


if __name__ == "__main__":
    main()
