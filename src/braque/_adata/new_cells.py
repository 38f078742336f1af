"""Each fitted step, applied to new cells. The functions are named for their steps.

They import their algorithms when called, since even reading a file consults the table of steps.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import pandas as pd

from .._utils.messages import require_known
from .records import Record


class NewCells(Protocol):
    """What a step may ask of the cells, besides their values."""

    def groups(self, key: str) -> pd.Categorical:
        """Return a column of their `obs`."""

    def batches(self, key: str | None) -> pd.Categorical:
        """Return that column if they have it, or else their samples."""

    def without_gains(self, values: np.ndarray, record: Record) -> np.ndarray:
        """Match their samples to the record's template, keep the gains found, and return the corrected values."""


type Apply = Callable[[np.ndarray, Record, NewCells], np.ndarray]


def correct_gains(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Bring each new sample to the reference's staining."""
    return cells.without_gains(values, record)


def arcsinh(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Transform with the stored cofactors."""
    from .._core.arcsinh import compress

    return compress(values, record["cofactors"])


def sinh(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Return to the original units."""
    from .._core.arcsinh import decompress

    return decompress(values, record["cofactors"])


def correct_batches(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Correct each new batch onto the reference."""
    from .._core.cycombine.correction import correct_new_batch
    from .._core.numeric.kmeans import positions_by_value
    from .models import stored_correction

    params = record["params"]
    levels = None
    if "covariate_key" in params:
        covariate = cells.groups(params["covariate_key"])
        require_known(covariate.unique(), record["levels"], f"{params['covariate_key']} in the reference like")
        levels = covariate.set_categories(record["levels"]).codes
    model = stored_correction(record)
    corrected = np.empty_like(values)
    for rows in filter(len, positions_by_value(cells.batches(params["batch_key"]).codes)):
        corrected[rows] = correct_new_batch(values[rows], model, None if levels is None else levels[rows])
    is_kept = np.isin(record["markers"], record["uncorrected_markers"])
    corrected[:, is_kept] = values[:, is_kept]
    return corrected


def gmm_expand(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Compute memberships in the stored mixtures."""
    from .._core.mixture.memberships import expand, membership_lines
    from .models import stored_fits

    lines = [membership_lines(fit, str(record["params"]["encoding"])) for fit in stored_fits(record).values()]
    return expand(values, lines, np.ones(len(values), bool))


def lognormal_shrinkage(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Shrink towards the stored components."""
    from .._core.lognormal_shrinkage import shrink
    from .models import stored_shrinkage

    return shrink(values, list(stored_shrinkage(record).values()))


def embed(values: np.ndarray, record: Record, cells: NewCells) -> np.ndarray:
    """Place cells among the stored landmarks."""
    from .._core.embedding import place

    return place(values, record["landmark_values"], record["landmark_positions"], int(record["placing_neighbors"]))
