"""A scale from 0 to 1 on which a marker's dim and bright cells can both be seen."""

from typing import NamedTuple

import numpy as np

from .arcsinh import choose_cofactors, compress

_FITTED_CELLS = 20_000
_CLIPPED_SHARE = 0.001


class DisplayScale(NamedTuple):
    """Each column's arcsinh cofactor, and the compressed values that map to 0 and 1."""

    cofactors: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> DisplayScale:
        """Fit the scale to cells x markers, leaving the most extreme cells off its ends."""
        sample = np.ascontiguousarray(values[:: 1 + len(values) // _FITTED_CELLS])
        cofactors = choose_cofactors(sample)
        compressed = compress(sample, cofactors)
        low, high = np.quantile(compressed, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], axis=0)
        high = np.where(high > low, high, compress(values.max(axis=0), cofactors))
        return cls(cofactors, low.astype(np.float32), np.where(high > low, high, low + 1).astype(np.float32))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Put values on the scale."""
        return np.clip((compress(values, self.cofactors) - self.low) / (self.high - self.low), 0, 1)

    def values_at(self, positions: list[float]) -> np.ndarray:
        """Return the original values at points of the scale, as points x markers."""
        return np.sinh(self.low + np.outer(positions, self.high - self.low)) * self.cofactors
