"""A sample of cells that favours sparse regions, so that rare populations are in it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .kmeans import kmeans, nearest_centres, positions_by_value, squared_distances
from .threads import map_blocks

_N_REGIONS = 100
_PILOT_CELLS = 10_000
_OUTLYING_SHARE = 0.005
_FEWEST_IN_STRATUM = 5


@dataclass(frozen=True)
class LazyRows:
    """A table that is transformed only as its rows are read, so that no second copy of it is held."""

    values: np.ndarray
    transform: Callable[[np.ndarray], np.ndarray]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.transform(self.values[rows])

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the transformed table."""
        return len(self), self[:1].shape[1]


def sample_landmarks(
    points: np.ndarray | LazyRows, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw about `size` rows. Returns them in order, and the number of cells that each stands for.

    Half of the sample is uniform, and a quarter is shared equally among k-means regions. The last quarter goes to the
    cells farthest from any centre, which is where a population too rare to have a region lies.
    """
    n_cells = len(points)
    if size >= n_cells:
        return np.arange(n_cells), np.ones(n_cells)
    regions, distances = nearest_regions(points, rng)
    by_region = 1 / np.bincount(regions)[regions]
    ranks = np.empty(n_cells)
    ranks[np.argsort(-distances, kind="stable")] = np.arange(n_cells)
    by_distance = (ranks + _OUTLYING_SHARE * n_cells) ** -2
    shares = 2 / n_cells + by_region / by_region.sum() + by_distance / by_distance.sum()

    # Priority sampling: the threshold gives each drawn cell's chance of having been drawn.
    priorities = shares / (1 - rng.random(n_cells))
    order = np.argpartition(-priorities, size)
    rows = np.sort(order[:size])
    return rows, np.maximum(1, priorities[order[size]] / shares[rows])


def nearest_regions(points: np.ndarray | LazyRows, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's k-means region, and its squared distance from that region's centre."""
    pilot = points[rng.choice(len(points), min(len(points), _PILOT_CELLS), replace=False)]
    centres = kmeans(pilot, pilot[: min(_N_REGIONS, 1 + len(pilot) // 100)], n_rounds=4)
    # With a centre of its own, a very rare population would no longer stand out.
    sizes = np.bincount(nearest_centres(pilot, centres)[:, 0], minlength=len(centres))
    centres = centres[sizes >= sizes.mean() / 5]
    regions, distances = np.empty(len(points), np.int32), np.empty(len(points), np.float32)

    def measure(rows: slice) -> None:
        block = points[rows]
        nearest = nearest_centres(block, centres)
        regions[rows] = nearest[:, 0]
        distances[rows] = squared_distances(block, centres, nearest)[:, 0]

    map_blocks(measure, len(points))
    return regions, distances


def equal_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each set of equal rows, and each row's set."""
    # Adding 0 turns -0 into 0, whose bytes differ.
    as_bytes = np.ascontiguousarray(points + 0).view(f"V{points.itemsize * points.shape[1]}")
    return np.unique(as_bytes[:, 0], return_index=True, return_inverse=True)[1:]


def stratified_rows(strata: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw about `n_rows`, as many from each stratum as it allows. Also return how many rows each stands for."""
    members = [rows for rows in positions_by_value(strata) if len(rows)]
    sizes = np.sort([len(rows) for rows in members])
    # What small strata leave over goes to the others.
    quota = max(int(np.max((n_rows - (np.cumsum(sizes) - sizes)) / np.arange(len(sizes), 0, -1))), _FEWEST_IN_STRATUM)
    rng = np.random.default_rng(0)
    rows = np.sort(
        np.concatenate([rng.choice(own, quota, replace=False) if len(own) > quota else own for own in members])
    )
    return rows, np.maximum(np.bincount(strata)[strata[rows]] / quota, 1)
