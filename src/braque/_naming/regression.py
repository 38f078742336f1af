"""Multinomial logistic regression on compressed values, fitted to probabilities."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from .._core.arcsinh import quick_arcsinh
from .._core.numeric.threads import serial_blas

# Each marker enters twice: compressed a little, which parts bright from dim, and much, which parts dim from none.
_COMPRESSIONS = (3.0, 40.0)
_HEIGHTS = (-0.3, 3.0)
_MOST_MARKERS = 400
_PENALTY = 0.1
_ITERATIONS = 60


class Ranges(NamedTuple):
    """Each marker's dimmest cells, and the distance from there to its bright ones."""

    columns: np.ndarray
    """The positions of the markers that are read."""
    lows: np.ndarray
    spans: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, is_unlisted: np.ndarray | None = None) -> Ranges:
        """Measure cells x markers. In a very wide panel, markers that no type lists are the first to go unread."""
        columns = np.arange(values.shape[1]) if is_unlisted is None else np.argsort(is_unlisted, kind="stable")
        columns = np.sort(columns[:_MOST_MARKERS])
        values = values[:, columns]
        low, top = np.quantile(values, [0.02, 0.99], axis=0)
        spans = np.maximum(top - low, (values.max(axis=0) - low) / 50)
        return cls(columns, low.astype(np.float32), np.where(spans > 0, spans, np.inf).astype(np.float32))

    def features(self, values: np.ndarray) -> np.ndarray:
        """Turn cells x markers into cells x features, most of which lie from 0 to 1."""
        if len(self.columns) < values.shape[1]:
            values = values[:, self.columns]
        heights = ((values - self.lows) / self.spans).clip(*_HEIGHTS)
        return np.hstack([quick_arcsinh(factor * heights) / float(np.arcsinh(factor)) for factor in _COMPRESSIONS])


class Regression(NamedTuple):
    """Linear scores, whose softmax gives each class's probability."""

    slopes: np.ndarray
    """Classes x features."""
    intercepts: np.ndarray

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Return classes x cells."""
        scores = self.slopes @ features.T + self.intercepts[:, None]
        scores -= scores.max(axis=0)
        # Smaller numbers would be subnormal, and slow.
        odds = np.exp(scores.clip(min=-30), out=scores)
        return odds / odds.sum(axis=0)


def fit_regression(features: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Regression:
    """Minimise the weighted cross-entropy with `targets`, which are classes x cells, under a ridge penalty."""
    shares = (weights / weights.sum()).astype(np.float32)
    penalty = _PENALTY / len(features)
    with serial_blas():
        mean = shares @ features
        centred = features - mean
        # The optimiser needs far fewer steps where features are uncorrelated, and each class is scaled by its size.
        variances, axes = np.linalg.eigh((centred.T * shares) @ centred)
        whitening = (axes / np.sqrt(variances.clip(min=0) + 1e-3)).astype(np.float32)
        white, squares = centred @ whitening, (whitening**2).sum(axis=0)
        sizes = targets @ shares + 1e-6
        steps = (sizes + 0.01) ** -0.5

        def regression_at(point: np.ndarray) -> Regression:
            table = point.reshape(len(targets), -1).astype(np.float32) * steps[:, None]
            return Regression(table[:, 1:], table[:, 0] + np.log(sizes))

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            regression = regression_at(point)
            probabilities = regression.probabilities(white)
            errors, ridge = (probabilities - targets) * shares, penalty * regression.slopes * squares
            value = (ridge * regression.slopes).sum() / 2 - (targets * np.log(probabilities)).sum(axis=0) @ shares
            gradient = np.c_[errors.sum(axis=1), errors @ white + ridge] * steps[:, None]
            return float(value), gradient.ravel().astype(np.float64)

        start = np.zeros(len(targets) * (1 + len(mean)))
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
        slopes, intercepts = regression_at(found.x)
        slopes = slopes @ whitening.T
        return Regression(slopes, intercepts - slopes @ mean)
