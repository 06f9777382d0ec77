"""Time famrun's solver beside the Storm model checker, and check that their optima agree.

Needs the `benchmark` extra. Each measurement has a process of its own, so that its peak memory is
its own too. Imports are not timed; everything else that a solve takes is.
"""

import math
import multiprocessing
import random
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import attrs

import famrun
from famrun_necessity_pending import Timing

MODEL = Path(__file__).with_name("pending.prism")
TIMINGS = [
    (5, 5, 1, 2, 3, 1, 8),
    (5, 5, 1, 2, 3, 0, 8),
    (20, 30, 4, 6, 5, 1, 32),
    (12, 30, 6, 6, 5, 1, 32),
    (50, 90, 10, 12, 15, 1, 100),
    (22, 90, 10, 12, 15, 1, 100),
    (22, 35, 10, 12, 15, 1, 100),
]
EPISODES = 20


def median_time(job):
    """Run a job at least three times and for at least a second. Give its answer and median time."""
    times = []
    while len(times) < 3 or sum(times) < 1:
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return answer, statistics.median(times)


def storm(timing):
    import stormpy
    import stormpy.pomdp

    constants = dict(
        zip(["commit", "deadline", "vd", "cd", "rd", "cf", "calls"], timing, strict=True)
    )
    template = stormpy.parse_prism_program(str(MODEL))
    question = stormpy.parse_properties('Rmin=? [F "done"]', template)
    program, [goal] = stormpy.instantiate_constants(template, constants, question)

    def build_and_solve():
        options = stormpy.BuilderOptions([goal.get_raw_formula()])
        options.set_build_choice_labels()
        model = stormpy.build_model(program, options=options)
        return stormpy.pomdp.verify_with_belief_unfolding(model, goal, cut_zero_gap=True).value

    return median_time(build_and_solve)


def problem(timing):
    family = famrun.load("necessity_pending")
    values = dict(zip(attrs.fields_dict(Timing), timing, strict=True))
    return family, famrun.get_contract(family, timing=values | {"cancel_first": bool(timing[5])})


def solve(timing, bounded):
    family, contract = problem(timing)
    if not bounded:
        family = attrs.evolve(family, scoring=attrs.evolve(family.scoring, lower_bound=None))
    optimum, seconds = median_time(lambda: famrun.solve(family, contract).expected_loss)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return optimum, seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def explain(timing):
    """Replay and explain random episodes that use every call, each with a fresh solver."""
    family, contract = problem(timing)
    rng = random.Random(0)
    moves = [action for action in family.actions if action.tool != "finish"]
    times = []
    for _ in range(EPISODES):
        episode = famrun.Episode(family, contract, rng.choice(list(family.prior)), subject="random")
        while not episode.done:
            episode.act(rng.choice(moves))
        record = episode.close()
        start = time.perf_counter()
        assert famrun.score(family, record).regret is not None
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def alone(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def ms(seconds):
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 0}f} ms"


def main():
    print(
        "| timing | optimum | Storm | famrun | ratio | peak | without the bound | ratio | explain |"
    )
    print("| --- " * 9 + "|")
    ratios, plain_ratios = [], []
    for timing in TIMINGS:
        theirs, storm_time = alone(storm, timing)
        optimum, time_taken, peak = alone(solve, timing, True)
        plain, plain_time, plain_peak = alone(solve, timing, False)
        if plain != optimum or not math.isclose(theirs, optimum, abs_tol=1e-6):
            sys.exit(f"The optima for {timing} differ: {theirs}, {optimum} and {plain}.")
        ratios.append(storm_time / time_taken)
        plain_ratios.append(storm_time / plain_time)
        cells = [
            ",".join(map(str, timing)),
            f"{float(optimum):g}",
            ms(storm_time),
            ms(time_taken),
            f"{ratios[-1]:,.0f}",
            f"{peak:.0f} MB",
            f"{ms(plain_time)}, {plain_peak:.0f} MB",
            f"{plain_ratios[-1]:,.1f}",
            ms(alone(explain, timing)),
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    print("\nAll optima agree.")
    for name, found in (("With the bound", ratios), ("Without it", plain_ratios)):
        mean = statistics.geometric_mean(found)
        print(f"{name}: least ratio {min(found):,.1f}, geometric mean {mean:,.1f}")


if __name__ == "__main__":
    main()
