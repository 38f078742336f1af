"""A Gaussian mixture with tied covariance, fitted by hard assignment."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...numeric.kmeans import best_scores, group_sums
from ...numeric.threads import map_blocks

# Added to the covariance's diagonal, as a share of its mean. Without it, nearly constant markers rule every border.
_RIDGE = 0.25


class Components(NamedTuple):
    """Each component's centre and number of cells, and the covariance within them."""

    centres: np.ndarray
    sizes: np.ndarray
    covariance: np.ndarray

    def discriminants(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the linear discriminants: `point @ direction + offset` is a log posterior, up to a constant."""
        directions = np.linalg.solve(self.covariance, self.centres.T).T
        return directions, np.log(self.sizes) - (directions * self.centres).sum(axis=1) / 2

    def whitening(self) -> np.ndarray:
        """Return the matrix after which distances are Mahalanobis distances."""
        return np.linalg.cholesky(np.linalg.inv(self.covariance))

    def times(self, matrix: np.ndarray) -> Components:
        """Return the same components, for points that are multiplied by a matrix."""
        return Components(self.centres @ matrix, self.sizes, matrix.T @ self.covariance @ matrix)


class WeightedCells:
    """The points that components are fitted to, each with the number of cells that it stands for."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        self.points = points
        self.weights = weights

    @cached_property
    def _moments(self) -> np.ndarray:
        return second_moments(self.points, self.weights)

    def times(self, matrix: np.ndarray) -> WeightedCells:
        """Return the same cells, with their points multiplied by a matrix."""
        return WeightedCells(self.points @ matrix.astype(np.float32), self.weights)

    def components(self, labels: np.ndarray) -> Components:
        """Describe the groups that have cells, in the order of their labels."""
        sums, sizes = group_sums(self.points, labels, labels.max() + 1, self.weights)
        sums, sizes = sums[sizes > 0], sizes[sizes > 0]
        centres = sums / sizes[:, None]
        covariance = (self._moments - sums.T @ centres) / sizes.sum()
        # Where cells take only a few distinct values, nothing varies within components.
        ridge = max(_RIDGE * covariance.diagonal().mean(), 1e-4 * centres.var(axis=0).mean(), 1e-6)
        return Components(centres, sizes, covariance + ridge * np.eye(len(covariance)))

    def likeliest(self, directions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return each cell's likeliest component, given the components' discriminants."""
        return best_scores(self.points, directions, offsets)[0][:, 0]

    def refine(self, labels: np.ndarray, n_rounds: int) -> np.ndarray:
        """Give each cell to its likeliest component, again and again. The labels returned have no gaps."""
        labels = without_gaps(labels)
        for _ in range(n_rounds):
            labels = without_gaps(self.likeliest(*self.components(labels).discriminants()))
        return labels


def without_gaps(labels: np.ndarray) -> np.ndarray:
    """Renumber labels from 0 up, in the same order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def second_moments(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sum of the points' outer products, in float64."""
    return np.sum(map_blocks(lambda rows: (points[rows].T * weights[rows]) @ points[rows], len(points)), axis=0)
