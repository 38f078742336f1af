"""A fitted mixture, and the ordered intervals that its components own."""

import math
from typing import NamedTuple

import numpy as np


class Mixture(NamedTuple):
    """Gaussian components, in the order of their means."""

    weights: np.ndarray
    means: np.ndarray
    sigmas: np.ndarray

    @classmethod
    def ordered(cls, weights: np.ndarray, means: np.ndarray, sigmas: np.ndarray) -> Mixture:
        """Build a mixture from components in any order."""
        return cls(weights, means, sigmas).take(np.argsort(means, kind="stable"))

    def take(self, components: np.ndarray) -> Mixture:
        """Keep some components, with their weights unchanged."""
        return Mixture(self.weights[components], self.means[components], self.sigmas[components])

    def log_densities(self, x: np.ndarray) -> np.ndarray:
        """Return each component's weighted log density, as points x components."""
        z = (np.asarray(x)[..., None] - self.means) / self.sigmas
        return np.log(self.weights / (self.sigmas * math.sqrt(2 * math.pi))) - z**2 / 2


def ordered_intervals(mixture: Mixture, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Share out the range from `low` to `high` among the components, in the order of their means.

    Returns the components that own an interval, and the cut-offs between them, where their densities cross. The highest
    posterior alone would let a wide component win on both sides of a narrow one, and so reorder values.
    """
    owners: list[int] = []
    starts: list[float] = []
    for component in range(len(mixture.means)):
        start = -math.inf
        while owners and (start := _overtaking_point(mixture, owners[-1], component)) <= max(starts[-1], low):
            owners.pop()
            starts.pop()
            start = -math.inf
        if start <= high:
            owners.append(component)
            starts.append(start)
    return np.array(owners), np.array(starts[1:])


def _overtaking_point(mixture: Mixture, lower: int, upper: int) -> float:
    """Find where `upper` rises above `lower`: -inf if it is always above, inf if never."""
    weights, means, sigmas = (values[[lower, upper]].tolist() for values in mixture)
    gap = means[1] - means[0]
    # The log ratio of the two densities is a*t^2 + b*t + c, at a distance t from the lower mean.
    a = (sigmas[0] ** -2 - sigmas[1] ** -2) / 2
    b = gap / sigmas[1] ** 2
    c = math.log(weights[1] * sigmas[0] / (weights[0] * sigmas[1])) - b * gap / 2
    discriminant = b * b - 4 * a * c
    if discriminant <= 0:
        return -math.inf if c > 0 else math.inf
    return means[0] - 2 * c / (b + math.sqrt(discriminant))
