"""`get.quality`."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._adata.cell_types import DEFAULT_KEY, artefacts_of, types_key
from .._adata.cohort_tables import cohort_table, is_cohort_sample
from .._adata.labels import groups_of, samples_of
from .._adata.records import records_of
from .._adata.selection import require_cells
from .._adata.staining import BRIGHT, DIM, HIGH_BACKGROUND, staining_table
from .._naming.thresholds import NO_POSITIVE_CELLS, NOT_MEASURED
from .._naming.tree import UNCLEAR
from .._utils.docs import shared_docs
from ..pp._flag_events import event_flags

PROBLEMS = (NOT_MEASURED, NO_POSITIVE_CELLS, HIGH_BACKGROUND, DIM, BRIGHT)


@shared_docs
def quality(adata: AnnData) -> pd.DataFrame:
    """Return a row per sample: its cells, the shares that are in doubt, and the stains that stand out.

    Parameters
    ----------
    adata
        Cells with `obs["sample"]`, or the sample that :func:`braque.cohort` returns.

    Returns
    -------
    `n_cells`, and as shares of them `share_artefact` and, once cells are named, `share_unclear`. Where a cytometer's
    channels allow, `share_bead`, `share_doublet` and `share_dead`, as in :func:`braque.pp.flag_events`. Then the
    markers that have each status of :func:`braque.get.staining`, joined by `"; "`: `not_measured`,
    `no_positive_cells`, `high_background`, `dim` and `bright`.

    Examples
    --------
    >>> table = bq.get.quality(bq.datasets.study(n_patients=4, n_cells=300))
    >>> table.loc["P04_2", "not_measured"]
    'FoxP3'
    """
    return with_stains(cell_quality(adata), staining_table(adata))


def cell_quality(adata: AnnData) -> pd.DataFrame:
    """Return each sample's number of cells, and the shares of them that are in doubt."""
    require_cells(adata)
    samples = samples_of(adata, None)
    if is_cohort_sample(adata):
        return cohort_table(adata, "quality", samples).set_index("sample").reindex(samples.categories.rename("sample"))
    doubtful = {"artefact": artefacts_of(adata)}
    if key := types_key(adata, None) or (DEFAULT_KEY if DEFAULT_KEY in adata.obs else None):
        doubtful["unclear"] = groups_of(adata, key).isin([UNCLEAR]) & ~doubtful["artefact"]
    flagged = [key for key in records_of(adata, "pp.flag_events") if key in adata.obs]
    events = pd.Categorical(adata.obs[flagged[0]]) if flagged else event_flags(adata, samples)
    doubtful |= {flag: events == flag for flag in events.categories[1:]}
    sizes = np.bincount(samples.codes)
    shares = {f"share_{name}": np.bincount(samples.codes, cells) / sizes for name, cells in doubtful.items()}
    return pd.DataFrame({"n_cells": sizes, **shares}, samples.categories.rename("sample"))


def with_stains(cells: pd.DataFrame, staining: pd.DataFrame) -> pd.DataFrame:
    """Add a column for each problem, with the markers that have it."""
    for problem in PROBLEMS:
        markers = staining[staining["status"] == problem].groupby("sample")["marker"].agg("; ".join)
        cells = cells.assign(**{problem.replace(" ", "_"): markers.reindex(cells.index, fill_value="")})
    return cells
