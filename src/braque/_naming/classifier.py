"""The classifier that names every cell: fitted to the probabilities, or the names, of a few thousand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .gating import Gating
from .regression import Ranges, Regression, fit_regression
from .tree import Lineage, Prediction, Tree

# A class is left out unless it is this probable in some cell.
_LEAST_PROBABILITY = 0.05


@dataclass(frozen=True)
class Classifier:
    """A regression from gain-corrected values to classes. A type may have several, and unclear cells have one too."""

    ranges: Ranges
    classes: list[Lineage]
    regression: Regression

    @classmethod
    def fit(
        cls, ranges: Ranges, values: np.ndarray, classes: Sequence[Lineage], targets: np.ndarray, weights: np.ndarray
    ) -> Classifier:
        """Learn `targets`, which are probabilities as classes x cells."""
        is_kept = targets.max(axis=1) >= min(_LEAST_PROBABILITY, targets.max())
        targets = targets[is_kept] + 1e-9
        regression = fit_regression(ranges.features(values), targets / targets.sum(axis=0), weights)
        return cls(ranges, [own for own, kept in zip(classes, is_kept, strict=True) if kept], regression)

    @cached_property
    def tree(self) -> Tree:
        """The types that it can give."""
        return Tree(self.classes)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Turn cells x markers into classes x cells."""
        return self.regression.probabilities(self.ranges.features(values))

    def predict(self, values: np.ndarray, checks: Gating | None = None, levels: np.ndarray | None = None) -> Prediction:
        """Name cells x markers. A cell whose `levels` do not meet the `checks` of a type keeps the parent."""
        allowed = None
        if checks is not None and levels is not None:
            by_lineage: dict[Lineage, np.ndarray] = {(): np.ones(len(values), bool)}
            for lineage in self.tree.lineages.values():
                for depth in range(1, len(lineage) + 1):
                    if (own := lineage[:depth]) not in by_lineage:
                        by_lineage[own] = by_lineage[own[:-1]] & checks.allows(own, levels.T)
            allowed = np.array([by_lineage[self.tree.lineages[name]] for name in self.tree.names])
        return self.tree.narrowest(self.probabilities(values), allowed)


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Return classes x cells."""
    return (np.arange(n_classes)[:, None] == codes).astype(np.float32)
