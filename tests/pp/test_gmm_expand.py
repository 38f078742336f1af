import tracemalloc

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import braque as bq


def two_modes(n_cells=2000, seed=0):
    """Two markers, each with modes at 1 and 6."""
    rng = np.random.default_rng(seed)
    values = rng.normal(np.where(rng.random((n_cells, 2)) < 0.5, 1, 6), 0.5).astype(np.float32)
    return ad.AnnData(values, var=pd.DataFrame(index=["CD3", "CD31"]))


def test_features_are_named_and_cut_between_the_modes():
    adata = two_modes()
    bq.pp.gmm_expand(adata)
    features = adata.uns["gmm"]["features"]
    assert list(features["name"]) == ["CD3_0", "CD3_1", "CD31_0", "CD31_1"]
    assert list(features["marker"]) == ["CD3", "CD3", "CD31", "CD31"]
    np.testing.assert_allclose(features[["lower", "upper"]], [[-np.inf, 3.5], [3.5, np.inf]] * 2, atol=0.15)
    np.testing.assert_array_equal(adata.obsm["X_gmm"][:, 1::2] > 0.5, adata.X > 3.5)
    bq.pp.gmm_expand(adata, encoding="cumulative", key_added="sums")
    assert list(adata.uns["sums"]["features"]["name"]) == ["CD3_1", "CD31_1"]
    np.testing.assert_allclose(adata.obsm["X_sums"], adata.obsm["X_gmm"][:, 1::2], atol=1e-3)


def test_it_reads_the_most_processed_values_and_says_which(caplog):
    adata = two_modes()
    caplog.set_level("INFO", "braque")
    for layer, named in [(None, "X"), ("arcsinh", "layers['arcsinh']"), ("corrected", "layers['corrected']")]:
        if layer:
            adata.layers[layer] = adata.X + len(layer)
        bq.pp.gmm_expand(adata)
        assert f"Reading {named}" in caplog.text
        assert adata.uns["gmm"]["features"]["mean"][0] == pytest.approx(1 + len(layer or ""), abs=0.1)


def test_saved_mixtures_apply_to_new_cells_in_any_marker_order(tmp_path):
    adata = two_modes()
    bq.pp.gmm_expand(adata, encoding="cumulative")
    adata.write_h5ad(tmp_path / "reference.h5ad")
    new = ad.AnnData(adata.X[:1, ::-1].copy(), var=pd.DataFrame(index=["CD31", "CD3"]))
    bq.pp.gmm_expand(new, reference=ad.read_h5ad(tmp_path / "reference.h5ad"))
    np.testing.assert_array_equal(new.obsm["X_gmm"], adata.obsm["X_gmm"][:1])
    with pytest.raises(KeyError, match="CD3"):
        bq.pp.gmm_expand(new[:, :1].copy(), reference=adata)


def test_new_cells_must_be_on_the_scale_of_the_reference():
    adata, new = two_modes(), two_modes(seed=1)
    adata.obs["batch"] = np.arange(2000) % 2
    bq.pp.arcsinh(adata, cofactor=5)
    bq.pp.correct_batches(adata, batch_key="batch")
    bq.pp.gmm_expand(adata)
    for other in (new, bq.pp.arcsinh(new, cofactor=[5, 150], copy=True)):
        with pytest.raises(ValueError, match="scale in .*'CD31'"):
            bq.pp.gmm_expand(other, reference=adata)
    bq.pp.arcsinh(new, cofactor=5)
    bq.pp.gmm_expand(new, reference=adata)
    assert new.obsm["X_gmm"].shape == adata.obsm["X_gmm"].shape


@pytest.mark.parametrize("zeros", [0.5, 0.99])
def test_a_sparse_marker_keeps_its_positive_cells_apart(zeros):
    rng = np.random.default_rng(0)
    positive = rng.random(5000) > zeros
    adata = ad.AnnData((positive * rng.normal(3, 0.5, 5000))[:, None])
    bq.pp.gmm_expand(adata)
    np.testing.assert_array_equal(adata.obsm["X_gmm"][:, 0] < 0.5, positive)


def test_a_flat_sample_and_saturation_are_reported(caplog):
    adata = two_modes()
    adata.obs["sample"] = np.repeat(["dark", "bright"], 1000)
    adata.X[:1000, 0], adata.X[:, 1] = 3.5, adata.X[:, 1].clip(None, 6)
    bq.pp.gmm_expand(adata)
    assert adata.uns["gmm"]["fits"]["n_components"][0] == 2
    assert "CD3 in 'dark'" in caplog.text
    assert "Saturated cells, by marker: CD31" in caplog.text


def test_a_marker_with_one_component_is_reported(caplog):
    adata = two_modes()
    adata.X[:, 0] = np.random.default_rng(1).normal(size=2000)
    for encoding, names in {"memberships": ["CD3_0", "CD31_0", "CD31_1"], "cumulative": ["CD31_1"]}.items():
        bq.pp.gmm_expand(adata, encoding=encoding)
        assert list(adata.uns["gmm"]["features"]["name"]) == names
    assert caplog.text.count("tell no cells apart: 'CD3'") == 2
    with pytest.raises(ValueError, match="one component"):
        bq.pp.gmm_expand(adata, markers="CD3", encoding="cumulative")


def test_memory_stays_under_twice_the_output():
    bq.pp.gmm_expand(two_modes())
    rng = np.random.default_rng(0)
    adata = ad.AnnData(rng.normal(4 * rng.integers(6, size=(60_000, 12)), 0.5).astype(np.float32))
    tracemalloc.start()
    bq.pp.gmm_expand(adata, mask_obs=np.arange(60_000) > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * adata.obsm["X_gmm"].nbytes


def test_the_users_own_features_are_not_overwritten():
    adata = two_modes()
    adata.obsm["X_gmm"] = adata.X
    with pytest.raises(ValueError, match="braque did not write it"):
        bq.pp.gmm_expand(adata)
    bq.pp.gmm_expand(adata, key_added="gmm")
    assert adata.obsm["X_gmm"].shape[1] == 4
