"""The arcsinh transform, with cofactors chosen from the data."""

import numpy as np

from .numeric.threads import map_blocks, map_threads

SAMPLE_CELLS = 15_000
# The share of cells at each end of a marker's range that has no say in its transform.
TAIL = 0.01
# Cofactors to try, as multiples of each marker's typical value: from nearly a logarithm to no compression.
_MULTIPLES = 2.0 ** np.arange(-1, 7)
_TARGET_SKEWNESS = 1.4


def choose_cofactors(values: np.ndarray, keep_shared_scale: bool = True) -> np.ndarray:
    """Return a cofactor for each column. Columns that need no compression get one far above their values.

    All are the same multiple of their marker's typical value: the one that brings the markers' median skewness down to
    a target. Too little compression leaves all the variance to a few bright cells, and too much magnifies background.
    """
    columns = np.nan_to_num(even_sample(values)).T.astype(np.float32, order="C")
    typical = np.array([_typical(column) for column in columns])
    low, high = np.quantile(columns, [TAIL, 1 - TAIL], axis=1, keepdims=True)
    scaled = (np.clip(columns, low, high) / typical[:, None]).astype(np.float32)[high[:, 0] > low[:, 0]]
    if not len(scaled):
        return typical
    skewness = map_threads(lambda multiple: np.median(_skewness(np.arcsinh(scaled / float(multiple)))), _MULTIPLES)
    if keep_shared_scale and max(skewness) < _TARGET_SKEWNESS:
        # Markers that are already transformed are on one scale, which a shared cofactor keeps.
        return np.full_like(typical, typical.max() * _MULTIPLES[-1])
    return typical * 2 ** np.interp(_TARGET_SKEWNESS, np.maximum.accumulate(skewness), np.log2(_MULTIPLES))


def compress(values: np.ndarray, cofactors: np.ndarray) -> np.ndarray:
    """Return `arcsinh(values / cofactors)` as float32."""
    out, divisors = np.empty(values.shape, np.float32), cofactors.astype(np.float32)
    map_blocks(lambda rows: np.arcsinh(values[rows] / divisors, out=out[rows]), len(values))
    return out


def quick_arcsinh(values: np.ndarray) -> np.ndarray:
    """Compute it by way of the logarithm, which numpy vectorises on more processors. Values must be under 1e19."""
    result = values * values
    result += 1
    np.sqrt(result, out=result)
    result += np.abs(values)
    return np.copysign(np.log(result, out=result), values, out=result)


def decompress(values: np.ndarray, cofactors: np.ndarray) -> np.ndarray:
    """Undo `compress`."""
    return np.sinh(values) * cofactors.astype(np.float32)


def even_sample(values: np.ndarray, size: int = SAMPLE_CELLS) -> np.ndarray:
    """Return at most `size` rows, the same ones every time."""
    if len(values) <= size:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), size, replace=False))]


def _skewness(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    standard = centred / np.maximum(centred.std(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return (standard * standard * standard).mean(axis=1)


def _typical(column: np.ndarray) -> float:
    """Return the geometric mean of a dim and a bright value, among those that are not 0."""
    sizes = np.abs(column)
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return 1.0
    # The more zeros a marker has, the less its smallest values say of its background, and the more they are noise.
    dim = np.interp(len(sizes) / len(column), [0, 1], [0.5, 0.05])
    return float(np.sqrt(np.quantile(sizes, [dim, 0.9]).prod()))
