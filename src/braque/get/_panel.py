"""`get.panel`."""

import pandas as pd
from anndata import AnnData

from .._adata.panel import panel_of


def panel(adata: AnnData) -> pd.DataFrame:
    """Return what the plots and the report say of each marker.

    Parameters
    ----------
    adata
        Cells x markers. What :func:`braque.io.read_panel` has not given comes from a shipped, model-written table.

    Returns
    -------
    A table indexed by `marker`, with its `name`, `meaning` and `diagnostic`. It can be edited and read as a panel.
    """
    return panel_of(adata, adata.var_names.unique()).rename_axis("marker")
