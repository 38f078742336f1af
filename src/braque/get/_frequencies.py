"""`get.frequencies`."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from .._adata.frequencies import measured_counts
from .._adata.labels import samples_of
from .._adata.sample_tables import types_column
from .._utils.docs import shared_docs


@shared_docs
def frequencies(
    adata: AnnData,
    groupby: str | None = None,
    *,
    within: Sequence[str] | str | None = None,
    counts: bool = False,
    sample_key: str | None = None,
) -> pd.DataFrame:
    """Return each type's share of each sample's cells.

    Artefacts and cells without a label are left out. Unclear cells count, as a type of their own.

    Parameters
    ----------
    adata
        Labelled cells, or the sample that :func:`braque.cohort` returns, which gives the counts of all its slides.
    groupby
        The column of `obs` that holds the types; by default `"cell_type"`, whoever wrote it.
    within
        Take shares of this parent type, such as `"T cell"`, or of several. A type includes those below it in the tree,
        and those that were gated from it.
    counts
        Return numbers of cells.
    {sample_key}

    Returns
    -------
    Samples x types. A type is NaN in a sample that has none of it and did not measure the marker that defines it.

    Examples
    --------
    >>> adata = bq.datasets.study(n_patients=4, n_cells=300)
    >>> shares = bq.get.frequencies(adata, "label", within=["Naive B", "Memory B"], sample_key="patient")
    >>> shares.shape
    (4, 2)
    """
    table = measured_counts(adata, types_column(adata, groupby), samples_of(adata, sample_key), within)
    table = table.rename_axis(sample_key or "sample")
    return table if counts else table.div(table.sum(axis="columns"), axis="index")
