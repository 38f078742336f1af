"""The names that new cells inherit from a reference."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.numeric.sampling import stratified_rows
from .._naming.classifier import Classifier
from .._naming.tree import UNCLEAR
from .._utils.messages import log
from .cell_types import CONFIRMED, CellTypes
from .gains import gains_at
from .gates import gated_cells, with_gate
from .labels import clustering_id, groups_of, label_cells
from .naming import TRAINING_CELLS, Cells, Suggested
from .panel import panel_types, spellings_of
from .positivity import Positivity, positivity_for, stored_positivity, uncorrected
from .reference_names import ReferenceNames
from .selection import Selection, select
from .stored_classifier import stored_classifier
from .stored_rules import gate_fields, stored_definitions

# Gains beyond this factor are other units, not other staining, and a person's numbers must follow them.
_OTHER_UNITS = 3.0


def inherit_names(
    query: AnnData, reference: AnnData, names: ReferenceNames, types: CellTypes, groupby: str, key: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the fields and outputs of the query's record. `obs[groupby]` holds its clusters.

    Cells of a confirmed cluster get its name, and gates apply as they did. The classifier suggests the other names.
    """
    clusters, table = groups_of(query, groupby), names.table
    confirmed = np.asarray(clusters.isin(table.index[table["status"] == CONFIRMED]))
    artefact = np.asarray(clusters.isin(table.index[table["artefact"]]))
    inherited = CellTypes(label_cells(table["cell_type"], clusters), confirmed, np.zeros_like(confirmed), artefact)
    fields = {**names.fields, "clustering": clustering_id(query, groupby)}
    predicted = _predicted(query, reference, names, clusters)
    positivity = None
    if predicted is not None:
        suggested, positivity = predicted
        inherited = inherited.suggest(suggested.names)
        fields["staining"] = positivity.fields()
    gates = []
    for gate, skipped in names.gates:
        gate = gate._replace(groupby=groupby) if gate.groupby == names.groupby else gate
        if gate.groupby and gate.groupby not in query.obs:
            log.warning("The gate %r is not applied, since the new cells have no obs[%r].", gate.name, gate.groupby)
            continue
        if not _has_values(query, gate.source):
            gate = gate._replace(source=uncorrected(reference, gate.source))
        if positivity is not None and gate.source == positivity.source:
            scaled = (own._replace(threshold=own.threshold * _units(positivity)) for own in gate.conditions)
            gate = gate._replace(conditions=tuple(scaled))
        cells = gated_cells(query, gate, inherited.names, positivity) & clusters.notna() & ~clusters.isin(skipped)
        # A gate within a cluster may have saved a part of it from being an artefact.
        cells &= ~inherited.artefact | (gate.groupby == groupby)
        inherited = with_gate(inherited, gate, cells)
        gates.append(gate)
    fields |= gate_fields(gates)
    types = types.inherit(inherited.names, inherited.confirmed, inherited.artefact)
    if predicted is None:
        return fields, types.outputs(query, key, names.order)
    return fields, suggested.outputs(query, key, types, names.order)


def _predicted(
    query: AnnData, reference: AnnData, names: ReferenceNames, clusters: pd.Categorical
) -> tuple[Suggested, Positivity] | None:
    """Apply the reference's classifier. None if it has none, or if the query lacks the values that it reads."""
    if "staining" not in names.record or clusters.isna().all():
        return None
    theirs = Positivity.from_fields(names.record["staining"])
    own_names = spellings_of(reference).match(theirs.markers, query.var_names)
    if len(set(own_names.values())) < len(theirs.markers) or not _has_values(query, theirs.source):
        return None
    if (classifier := _classifier(reference, names, theirs)) is None:
        return None
    chosen = _read(query, theirs.source, list(own_names.values()), clusters.codes >= 0)
    positivity = theirs.for_new_cells(query, chosen, theirs.sample_key if theirs.sample_key in query.obs else None)
    units = _units(positivity)
    manual = {
        (sample, own_names.get(marker, marker)): units * value for (sample, marker), value in theirs.manual.items()
    }
    if (own := stored_positivity(query, {})) is not None and own.source == theirs.source:
        manual |= own.manual
    positivity = replace(positivity, manual=manual)
    cells = _cells(query, chosen, positivity, names)
    # The reference's panel says what its markers are.
    cells = replace(cells, types=panel_types(reference, theirs.markers, cells.types.definitions))
    return cells.suggested(classifier).spread(chosen.cells), positivity


def _has_values(adata: AnnData, place: str) -> bool:
    return place == "X" or place.removeprefix("layers/") in adata.layers or gains_at(adata, place) is not None


def _read(adata: AnnData, place: str, markers: list[str], cells: np.ndarray) -> Selection:
    """Read some cells' values, with the markers in the given order."""
    chosen = select(adata, place, markers=markers, mask_obs=cells, keep_constant=True, max_missing=1)
    if chosen.markers == markers:
        return chosen
    return replace(chosen, values=chosen.values[:, pd.Index(chosen.markers).get_indexer(markers)], markers=markers)


def _units(positivity: Positivity) -> float:
    """Return the factor from the reference's units to the new cells'."""
    gain = float(np.median(positivity.fitted.gains))
    return 1.0 if 1 / _OTHER_UNITS < gain < _OTHER_UNITS else gain


def _classifier(reference: AnnData, names: ReferenceNames, theirs: Positivity) -> Classifier | None:
    """Return the stored classifier. If a person has since named parts of clusters, or there is none, fit one."""
    stored = names.record.get("revised_classifier", names.record.get("classifier"))
    has_cells = set(theirs.markers) <= set(reference.var_names) and _has_values(reference, theirs.source)
    if not has_cells or names.taught is None or (stored is not None and not names.has_parts):
        return None if stored is None else stored_classifier(stored)
    chosen = _read(reference, theirs.source, theirs.markers, names.taught.codes >= 0)
    cells = _cells(reference, chosen, positivity_for(reference, chosen, theirs), names)
    lineages = {**cells.types.definitions.lineages(), UNCLEAR: ()}
    codes = names.taught.codes[chosen.cells]
    rows, stands_for = stratified_rows(codes, TRAINING_CELLS)
    classes = [lineages.get(name, (name,)) for name in names.taught.categories]
    return cells.learnt(classes, rows, codes[rows], stands_for)


def _cells(adata: AnnData, chosen: Selection, positivity: Positivity, names: ReferenceNames) -> Cells:
    types = panel_types(adata, chosen.markers, stored_definitions(names.record))
    return Cells(chosen.values, positivity.sample_codes(adata)[chosen.cells], positivity.thresholds, types)
