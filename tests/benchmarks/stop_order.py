"""stop_order: the solver beside Storm at five jobs, and alone at eight.

Needs the `benchmark` extra. Timings are drawn as a suite's are, but none is left out. Each is
solved once, in a process of its own, and neither side's time covers reading its input. Give `5` or
`8` to run only that part.
"""

import multiprocessing
import random
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import attrs
import stop_order_storm

import famrun
from famrun.solver.solvers import solver_for
from famrun_stop_order.contracts import draw


def by_famrun(timing):
    family = famrun.load("stop_order")
    contract = famrun.get_contract(family, timing=timing)
    start = time.process_time()
    solver = solver_for(family, contract)
    try:
        value = float(solver.value(solver.start))
    except famrun.OverBudget:
        value = None
    return (
        value,
        time.process_time() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
    )


def by_storm(timing):
    program = stop_order_storm.parse(timing)
    start = time.process_time()
    return stop_order_storm.solve(program), time.process_time() - start


def alone(job, timing):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, timing).result()


def timings(level, count):
    source = random.Random(0)
    for _ in range(count):
        values = attrs.asdict(draw(level, source.choice))
        yield values | {"jobs": list(values["jobs"])}


def five():
    ratios = []
    for timing in timings(5, 10):
        (ours, seconds, _), (theirs, storm) = alone(by_famrun, timing), alone(by_storm, timing)
        assert abs(ours - theirs) < 1e-4, timing
        ratios.append(storm / seconds)
        print(f"optimum {ours:g}: Storm {storm:.2f} s, famrun {seconds:.3f} s", flush=True)
    print(f"Ratio: least {min(ratios):.0f}, geometric mean {statistics.geometric_mean(ratios):.0f}")


def eight():
    found = []
    for timing in timings(8, 20):
        found.append(alone(by_famrun, timing))
        print("optimum {}: {:.2f} s, {} MB".format(*found[-1]), flush=True)
    values, seconds, memory = zip(*found, strict=True)
    print(f"Median {statistics.median(seconds):.2f} s, {statistics.median(memory):.0f} MB.")
    print(f"Most {max(seconds):.0f} s, {max(memory)} MB. Past the budget: {values.count(None)}.")


if __name__ == "__main__":
    for part in sys.argv[1:] or "58":
        {"5": five, "8": eight}[part]()
