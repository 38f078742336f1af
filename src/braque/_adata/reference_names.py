"""What a reference's names say of its clusters, for new cells to inherit."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.numeric.cross_counts import cross_counts
from .._naming.evidence import SUGGESTION_COLUMNS
from .._naming.names import Gate
from .._naming.tree import UNCLEAR
from .annotation import by_cluster, cluster_types
from .cell_types import CONFIRMED, DEFAULT_KEY, STEP, SUGGESTED, CellTypes, type_keys
from .labels import groups_of
from .records import Record, is_users, records_of
from .stored_rules import definition_fields, stored_definitions, stored_gates

# A few cells that were named otherwise leave a cluster's name a person's word. More make it only a suggestion.
# An artefact mark needs the same share to pass to new cells.
_CONFIRMED_SHARE = 0.9
_FEWEST_IN_PART = 10


class ReferenceNames(NamedTuple):
    """A reference's names, by cluster."""

    key: str
    """The column that it has them in."""
    groupby: str
    """The column of its clusters."""
    record: Record
    table: pd.DataFrame
    order: list[str]
    """Its types, in the order that gives them their colours."""
    fields: dict[str, Any]
    """What the query's record keeps."""
    gates: list[tuple[Gate, list[str]]]
    """Its gates, each with the clusters in which it no longer holds."""
    taught: pd.Categorical | None
    """The names of its cells, but for artefacts and gated ones. None if it has no such cell."""
    has_parts: bool
    """Whether a person named parts of clusters."""


def reference_names(reference: AnnData, groupby: str) -> ReferenceNames | None:
    """Name each cluster of a reference's model by its cells, or by the stored table if it has none there."""
    records = records_of(reference, STEP)
    if not (keys := sorted({*type_keys(reference), *records})):
        return None
    key = DEFAULT_KEY if DEFAULT_KEY in keys else keys[0]
    record = records.get(key, {})
    fitted = records_of(reference)[groupby]
    clusters = pd.Index([str(number) for number in range(fitted["model"]["clusters"].max() + 1)], name="cluster")
    unnamed = {"n_cells": 0, "cell_type": UNCLEAR, "status": SUGGESTED, "artefact": False}
    table = pd.DataFrame(unnamed | dict.fromkeys(SUGGESTION_COLUMNS, "") | {"suggestion": UNCLEAR}, clusters)
    if record.get("clustering") == fitted["labels_fingerprint"]:
        table = by_cluster(record["table"])[table.columns]
    order: list[str] = []
    taught, has_parts = None, False
    # A gate within clusters that have since been made anew cannot be found again.
    gates: list[tuple[Gate, list[str]]] = [
        (gate, [])
        for gate in stored_gates(record)
        if not gate.groupby.startswith(groupby) or record["clustering"] == fitted["labels_fingerprint"]
    ]
    if key in reference.obs and groupby in reference.obs:
        if is_users(reference, f"obs/{groupby}"):
            raise ValueError(
                f"The labels in the reference's obs[{groupby!r}] were changed, so its names no longer lead to its "
                "clusters. Rerun braque.tl.cluster on it; its names will stay."
            )
        types = CellTypes.read(reference, key)
        groups = groups_of(reference, groupby)
        is_gated = types.confirmed & types.names.isin([gate.name for gate, _ in gates])
        gates = [
            (gate, _clusters_without(gate, types, groups)) for gate, _ in gates if gate.name in types.names[is_gated]
        ]
        # A gate's cells get their name from the gate, so the rest of a cluster decides its own.
        has_others = groups.isin(groups[~is_gated].dropna().unique())
        rest = groups.copy()
        rest[is_gated & has_others] = np.nan
        named = cluster_types(types, rest)
        needed = _CONFIRMED_SHARE * rest.value_counts()[named.index].to_numpy()
        is_confirmed = named["n_confirmed"] >= needed
        named["artefact"] = rest[types.artefact].value_counts()[named.index].to_numpy() >= needed
        named["status"] = np.where(is_confirmed, CONFIRMED, SUGGESTED)
        in_part = types.confirmed & ~is_gated & ~types.artefact & groups.isin(named.index[~is_confirmed])
        has_parts = bool((cross_counts(groups[in_part], types.names[in_part]) >= _FEWEST_IN_PART).any())
        codes = np.where(is_gated | types.artefact, -1, types.names.codes)
        taught = pd.Categorical.from_codes(codes, types.names.categories) if (codes >= 0).any() else None
        columns = ["cell_type", "status", "artefact"]
        table.loc[named.index, columns] = named[columns]
        order = list(types.names.categories)
    fields = {"table": table.reset_index(), **definition_fields(stored_definitions(record))}
    order = list(dict.fromkeys([*order, *table["cell_type"]]))
    return ReferenceNames(key, groupby, record, table, order, fields, gates, taught, has_parts)


def _clusters_without(gate: Gate, types: CellTypes, groups: pd.Categorical) -> list[str]:
    """List the clusters in which a later word has replaced a gate: all their cells are confirmed under other names."""
    is_open = ~types.confirmed | types.names.isin([gate.name])
    return list(groups.categories.difference(groups[is_open].dropna().unique()))
