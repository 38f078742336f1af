"""Cells that are blank, or bright in most markers, as in holes, folds and saturated spots."""

import numpy as np

from .._core.arcsinh import even_sample
from .._core.numeric.kmeans import positions_by_value
from .._core.numeric.threads import map_blocks

# In a smaller panel, a real population can well have all markers or none.
_MIN_MARKERS = 8
_MIN_CELLS = 200
_SAMPLE_CELLS = 5000
# A marker adds at most this many times its usual bright value to a cell's brightness, so that no single one decides.
_LARGEST_SHARE = 3.0
# As multiples of the sample's median brightness.
_BLANK, _BRIGHT = 0.1, 3.5
_BRIGHT_MARKERS = 0.4


def likely_artefacts(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Tell which cells are. Each is compared with its own sample, unless that is tiny."""
    is_artefact = np.zeros(len(values), bool)
    if values.shape[1] >= _MIN_MARKERS:
        comparable = np.where(np.bincount(samples)[samples] >= _MIN_CELLS, samples + 1, 0)
        for rows in filter(len, positions_by_value(comparable)):
            is_artefact[rows] = _among(values, rows)
    return is_artefact


def _among(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    usual = np.nan_to_num(values[even_sample(rows, _SAMPLE_CELLS)])
    low, high, top = np.sort(usual.T, axis=1)[:, (np.array([0.05, 0.9, 0.97]) * len(usual)).astype(int)].T
    floor = np.minimum(low, 0)
    width = np.where(top > floor, top - floor, np.inf)
    if np.isfinite(width).sum() < _MIN_MARKERS:
        return np.zeros(len(rows), bool)

    def brightness(cells: np.ndarray) -> np.ndarray:
        return np.clip((cells - floor) / width, 0, _LARGEST_SHARE).sum(axis=1)

    typical = np.median(brightness(usual))

    def of_block(block: slice) -> np.ndarray:
        cells = values[rows[block]]
        own = brightness(cells)
        is_artefact = np.zeros(len(cells), bool)
        dim = np.flatnonzero(own < _BLANK * typical)
        # A rare marker adds nothing to the brightness, yet makes a cell real.
        is_artefact[dim] = (cells[dim] <= np.maximum(high, floor)).all(axis=1)
        strong = np.flatnonzero(own > _BRIGHT * typical)
        is_artefact[strong] = (cells[strong] > high).mean(axis=1) >= _BRIGHT_MARKERS
        return is_artefact

    return np.concatenate(map_blocks(of_block, len(rows)))
