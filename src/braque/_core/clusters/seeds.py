"""Where clusters start: at the density peaks of the map, and in the pieces of repeated halving."""

import heapq

import numpy as np

from ..density import density_clusters
from ..kmeans import positions_by_value
from .components import WeightedCells
from .tree import merge_cost

_PEAK_CELLS = 10
_MIN_CELLS_TO_HALVE = 4
_AXIS_CELLS = 2000


def density_peaks(positions: np.ndarray) -> np.ndarray:
    """Label the cells at each peak of the map, and the others -1."""
    return density_clusters(positions, _PEAK_CELLS, leaves=True)


def bisect(cells: WeightedCells, labels: np.ndarray, n_pieces: int) -> np.ndarray:
    """Add pieces to those in `labels`, always making the cut that parts most. No chance is involved."""
    labels, new = labels.copy(), positions_by_value(labels)
    cuts: list[tuple[float, int, np.ndarray, np.ndarray]] = []
    for label in range(len(new), n_pieces):
        for rows in new:
            if cut := _best_cut(cells, rows):
                heapq.heappush(cuts, (-cut[0], rows[0], rows[cut[1]], rows[~cut[1]]))
        if not cuts:
            break
        new = list(heapq.heappop(cuts)[2:])
        labels[new[1]] = label
    return labels


def _best_cut(cells: WeightedCells, rows: np.ndarray) -> tuple[float, np.ndarray] | None:
    """Run 2-means from the main axis. Returns the cost of undoing the cut, and each row's side."""
    if len(rows) < _MIN_CELLS_TO_HALVE:
        return None
    some = rows[:: 1 + len(rows) // _AXIS_CELLS]
    weights = cells.weights[some].astype(np.float32)
    origin = weights @ cells.points[some] / weights.sum()
    centred = cells.points[some] - origin
    axis, threshold = np.linalg.eigh((centred.T * weights) @ centred)[1][:, -1], 0.0
    for _ in range(4):
        side = centred @ axis > threshold
        if side.all() or not side.any():
            return None
        upper, lower = ((weights * half) @ centred / (weights @ half) for half in (side, ~side))
        axis = upper - lower
        threshold = (upper + lower) @ axis / 2
    side = (cells.points[rows] - origin) @ axis > threshold
    if side.all() or not side.any():
        return None
    return float(merge_cost(cells.weights[rows] @ side, cells.weights[rows] @ ~side, axis @ axis)), side
