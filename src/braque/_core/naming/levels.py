"""How present each marker is in each cluster."""

import numpy as np


def marker_levels(auroc: np.ndarray, means: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return clusters x markers, from -1 (absent) through 0 (borderline) to 1 (present)."""
    return np.clip((auroc - 0.7) / 0.3, -1, 1)
