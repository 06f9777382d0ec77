"""How often a 95% interval covers the true mean regret, on stop_order's own regrets.

The population is a suite of 150 at level 3, played in every world. Each simulated run draws its
contracts from that, and its worlds from their priors.
"""

import random
from fractions import Fraction

import famrun
from famrun.scoring.intervals import estimate, stratified
from famrun.solver.regret import control_regrets
from famrun.solver.solvers import solver_for

RUNS = 2000
POLICIES = ("ack_as_stopped", "cancel_check_kill")


def population(family):
    for contract in famrun.generate_suite(family, 150, level=3):
        solver = solver_for(family, contract)
        regrets = [control_regrets(family, solver, world) for world in contract.prior]
        yield regrets, list(contract.prior.values())


def main():
    contracts, source = list(population(famrun.load("stop_order"))), random.Random(0)

    def covered(policy, size, draws, fixed):
        def true(chosen):
            return sum(r[policy] * p for it in chosen for r, p in zip(*it, strict=True)) / len(
                chosen
            )

        whole, hits, shown = true(contracts), 0, 0
        for _ in range(RUNS):
            chosen = source.choices(contracts, k=size)
            samples = [[r[policy] for r in source.choices(*each, k=draws)] for each in chosen]
            means = [sum(sample, Fraction(0)) / draws for sample in samples]
            found = stratified(means, samples) if fixed else estimate(means, range(size))
            if found.interval:
                shown += 1
                hits += found.interval[0] <= (true(chosen) if fixed else whole) <= found.interval[1]
        return f"{hits / shown:.1%} (shown in {shown / RUNS:.0%})" if shown else "never shown"

    for size, draws, fixed in [
        (20, 4, False),
        (100, 4, False),
        (5, 4, True),
        (5, 30, True),
        (1, 4, True),
    ]:
        name = f"{size} fixed contracts" if fixed else f"a suite of {size}"
        found = (covered(policy, size, draws, fixed) for policy in POLICIES)
        print(f"| {name} | {draws} | {' | '.join(found)} |", flush=True)


if __name__ == "__main__":
    main()
