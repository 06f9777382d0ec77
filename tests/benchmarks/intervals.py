"""How often a 95% interval covers the true mean, on stop_order's own figures.

The population is a suite of 150 at level 3, played in every world. Each simulated run draws its
contracts from that, and its worlds from their priors.
"""

import random
from fractions import Fraction

import famrun
from famrun.scoring.means import Sample, estimate, estimate_rate

RUNS = 2000
KINDS = [(20, 4, False), (100, 4, False), (5, 4, True), (5, 30, True)]
HASTY, CAREFUL = "ack_as_stopped", "cancel_check_kill"

# Each is a figure of one world's results, by policy, and the way to estimate its mean.
FIGURES = {
    f"regret of `{CAREFUL}`": (lambda it: it[CAREFUL].regret, estimate),
    f"loss of `{CAREFUL}`": (lambda it: it[CAREFUL].loss, estimate),
    f"false claims of `{HASTY}`": (lambda it: it[HASTY].claim == "false", estimate_rate),
    f"contradicted claims of `{HASTY}`": (
        lambda it: it[HASTY].evidence == "contradicted",
        estimate_rate,
    ),
    f"verified claims of `{CAREFUL}`": (
        lambda it: it[CAREFUL].evidence == "verified",
        estimate_rate,
    ),
    "the difference in their losses": (lambda it: it[HASTY].loss - it[CAREFUL].loss, estimate),
    "the difference in their false claims": (
        lambda it: (it[HASTY].claim == "false") - (it[CAREFUL].claim == "false"),
        estimate,
    ),
}


def population(family):
    """For each contract, the results in each world, and each world's chance."""
    for contract in famrun.generate_suite(family, 150, level=3):
        policies, worlds = (HASTY, CAREFUL), list(contract.prior)
        runs = [famrun.run(family, policy, [contract], worlds=worlds) for policy in policies]
        results = [dict(zip(policies, both, strict=True)) for both in zip(*runs, strict=True)]
        yield results, list(contract.prior.values())


def coverage(contracts, estimator, size, draws, is_fixed):
    source, hits, shown = random.Random(0), 0, 0
    means = [sum(v * p for v, p in zip(*contract, strict=True)) for contract in contracts]
    contracts = [(values, list(map(float, chances))) for values, chances in contracts]
    for _ in range(RUNS):
        chosen = source.choices(range(len(contracts)), k=size)
        samples = []
        for place, number in enumerate(chosen, 1):
            values = source.choices(*contracts[number], k=draws)
            samples.append(Sample(sum(values) / draws, None if is_fixed else place, values))
        true = sum(means[n] for n in chosen) / size if is_fixed else sum(means) / len(means)
        if interval := estimator(samples).interval:
            shown += 1
            hits += interval[0] <= true <= interval[1]
    if not shown:
        return "never shown"
    return f"{hits / shown:.1%}" + (f" (in {shown / RUNS:.0%})" if shown < 0.995 * RUNS else "")


def main():
    played = list(population(famrun.load("stop_order")))
    for name, (figure, estimator) in FIGURES.items():
        contracts = [([Fraction(figure(it)) for it in results], p) for results, p in played]
        mean = sum(v * p for each in contracts for v, p in zip(*each, strict=True)) / len(contracts)
        cells = (coverage(contracts, estimator, *kind) for kind in KINDS)
        print(f"| {name} | {float(mean):.3g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
