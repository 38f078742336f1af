"""`tl.positivity`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._adata.gates import own_marker
from .._adata.positivity import (
    ALL_SAMPLES,
    KEY,
    STEP,
    Positivity,
    default_source,
    fit_positivity,
    layer_and_table,
    read_values,
    stored_positivity,
)
from .._adata.records import require_free, store
from .._adata.selection import Markers, Mask, place_of
from .._naming.names import as_labelled, parse_threshold
from .._naming.thresholds import NO_POPULATION
from .._tables.spreadsheet import Table, find_columns, text_cells
from .._utils.docs import shared_docs
from .._utils.messages import listed, log, require_known

_HEADINGS = {"marker": "markers?", "threshold": "thresholds?|gate|cutoff", "sample": "sample|image|imageid"}


@shared_docs
def positivity(
    adata: AnnData,
    *,
    thresholds: Mapping[str, float | str] | Table | None = None,
    layer: str | None = None,
    markers: Markers = None,
    mask_obs: Mask = None,
    sample_key: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Tell for each cell and marker whether it is positive.

    The network that names cells also gives each value a probability to be positive, and a marker's threshold lies where
    the fewest cells are expected on its wrong side. A marker without a positive population is positive nowhere. A
    sample gets its own threshold if the cells whose type lacks or has the marker show that its staining differs.
    :func:`braque.tl.gate` uses these thresholds, and :func:`braque.tl.annotate` holds its names to those that you set.

    Parameters
    ----------
    {adata}
    thresholds
        Your own, in the values' units: a dict by marker; or a file or DataFrame with the columns `marker`, `threshold`
        and optionally `sample`, such as an edited :func:`braque.get.thresholds`. They stay in later calls, until you
        set them to `"auto"`.
    layer
        The layer that holds the intensities. By default `X`, or the layer that :func:`braque.run` was given.
    markers
        The markers to use. By default `var["is_marker"]` if present, else all.
    {mask_obs}
    {sample_key}
    {copy}

    Returns
    -------
    The new AnnData if `copy`, else None. Sets:

    `layers["positive"]`
        Booleans. Other variables and cells, and missing values, are False.
    `uns["positive"]`
        The `table` of thresholds that :func:`braque.get.thresholds` describes.

    Examples
    --------
    >>> adata = bq.datasets.lymph_node(500, 20)
    >>> bq.tl.positivity(adata, thresholds={"CD20": 150})
    >>> cd20 = adata[:, "CD20"]
    >>> bool((cd20.layers["positive"] == (cd20.X > 150)).all())
    True
    """
    require_free(adata, f"layers/{KEY}", f"uns/{KEY}")
    stored = stored_positivity(adata)
    source = place_of(layer, default=default_source(adata))
    if stored is not None and sample_key is None and stored.sample_key in adata.obs:
        sample_key = stored.sample_key
    chosen = read_values(adata, source, markers, mask_obs)
    fitted = fit_positivity(adata, chosen, sample_key, stored.manual if stored and stored.source == source else {})
    if thresholds is not None:
        fitted = replace(fitted, manual=_with_manual(adata, fitted, stored, thresholds))
    positive, table = layer_and_table(adata, fitted, chosen)
    if len(lacking := table["marker"][table["status"] == NO_POPULATION].unique()):
        log.warning("No positive population, so positive nowhere: %s", listed(lacking, 100))
    return store(
        adata,
        KEY,
        step=STEP,
        params={"sample_key": sample_key},
        fields={**chosen.fields, "table": table, "staining": fitted.fields()},
        outputs={f"layers/{KEY}": positive},
        copy=copy,
    )


def _with_manual(
    adata: AnnData, fitted: Positivity, stored: Positivity | None, given: Mapping[str, float | str] | Table
) -> dict[tuple[str, str], float]:
    """Add a person's thresholds to the earlier ones. A row that repeats a sample's threshold says nothing."""
    if isinstance(given, Mapping):
        given = pd.DataFrame(list(given.items()), columns=["marker", "threshold"], dtype=object)
    cells, origin = text_cells(given, "table of thresholds")
    table = find_columns(cells, origin, _HEADINGS, required=["marker", "threshold"])
    table["sample"] = as_labelled(list(table["sample"]), fitted.samples)
    require_known(set(table["sample"]) - {""}, fitted.samples, "sample")
    own_names = {marker: own_marker(adata, marker) for marker in table["marker"].unique()}
    require_known(own_names.values(), fitted.markers, "chosen marker")
    shown = pd.DataFrame((stored or fitted).cutoffs, (stored or fitted).samples, (stored or fitted).markers)
    is_exported = "status" in cells.columns
    manual = dict(fitted.manual)
    for row, sample, marker, text in table[["sample", "marker", "threshold"]].itertuples():
        marker, value = own_names[marker], parse_threshold(text, f"{origin}, row {row}")
        if is_exported and np.isclose(value, shown.get(marker, {}).get(sample, np.nan), rtol=1e-6, atol=0):
            continue
        if not sample:
            manual = {cell: earlier for cell, earlier in manual.items() if cell[1] != marker}
        manual[sample or ALL_SAMPLES, marker] = value
    # Under a threshold for all samples, "auto" for one of them must stay as an exception.
    return {cell: value for cell, value in manual.items() if not np.isnan(value) or cell[0] != ALL_SAMPLES}
