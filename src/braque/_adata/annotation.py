"""The cells' types as a cluster, a legend or an export shows them."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.numeric.cross_counts import cross_counts
from .._naming.tree import UNCLEAR
from .cell_types import CONFIRMED, SUGGESTED, CellTypes, type_keys, types_key
from .labels import groups_of

_NOT_TEXT = ["n_cells", "n_confirmed", "artefact"]


def cluster_types(types: CellTypes, clusters: pd.Categorical) -> pd.DataFrame:
    """Summarise the types of each cluster's cells. Clusters without a named cell are left out.

    `cell_type` is the commonest name, and `n_confirmed` counts the cells that are confirmed under it. `status` is
    confirmed once every cell is, and `artefact` true if most are marked. `confirmed` lists all confirmed names.
    """
    names = types.names.categories
    counts = pd.DataFrame(cross_counts(clusters, types.names), clusters.categories, names)
    confirmed = pd.DataFrame(cross_counts(clusters[types.confirmed], types.names[types.confirmed]), counts.index, names)
    sizes = clusters.value_counts().to_numpy()
    n_marked = clusters[types.artefact].value_counts().to_numpy()
    rows = {}
    for cluster, size, marked_cells in zip(counts.index, sizes, n_marked, strict=True):
        if counts.loc[cluster].any():
            held = confirmed.loc[cluster].sort_values(ascending=False, kind="stable")
            name = counts.loc[cluster].idxmax()
            listing = "; ".join(f"{other} ({count:,})" for other, count in held[held > 0].items())
            status = CONFIRMED if held.sum() == size else SUGGESTED
            rows[cluster] = (name, status, 2 * marked_cells > size, held[name], listing)
    columns = ["cell_type", "status", "artefact", "n_confirmed", "confirmed"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), object), columns)
    return table.astype({"artefact": bool, "n_confirmed": np.int64})


def names_table(
    types: CellTypes, clusters: pd.Categorical, sizes: pd.Series, suggestions: pd.DataFrame
) -> pd.DataFrame:
    """Return a row per cluster: what its cells are called, and what the rules make of it."""
    unnamed = {"status": SUGGESTED, "artefact": False, "n_confirmed": 0, "confirmed": ""}
    table = pd.DataFrame({"n_cells": sizes, "cell_type": suggestions["suggestion"], **unnamed}, sizes.index)
    named = cluster_types(types, clusters)
    table.loc[named.index, named.columns] = named
    return table.join(suggestions).rename_axis("cluster")


def by_cluster(table: pd.DataFrame) -> pd.DataFrame:
    """Index a stored table by cluster, with its text as it was before a file made categories of it."""
    return table.astype(dict.fromkeys(table.columns.difference(_NOT_TEXT), str)).set_index("cluster")


def current_types(adata: AnnData, cell_type_key: str | None) -> CellTypes | None:
    """Return the cells' types, or None if they were never named."""
    key = types_key(adata, cell_type_key)
    return None if key is None else CellTypes.read(adata, key)


def current_names(adata: AnnData, groupby: str, cell_type_key: str | None = None) -> pd.DataFrame | None:
    """Return the `cell_type` and `status` of each group in a column, or None if the cells were never named."""
    if (types := current_types(adata, cell_type_key)) is None:
        return None
    groups = groups_of(adata, groupby)
    table = cluster_types(types, groups)[["cell_type", "status"]].reindex(groups.categories)
    return table.fillna({"cell_type": UNCLEAR, "status": SUGGESTED})


def marked(name: str, status: str) -> str:
    """Write a type so that a suggestion cannot pass for a person's word."""
    return name if status == CONFIRMED or name == UNCLEAR else f"{name} ({SUGGESTED})"


def group_labels(adata: AnnData, key: str) -> dict[str, str]:
    """Return how to write each group of a column. A type is marked until all of its cells are confirmed."""
    labels = {name: name for name in groups_of(adata, key).categories}
    if key in type_keys(adata):
        types = CellTypes.read(adata, key)
        labels |= {name: marked(name, SUGGESTED) for name in types.names[~types.confirmed].dropna().unique()}
    return labels
