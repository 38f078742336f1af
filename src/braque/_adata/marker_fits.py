"""Fitting a mixture to each marker alone."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.numeric.threads import map_threads
from .._utils.messages import listed, log
from .labels import samples_of
from .selection import Selection

# In a smaller sample, a sparse marker is often constant by chance.
_MIN_SAMPLE_CELLS = 50


def fit_each_marker[Fit](
    adata: AnnData, chosen: Selection, sample_key: str | None, fit: Callable[[np.ndarray], Fit]
) -> tuple[dict[str, Fit], list[int]]:
    """Call `fit` on each marker's sorted values, less missing ones and samples in which it is constant.

    Also returns each marker's number of saturated cells, and logs those.
    """
    samples = samples_of(adata, sample_key)[chosen.cells]
    flat = _flat_in_samples(chosen, samples)

    def fit_column(column: int) -> tuple[Fit, int]:
        values = chosen.values[:, column]
        ordered = np.sort(values[~flat[samples.codes, column]] if flat[:, column].any() else values)
        ordered = ordered[: np.searchsorted(ordered, np.float32(np.inf))]
        return fit(ordered), _count_saturated(ordered)

    fits, n_saturated = zip(*map_threads(fit_column, range(len(chosen.markers))), strict=True)
    if saturated := [f"{marker}: {n:,}" for marker, n in zip(chosen.markers, n_saturated, strict=True) if n]:
        log.warning("Saturated cells, by marker: %s", ", ".join(saturated))
    return dict(zip(chosen.markers, fits, strict=True)), list(n_saturated)


def _flat_in_samples(chosen: Selection, samples: pd.Categorical) -> np.ndarray:
    """Tell, as samples x markers, where a marker is constant though it varies in another sample."""
    flat = np.zeros((len(samples.categories), len(chosen.markers)), bool)
    if len(flat) > 1:
        varies = np.zeros(len(chosen.markers), bool)
        for sample, rows in pd.Series(samples.codes).groupby(samples.codes).indices.items():
            values = chosen.values[rows]
            constant = ~(np.fmin.reduce(values) < np.fmax.reduce(values))
            flat[sample] = constant & (len(rows) >= _MIN_SAMPLE_CELLS)
            varies |= ~constant
        flat &= varies
    if flat.any():
        where = zip(chosen.markers, flat.T, strict=True)
        named = (f"{marker} in {listed(samples.categories[there], 3)}" for marker, there in where if there.any())
        log.warning("Left out of the fit where constant: %s", "; ".join(named))
    return flat


def _count_saturated(ordered: np.ndarray) -> int:
    """Count the cells at the maximum, if they are a pile: many, and far more than at the level below."""
    top = np.searchsorted(ordered, ordered[-1])
    at_top, below = len(ordered) - top, top - np.searchsorted(ordered, ordered[top - 1])
    return int(at_top) if at_top >= max(10, len(ordered) / 1000, 5 * below) else 0
