"""A column of `obs` as plots show it: each cell's group, and each group's colour and text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from .._adata.annotation import group_labels, marked
from .._adata.cell_types import CONFIRMED, SUGGESTED, CellTypes, type_keys, types_key
from .._adata.colours import PALETTE_KEY, type_colours
from .._adata.labels import colours_of, groups_of
from .._core.numeric.cross_counts import cross_counts
from .._naming.names import ARTEFACT
from .._utils.palette import NOISE, UNNAMED, USUAL_COLOURS

# A second type is named beside a cluster's commonest once it has this share of the cells.
_MINORITY_SHARE = 0.2


@dataclass(frozen=True)
class Groups:
    """The groups of one column."""

    cells: pd.Categorical
    colours: dict[str, str]
    labels: dict[str, str]
    headings: dict[str, str]
    """For clusters, the type or family that each is listed under."""

    @classmethod
    def read(cls, adata: AnnData, key: str) -> Groups:
        """Read any column. Among types, artefacts are a group of their own."""
        if key not in type_keys(adata):
            # Only shades of a number are drawn in their order.
            cells = groups_of(adata, key).as_unordered()
            return cls(cells, colours_of(adata, key), group_labels(adata, key), _headings(adata, key, cells))
        types = CellTypes.read(adata, key)
        cells = _with_artefacts(types)
        labels = dict(zip(cells.categories, _type_labels(types, cells).iloc[0], strict=True))
        return cls(cells, type_colours(adata, key, cells.categories), labels, {})

    def by_heading(self, names: Iterable[str]) -> list[str]:
        """Order groups so that those under one heading are together."""
        places = {heading: place for place, heading in enumerate(dict.fromkeys(self.headings.values()))}
        return sorted(names, key=lambda name: places.get(self.headings.get(name, ""), 0))


def type_captions(adata: AnnData, groupby: str, cell_type_key: str | None = None) -> dict[str, str]:
    """Say which type each group's cells have, or which two and in what shares. Empty if no cell was named."""
    if (key := types_key(adata, cell_type_key)) is None:
        return {}
    types, groups = CellTypes.read(adata, key), groups_of(adata, groupby)
    names = _with_artefacts(types)
    labels = _type_labels(types, names, groups)
    shares = cross_counts(groups, names) / groups.value_counts().to_numpy()[:, None]
    captions = {}
    for group, texts, row in zip(groups.categories, labels.to_numpy(), shares, strict=True):
        leading = np.argsort(-row, kind="stable")[:2]
        if row.any() and row.max() > 1 - _MINORITY_SHARE:
            captions[group] = texts[leading[0]]
        elif row.any():
            shown = [leading[0], *(second for second in leading[1:] if row[second] >= _MINORITY_SHARE)]
            captions[group] = ", ".join(f"{texts[column]} {row[column]:.0%}" for column in shown)
    return captions


def with_caption(group: str, caption: str, separator: str) -> str:
    """Write a group's name and then its type, unless the name already says it, as in "CD8 T cell.0"."""
    if not caption:
        return group
    if caption.casefold() in (group.casefold(), marked(group, SUGGESTED).casefold()):
        return caption
    whole = re.sub(r"(\.\d+)+$", "", group)
    if caption == whole:
        return group
    if caption == marked(whole, SUGGESTED):
        return marked(group, SUGGESTED)
    return group + separator + caption


def row_labels(adata: AnnData, groupby: str, cell_type_key: str | None = None) -> dict[str, str]:
    """Return each group's name with its type, for a row of a table."""
    if groupby in type_keys(adata) and cell_type_key in (None, groupby):
        return group_labels(adata, groupby)
    captions = type_captions(adata, groupby, cell_type_key)
    return {name: with_caption(name, captions.get(name, ""), "  ") for name in groups_of(adata, groupby).categories}


def _with_artefacts(types: CellTypes) -> pd.Categorical:
    """Return the types that have cells, with marked cells as the type "artefact".

    A person's own types come first, then the usual ones by lineage, then unclear cells and artefacts.
    """
    names = types.names
    last = [*sorted(UNNAMED), ARTEFACT]
    order = [*(name for name in USUAL_COLOURS if name not in last), *last]
    names = names.set_categories([name for name in names.categories if name not in order] + order)
    names = pd.Categorical.from_codes(
        np.where(types.artefact, len(names.categories) - 1, names.codes), names.categories
    )
    return names.set_categories(names.categories[names.value_counts().to_numpy() > 0])


def _type_labels(types: CellTypes, names: pd.Categorical, groups: pd.Categorical | None = None) -> pd.DataFrame:
    """Write each type for each group, or for all cells as one. It is marked until all those cells are confirmed."""
    if groups is None:
        groups = pd.Categorical.from_codes(np.zeros(len(names), np.int8), [""])
    open_cells = ~(types.confirmed | types.artefact)
    n_open = cross_counts(groups[open_cells], names[open_cells])
    suggested, confirmed = ([marked(name, status) for name in names.categories] for status in (SUGGESTED, CONFIRMED))
    return pd.DataFrame(np.where(n_open > 0, np.array(suggested, object), np.array(confirmed, object)))


def _headings(adata: AnnData, key: str, clusters: pd.Categorical) -> dict[str, str]:
    """Return each cluster's commonest type, or else its family. Other groups than clusters have none."""
    parent = adata.uns.get(PALETTE_KEY, {}).get(key, {}).get("parent")
    if parent is None:
        return {}
    if keys := type_keys(adata):
        parent = "cell_type" if "cell_type" in keys else keys[0]
        over = Groups.read(adata, parent)
        parents, labels = over.cells, over.labels
    elif parent == f"{key}_family" and parent in adata.obs:
        parents = groups_of(adata, parent)
        labels = {family: f"family {family}" for family in parents.categories}
    else:
        return {}
    counts = cross_counts(clusters, parents)
    # Marked cells decide only for a cluster that has no others.
    is_artefact = parents.categories == ARTEFACT
    counts[:, is_artefact] *= ~counts[:, ~is_artefact].any(axis=1, keepdims=True)
    # A tie goes to the first stored category, as it did when the cluster was given its hue.
    by_priority = np.argsort(groups_of(adata, parent).categories.get_indexer(parents.categories))
    texts = [labels[name] for name in parents.categories] + ["not named"]
    places = {
        cluster: by_priority[row[by_priority].argmax()] if row.any() and cluster != NOISE else len(row)
        for cluster, row in zip(clusters.categories, counts, strict=True)
    }
    return {cluster: texts[places[cluster]] for cluster in sorted(places, key=places.__getitem__)}
