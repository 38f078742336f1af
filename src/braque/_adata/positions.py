"""Where cells are: on the tissue, or on an embedding."""

import numpy as np
from anndata import AnnData

from .selection import matrix_at, require_cells


def shows_embedding(adata: AnnData, basis: str) -> bool:
    """Tell whether to draw an embedding. Only the default may be absent: a mistyped name must be an error."""
    return basis in adata.obsm or basis != "X_braque"


def positions_of(adata: AnnData, key: str = "spatial") -> np.ndarray:
    """Return the first two columns of `obsm[key]`. Cells without a position are NaN."""
    require_cells(adata)
    if key == "spatial" and key not in adata.obsm:
        raise KeyError("There is no obsm['spatial']: this needs each cell's x and y on the tissue.")
    positions = np.asarray(matrix_at(adata, f"obsm/{key}"), dtype=np.float64)
    if positions.ndim != 2 or positions.shape[1] < 2:
        raise ValueError(f"obsm[{key!r}] must have two columns, x and y, but its shape is {positions.shape}.")
    return np.where(np.isfinite(positions[:, :2]).all(axis=1, keepdims=True), positions[:, :2], np.nan)
