"""Changes to a table that should not change its names. `invariance.py` and the tests apply them."""

import anndata as ad
import numpy as np
import pandas as pd

SIGMA = 0.6
N_PARTS = 8
SPOILT_SHARE = 0.02
FOLD_BRIGHTNESS = 8


def with_samples(adata):
    """Cut a table of under four samples into eight: tiles of its tissue, or else random parts."""
    samples = adata.obs["sample"].astype("category").cat.codes.to_numpy()
    if samples.max() >= 3:
        return adata
    if "spatial" in adata.obsm:
        x, y = np.asarray(adata.obsm["spatial"])[:, :2].T
        n_strips = N_PARTS // 2 // (samples.max() + 1)
        strips = samples * n_strips + np.ceil(pd.Series(x).groupby(samples).rank(pct=True) * n_strips)
        parts = 2 * strips + (pd.Series(y).groupby(strips).rank(pct=True) > 0.5)
    else:
        parts = np.random.default_rng(0).integers(N_PARTS, size=adata.n_obs)
    adata.obs["sample"] = pd.Categorical(np.asarray(parts, int))
    return adata


def planted(adata, seed):
    samples = adata.obs["sample"].cat.codes.to_numpy()
    gains = np.random.default_rng(seed).lognormal(0, SIGMA, (samples.max() + 1, adata.n_vars)).astype(np.float32)
    return ad.AnnData(adata.X * gains[samples], obs=adata.obs.copy(), var=adata.var.copy())


def standardised(values):
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)


def compressed(values):
    return np.arcsinh(values / (np.median(np.quantile(values, 0.99, axis=0)) / 100))


def hazy(values):
    rng = np.random.default_rng(0)
    haze = np.quantile(values, 0.95, axis=0) * rng.uniform(0, 0.6, values.shape[1])
    return values + haze * rng.lognormal(0, 0.12, values.shape)


def is_spoilt(values):
    """Tell which cells the changes that spoil some choose."""
    return np.random.default_rng(0).random(len(values)) < SPOILT_SHARE


def spoiling(replacement):
    return lambda values: np.where(is_spoilt(values)[:, None], replacement(values), values)


# Each turns cells x markers into others.
FOR_ANY_VALUES = {
    "z-scores": standardised,
    "2% blank": spoiling(lambda values: np.minimum(np.quantile(values, 0.01, axis=0), 0)),
    "2% saturated": spoiling(np.max),
}
FOR_RAW_VALUES = {
    "logarithms": lambda values: np.log1p(values.clip(min=0)),
    "2% in a fold": spoiling(lambda values: FOLD_BRIGHTNESS * (values + values.mean(axis=0).clip(min=0))),
    "arcsinh, then z-scores": lambda values: standardised(compressed(values)),
    "square roots": lambda values: np.sqrt(values.clip(min=0)),
    "clipped to the 99th percentile": lambda values: (values / np.quantile(values, 0.99, axis=0).clip(1e-9)).clip(0, 1),
    "a gain per marker": lambda values: values * np.random.default_rng(0).lognormal(0, 1.2, values.shape[1]),
    "autofluorescence": hazy,
}
# Each draws a table of some shape, in which no marker has anything to do with another.
NOISE = {
    "Gaussian": lambda rng, shape: rng.normal(100, 20, shape),
    "lognormal": lambda rng, shape: rng.lognormal(3, 1, shape),
    "a brightness per cell": lambda rng, shape: rng.lognormal(3, 0.6, shape) * rng.lognormal(0, 0.5, (shape[0], 1)),
    "exponential": lambda rng, shape: rng.exponential(10, shape),
    "Poisson": lambda rng, shape: rng.poisson(1, shape),
    "70% zeros": lambda rng, shape: rng.lognormal(0, 1, shape) * (rng.random(shape) < 0.3),
    "uniform": lambda rng, shape: rng.random(shape),
}


def with_values(adata, values):
    return ad.AnnData(values.astype(np.float32), adata.obs.copy(), adata.var.copy())
