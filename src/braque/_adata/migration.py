"""Records of earlier formats, read as those of today's. What is stored stays unchanged until a step replaces it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

FORMAT_VERSION = 3
Record = Mapping[str, Any]


def migrated(record: Record) -> Record:
    """Return a record in the current format, or refuse one that a later braque wrote."""
    if record["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"The result of {record['step']} has format version {record['format_version']}, but this braque reads up "
            f"to {FORMAT_VERSION}. Upgrade braque."
        )
    if "params" not in record:
        # `anndata.concat` drops an empty dict.
        record = {**record, "params": {}}
    if record["format_version"] == 1:
        changes = _FROM_FORMAT_1.get(str(record["step"]))
        return {**record, "braque_version": "0.1.0", **(changes(record) if changes else {})}
    if record["format_version"] == 2 and "staining" in record:
        # Its classifier read levels that are no longer computed. The cells' own names stand in for it.
        kept = {name: field for name, field in record.items() if name != "classifier"}
        return {**kept, "staining": _staining_of_format_2(record["staining"])}
    return record


def _staining_of_format_2(staining: Record) -> Record:
    """Thresholds were kept as linear, gain-corrected intensities. Put them into the units of the values."""

    def in_units(name: str) -> np.ndarray:
        rate = staining["scale_rate"]
        return np.arcsinh(staining[name]) / rate + staining["scale_origin"] if np.any(rate) else staining[name]

    names = ("background", "threshold", "positive_level")
    usual = {f"usual_{name}": in_units(f"usual_{name}") for name in names}
    return {**staining, **usual, **{name: in_units(name) * staining["gains"] for name in names}}


def _clustering_of_format_1(record: Record) -> Record:
    """Add the constants of the default method's model, which were in the code."""
    if "model" not in record:
        return {}
    model = record["model"]
    power = 0.25 if "cofactors" in model else 0.0
    return {"model": {**model, "origins": np.zeros_like(model["floors"]), "brightness_power": power}}


def _batches_of_format_1(record: Record) -> Record:
    """Markers of state were corrected like any other."""
    return {"uncorrected_markers": np.array([], object)}


def _embedding_of_format_1(record: Record) -> Record:
    """Add the library that made the layout, and the number of landmarks that place a cell."""
    return {"params": {**record["params"], "method": "umap-learn"}, "placing_neighbors": 8}


def _names_of_format_1(record: Record) -> Record:
    """Every cell had the name of its cluster, so the table alone tells what braque wrote into `obs`."""
    return {"names_follow_table": True}


def _ranking_of_format_1(record: Record) -> Record:
    """Cells that were marked as artefacts were ranked with their type."""
    return {"includes_artefacts": True}


_FROM_FORMAT_1: dict[str, Callable[[Record], Record]] = {
    "pp.correct_batches": _batches_of_format_1,
    "tl.embed": _embedding_of_format_1,
    "tl.cluster": _clustering_of_format_1,
    "tl.rank_markers_effect_size": _ranking_of_format_1,
    "tl.annotate": _names_of_format_1,
}
