"""A fitted batch correction as the plain arrays that `uns` holds, and back."""

import numpy as np

from .._core.batches import Correction
from .records import Record

STEP = "pp.correct_batches"
_ARRAYS = Correction._fields[1:]


def correction_arrays(model: Correction) -> dict[str, np.ndarray]:
    """Return the record's `model`. Its scaling is among the parameters."""
    return {name: getattr(model, name) for name in _ARRAYS}


def stored_correction(record: Record) -> Correction:
    """Rebuild the model, whose columns are the record's `markers`."""
    return Correction(str(record["params"]["scaling"]), *(np.asarray(record["model"][name]) for name in _ARRAYS))
