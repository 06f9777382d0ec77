"""A mean, with a 95% interval that allows for values coming in clusters."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Sequence
from fractions import Fraction

import attrs


@attrs.frozen
class Estimate:
    """An exact mean. It has an interval only if it is of a sample that shows some spread."""

    mean: Fraction
    interval: tuple[float, float] | None = None

    @property
    def leaves_out_zero(self) -> bool | None:
        """None if there is no interval to go by."""
        if self.interval is None:
            return None
        low, high = self.interval
        return not low <= 0 <= high

    def __neg__(self) -> "Estimate":
        if self.interval is None:
            return Estimate(-self.mean)
        low, high = self.interval
        return Estimate(-self.mean, (-high, -low))

    def from_zero(self) -> "Estimate":
        """The same, for a figure that cannot be negative."""
        if self.interval is None:
            return self
        low, high = self.interval
        return Estimate(self.mean, (max(low, 0.0), high))


def clustered(values: Sequence[Fraction], clusters: Sequence[Hashable]) -> Estimate:
    """The cluster-robust standard error, times Student's t for one less than the clusters."""
    mean = sum(values, Fraction(0)) / len(values)
    residuals: defaultdict[Hashable, Fraction] = defaultdict(Fraction)
    for cluster, value in zip(clusters, values, strict=True):
        residuals[cluster] += value - mean
    count, squares = len(residuals), sum(residual**2 for residual in residuals.values())
    if not squares:
        return Estimate(mean)
    reach = critical_t(count - 1) * math.sqrt(squares * count / (count - 1)) / len(values)
    return Estimate(mean, (float(mean) - reach, float(mean) + reach))


def stratified(values: Sequence[Fraction], samples: Sequence[Sequence[Fraction]]) -> Estimate:
    """The mean of some values, of which some are the means of these samples: Welch's interval."""
    mean = sum(values, Fraction(0)) / len(values)
    if any(len(sample) < 2 for sample in samples):
        return Estimate(mean)
    parts = [(statistics.variance(sample) / len(sample), len(sample) - 1) for sample in samples]
    if not (variance := sum(part for part, _ in parts)):
        return Estimate(mean)
    freedom = int(variance**2 / sum(part**2 / count for part, count in parts))
    reach = critical_t(freedom) * math.sqrt(variance) / len(values)
    return Estimate(mean, (float(mean) - reach, float(mean) + reach))


def as_a_rate(found: Estimate, count: int) -> Estimate:
    """Agresti and Coull's interval, for as many trials as would be as precise as `found`.

    A rate is often near 0 or 1, where an interval around the mean is too short. If `found`
    shows no spread, each of the `count` clusters or draws is taken for one trial.
    """
    rate, z = float(found.mean), statistics.NormalDist().inv_cdf(0.975)
    trials = float(count)
    if found.interval:
        trials = rate * (1 - rate) * (z / (found.interval[1] - rate)) ** 2
    middle = (rate * trials + z**2 / 2) / (trials + z**2)
    reach = z * math.sqrt(middle * (1 - middle) / (trials + z**2))
    return Estimate(found.mean, (max(middle - reach, 0.0), min(middle + reach, 1.0)))


def critical_t(freedom: int) -> float:
    """The t for which 95% of Student's distribution lies between -t and t."""
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < 0.95 else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """With t = sqrt(freedom) tan(angle), the mass is a finite series in the angle's cosine."""
    cosine, odd = math.cos(angle), freedom % 2
    term, series = cosine**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    mass = math.sin(angle) * series
    return (angle + mass) * 2 / math.pi if odd else mass
