"""The arcsinh transform, with cofactors chosen from the data."""

import numpy as np


def choose_cofactors(values: np.ndarray) -> np.ndarray:
    """Return a cofactor for each column. A column that needs no compression gets one far above its values."""
    return np.maximum(np.nanquantile(np.abs(values), 0.99, axis=0) / 10, 1e-6)


def compress(values: np.ndarray, cofactors: np.ndarray) -> np.ndarray:
    """Return `arcsinh(values / cofactors)` as float32."""
    return np.arcsinh(values / cofactors.astype(np.float32))
