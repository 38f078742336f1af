import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from braque._core.cycombine.combat import pool
from braque._core.cycombine.correction import batch_quantiles, correct_together, mean_distances, summarise


def test_one_node_is_the_combat_of_scanpy():
    import scanpy as sc

    rng = np.random.default_rng(0)
    batches = np.repeat([0, 1, 2], [150, 200, 250])
    values = rng.normal(rng.normal(5, 1, (3, 8))[batches], rng.uniform(0.5, 2, (3, 8))[batches]).astype(np.float32)
    ours = correct_together(values, [np.flatnonzero(batches == batch) for batch in range(3)], grid_size=1)[0]
    theirs = sc.pp.combat(ad.AnnData(values, obs={"batch": pd.Categorical(batches)}), out=True)
    np.testing.assert_allclose(ours, theirs.clip(values.min(axis=0), values.max(axis=0)), atol=0.03)


@given(st.integers(0, 1000))
def test_pooled_sums_give_the_least_squares_fit(seed):
    rng = np.random.default_rng(seed)
    batches, levels, values = rng.integers(3, size=400), rng.integers(3, size=400), rng.normal(3, 1, (400, 1))
    values = (values + batches[:, None] + 2 * levels[:, None]).astype(np.float32)
    nodes = np.zeros(400, np.int32)
    sums = [summarise(values[own], nodes[own], 1, levels[own], 3).sums for own in batches == np.arange(3)[:, None]]
    means, variances = pool(np.array(sums))
    effects, residual = np.linalg.lstsq(np.c_[np.eye(3)[batches], np.eye(3)[levels][:, 1:]], values[:, 0])[:2]
    np.testing.assert_allclose(means[0, :, 0], effects[batches].mean() + np.r_[0, effects[3:]], rtol=1e-5)
    assert variances[0, 0] == pytest.approx(residual[0] / 400, rel=1e-5)


def test_distances_are_the_earth_movers():
    values = np.random.default_rng(0).gamma(np.repeat([1, 2, 5], 2000)[:, None]).astype(np.float32)
    batches = np.arange(6000).reshape(3, -1)
    exact = [wasserstein_distance(values[batches[a], 0], values[batches[b], 0]) for a, b in [(0, 1), (0, 2), (1, 2)]]
    assert mean_distances(batch_quantiles(values, list(batches)))[0] == pytest.approx(np.mean(exact), rel=0.01)
