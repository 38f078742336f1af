import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import braque as bq


def shrunk(*columns, **options):
    adata = AnnData(np.column_stack(columns).astype(np.float32))
    bq.pp.lognormal_shrinkage(adata, **options)
    return adata.layers["lns"], adata.uns["lns"]


def two_modes(seed=0, n=4000):
    rng = np.random.default_rng(seed)
    return np.r_[rng.lognormal(3, 0.3, n), rng.lognormal(6, 0.3, n // 4)]


def test_follows_the_papers_steps():
    values = two_modes()
    layer, record = shrunk(values, gamma=4)
    fit, components = record["fits"].iloc[0], record["components"]

    logs = np.log2((values - values.min()) / np.abs(values - values.mean()).mean() + fit["offset"])
    means = components["mean"].to_numpy()[np.searchsorted(components["start"], logs) - 1]
    expected = 2 ** (means + (logs - means) / 4)
    expected = (expected - expected.min()) / np.abs(expected - expected.mean()).mean()

    np.testing.assert_allclose(layer[:, 0], expected, atol=1e-4)
    assert layer[4000:].std() / layer[4000:].mean() < 0.5 * values[4000:].std() / values[4000:].mean()


@given(arrays(np.float32, st.integers(2, 300), elements=st.floats(-1e6, 1e6, width=32)))
def test_never_reverses_two_cells(values):
    assume(np.ptp(values) > 0)
    layer = shrunk(np.sort(values))[0][:, 0]
    assert np.isfinite(layer).all()
    assert (np.diff(layer) >= 0).all()


def test_keeps_the_order_of_real_markers(real_table):
    adata = real_table("codex_spleen_hubmap")
    bq.pp.lognormal_shrinkage(adata)
    assert (np.diff(np.take_along_axis(adata.layers["lns"], adata.X.argsort(axis=0), 0), axis=0) >= 0).all()


@given(st.integers(0, 100), st.sampled_from([1e-6, 0.37, 1000.0, 1e9]))
def test_units_do_not_matter(seed, unit):
    values = two_modes(seed, 400)
    np.testing.assert_allclose(shrunk(values * unit)[0], shrunk(values)[0], atol=2e-3)


def test_one_marker_never_changes_another():
    values, other = two_modes(), two_modes(1) * 1e-9 - 5e-8
    other[:50] = np.nan
    with pytest.warns(UserWarning, match="1: 50"):
        together = shrunk(values, other)[0]
    np.testing.assert_array_equal(together[:, 0], shrunk(values)[0][:, 0])


@pytest.mark.parametrize("zeros", [0.5, 0.9, 0.99])
def test_sparse_marker_keeps_its_positive_cells_apart(zeros):
    values = np.random.default_rng(0).lognormal(size=5000)
    values[: int(zeros * 5000)] = 0
    layer = shrunk(values)[0][:, 0]
    assert (layer[values == 0] == 0).all()
    assert len(np.unique(layer[values > 0])) > 0.99 * (values > 0).sum()
    assert np.median(layer[values > 0]) > 1


def test_grey_levels_do_not_become_components():
    values = np.random.default_rng(0).normal(12, 2, 50_000).round()
    assert len(np.unique(values)) > 14
    assert shrunk(values)[1]["fits"]["n_components"][0] <= 5


def test_reports_saturation(caplog):
    values = two_modes().round()
    record = shrunk(np.minimum(values, 255), values)[1]
    assert record["fits"]["n_saturated"].tolist() == [(values >= 255).sum(), 0]
    assert "Saturated" in caplog.text


@pytest.mark.parametrize(("cap", "too_low"), [(2, True), (15, False)])
def test_says_when_the_cap_is_too_low(caplog, cap, too_low):
    assert shrunk(two_modes(), max_components=cap)[1]["cap_too_low"] == too_low
    assert ("too low" in caplog.text) == too_low


def test_warns_when_a_fit_is_cut_short():
    with pytest.warns(UserWarning, match="Not converged"):
        shrunk(two_modes(), max_iter=3)


def test_sample_where_a_marker_is_constant_is_left_out_of_its_fit(caplog):
    values = two_modes()
    adata = AnnData(np.r_[values, np.zeros(3000)][:, None], var=pd.DataFrame(index=["CD3"]))
    adata.obs["sample"] = ["stained"] * len(values) + ["blank"] * 3000
    bq.pp.lognormal_shrinkage(adata)
    np.testing.assert_array_equal(adata.layers["lns"][: len(values)], shrunk(values)[0])
    assert (adata.layers["lns"][len(values) :] == 0).all()
    assert "CD3 in 'blank'" in caplog.text


def test_other_markers_keep_their_values(node):
    bq.pp.lognormal_shrinkage(node, markers=["CD4", "CD3"])
    np.testing.assert_array_equal(node.layers["lns"][:, 2:], node.X[:, 2:])
    assert list(node.uns["lns"]["markers"]) == ["CD3", "CD4"]
