"""The usual staining of a reference that stored none, as in format 1, taken from its own cells."""

import numpy as np
from anndata import AnnData

from .._core.cluster.default.model import assign
from .._core.gains.fit import fit_gains
from .labels import fingerprint, groups_of, samples_of
from .models import stored_model, template_arrays
from .panel import panel_of
from .records import Record
from .replay import Replay

_CELLS = 50_000
_LEAST_AGREEMENT = 0.8


def staining_from_cells(reference: AnnData, key: str, fitted: Record, place: str) -> Record | None:
    """Return what a record of gains would hold, if the reference still has the values that it was fitted to."""
    has_values = reference.X is not None if place == "X" else place.removeprefix("layers/") in reference.layers
    if not has_values or key not in reference.obs or not reference.n_vars:
        return None
    clusters = groups_of(reference, key)
    if fingerprint(clusters) != fitted["labels_fingerprint"]:
        return None
    drawn = (clusters.codes >= 0) & (np.random.default_rng(0).random(len(clusters)) < _CELLS / len(clusters))
    try:
        own = Replay(reference, reference, [fitted], drawn)
    except KeyError, ValueError:
        # Its markers were since dropped or spoilt, which need not keep its model from being used.
        return None
    model = stored_model(fitted)
    again = assign(model.space.of(own.read_by(fitted)), model.components, model.clusters, model.families).components
    if np.mean(model.clusters[again].astype(str) == np.asarray(clusters[own.input.cells], str)) < _LEAST_AGREEMENT:
        return None
    samples = samples_of(reference, None)[own.input.cells].remove_unused_categories()
    is_state = panel_of(reference, own.input.markers)["state"].to_numpy()
    _, template = fit_gains(own.input.values, samples.codes.astype(np.int32), is_state)
    arrays = template_arrays(template)
    return {"params": {}, "markers": own.input.markers, "template": arrays, "deviation": 0, "is_state": is_state}
