"""`tl.gate`."""

from collections.abc import Mapping, Sequence

import numpy as np
from anndata import AnnData

from .._adata.answers import respelt
from .._adata.cell_types import STEP, CellTypes, claim_types, types_key, write_types
from .._adata.definitions import groups_within
from .._adata.gates import gated_cells, own_marker, with_gate
from .._adata.labels import as_names
from .._adata.positivity import default_source
from .._adata.records import records_of, undone_on_failure
from .._adata.stored_rules import gate_fields, stored_gates
from .._naming.names import AUTO, Condition, Gate, parse_threshold
from .._tables.spreadsheet import as_text
from .._utils.docs import shared_docs
from .._utils.messages import log
from ._annotate import annotate

type Limits = Mapping[str, float | str] | Sequence[str] | str | None


@shared_docs
def gate(
    adata: AnnData,
    name: str,
    *,
    within: Sequence[str] | str | None = None,
    above: Limits = None,
    below: Limits = None,
    groupby: str | None = None,
    cell_type_key: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Name the cells that meet some thresholds, as a person's confirmed word.

    The other cells keep their names, and cells marked as artefacts are left alone. :func:`braque.tl.transfer` applies
    the gate to new cells. To take it back, give its name an empty one: `annotate(adata, names={"Treg": ""})`.

    Parameters
    ----------
    adata
        A result of :func:`braque.tl.annotate`, which is run first if it has not been.
    name
        What to call the cells. `"artefact"` marks them as artefacts.
    within
        The types, with their subtypes, or else the clusters to look in. By default all cells.
    above, below
        Thresholds by marker, in the values' units. `"auto"`, or a marker's name alone, takes each sample's threshold
        from :func:`braque.get.thresholds`. A cell must be over all of `above`, and at or under all of `below`.
    groupby
        The column of `obs` that holds `within`, if it is neither the types nor the clusters.
    cell_type_key
        The `key_added` of :func:`braque.tl.annotate`, if the cells were named more than once.
    {copy}

    Returns
    -------
    The new AnnData if `copy`, else None. Sets the gated cells' `obs["cell_type"]`, with the status `"confirmed"`.

    Examples
    --------
    >>> adata = bq.run(bq.datasets.lymph_node(500, 20), copy=True)
    >>> bq.tl.gate(adata, "Treg", within="CD4 T cell", above={"FoxP3": "auto"})
    >>> set(adata.obs["cell_type_status"][adata.obs["cell_type"] == "Treg"])
    {'confirmed'}
    """
    if not (name := as_text(name)):
        raise ValueError("A gate needs a name for its cells.")
    conditions = (*_conditions(adata, above, is_above=True), *_conditions(adata, below, is_above=False))
    if not conditions:
        raise ValueError("A gate needs at least one marker in above= or below=.")
    key = claim_types(adata, cell_type_key or types_key(adata, None))[0]
    adata = adata.to_memory(copy=True) if copy else adata
    with undone_on_failure(adata):
        if key not in records_of(adata, STEP) or key not in adata.obs:
            annotate(adata, key_added=key, groupby=None if groupby == key or "braque" in adata.obs else groupby)
        record, types = records_of(adata, STEP)[key], CellTypes.read(adata, key)
        drawn = Gate(respelt(name, types), conditions, source=default_source(adata))
        if within is not None:
            column, groups = groups_within(adata, key, within, groupby)
            drawn = drawn._replace(within=tuple(groups), groupby="" if column == key else column)
        cells = gated_cells(adata, drawn, types.names) & ~types.artefact
        if cells.any():
            log.info("Named %s cells %r.", f"{np.count_nonzero(cells):,}", drawn.name)
        else:
            log.warning("No cell is in the gate %r.", drawn.name)
        write_types(adata, key, with_gate(types, drawn, cells), **gate_fields([*stored_gates(record), drawn]))
    return adata if copy else None


def _conditions(adata: AnnData, limits: Limits, is_above: bool) -> list[Condition]:
    if limits is None:
        return []
    by_marker = limits if isinstance(limits, Mapping) else dict.fromkeys(as_names(limits), AUTO)
    return [
        Condition(own_marker(adata, marker), is_above, parse_threshold(str(limit), repr(marker)))
        for marker, limit in by_marker.items()
    ]
