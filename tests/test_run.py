import subprocess
import sys

import anndata as ad
import numba
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import braque as bq
from braque._core.numeric.threads import limit_threads


def test_is_the_four_steps(node):
    expected = bq.run(node, copy=True)
    assert not node.layers.keys() - {None}
    bq.pp.lognormal_shrinkage(node)
    bq.tl.embed(node)
    bq.tl.cluster(node)
    bq.tl.rank_markers_effect_size(node)
    pd.testing.assert_frame_equal(node.obs, expected.obs)
    pd.testing.assert_frame_equal(bq.get.markers(node), bq.get.markers(expected))


def test_same_result_at_any_thread_count_and_global_random_state_untouched():
    if numba.config.NUMBA_NUM_THREADS < 2:
        pytest.skip("needs two threads")
    adata = bq.datasets.lymph_node(17_000, 12)
    state = np.random.get_state()  # noqa: NPY002
    with limit_threads(1):
        one = bq.run(adata, copy=True)
    with limit_threads(2):
        many = bq.run(adata, copy=True)
    np.testing.assert_array_equal(one.obsm["X_braque"], many.obsm["X_braque"])
    pd.testing.assert_frame_equal(one.obs, many.obs, check_exact=True)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_result_whole(result, monkeypatch, failure):
    def fail(*args):
        raise failure

    before = result.copy()
    monkeypatch.setattr("braque._adata.ranking.summarise", fail)
    with pytest.raises(failure):
        bq.run(result, method="hdbscan", markers=list(result.var_names[:5]), mask_obs=np.arange(result.n_obs) < 500)
    pd.testing.assert_frame_equal(result.obs, before.obs)
    np.testing.assert_array_equal(result.layers["lns"], before.layers["lns"])
    np.testing.assert_array_equal(result.obsm["X_braque"], before.obsm["X_braque"])
    assert result.uns.keys() == before.uns.keys()
    pd.testing.assert_frame_equal(bq.get.markers(result), bq.get.markers(before))


@pytest.mark.parametrize("column", ["braque", "braque_family"])
def test_never_overwrites_the_users_column(node, column):
    node.obs[column] = "mine"
    with pytest.raises(ValueError, match=f"obs\\['{column}'\\] exists"):
        bq.run(node)
    assert set(node.obs[column]) == {"mine"}
    assert "lns" not in node.layers


def test_one_step_cannot_take_the_key_of_another(result):
    with pytest.raises(ValueError, match="holds the result of pp.lognormal_shrinkage"):
        bq.tl.cluster(result, key_added="lns")
    assert "lns" in result.layers
    assert "lns" not in result.obs


def test_batch_key_keeps_clusters_from_following_batches():
    adata = bq.datasets.lymph_node(3000, 20)
    adata.obs["batch"] = second = np.arange(3000) % 2 == 1
    adata.X[second] *= np.random.default_rng(0).lognormal(0, 0.8, 20).astype(np.float32)

    def share_confined(**options):
        obs = bq.run(adata, copy=True, **options).obs
        return (obs.groupby("braque", observed=True)["batch"].transform("mean").sub(0.5).abs() > 0.4).mean()

    assert share_confined() > 0.9
    assert share_confined(batch_key="batch") < 0.1


def test_sinh_undoes_arcsinh(node):
    bq.pp.arcsinh(node, cofactor=150)
    bq.pp.sinh(node, layer="arcsinh")
    np.testing.assert_allclose(node.layers["arcsinh_linear"], node.X, rtol=1e-5)
    with pytest.raises(ValueError, match="nothing to undo"):
        bq.pp.sinh(node, layer="arcsinh_linear")


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False)])
def test_progress(node, capsys, progress, shown):
    bq.run(node, progress=progress)
    assert ("Embedding" in capsys.readouterr().err) == shown


def test_result_reopens_and_goes_into_scanpy_and_squidpy(result, tmp_path):
    sq = pytest.importorskip("squidpy", minversion="1.8.2")

    result.write_h5ad(tmp_path / "result.h5ad")
    adata = ad.read_h5ad(tmp_path / "result.h5ad")
    colours = list(adata.uns["braque_colors"])
    ax = sc.pl.embedding(adata, "braque", color="braque", show=False)
    assert len(ax.collections[0].get_offsets()) == adata.n_obs
    assert list(adata.uns["braque_colors"]) == colours
    assert "mainplot_ax" in sc.pl.dotplot(adata, adata.var_names[:5], "braque", show=False)
    sq.gr.spatial_neighbors_knn(adata)
    sq.gr.nhood_enrichment(adata, cluster_key="braque", n_perms=20, show_progress_bar=False)
    assert adata.uns["braque_nhood_enrichment"]["zscore"][0, 0] > 5


def test_refuses_results_of_a_later_format(result):
    result.uns["rank_markers"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade braque"):
        bq.get.markers(result)


def test_importing_braque_and_its_command_line_loads_no_heavy_library():
    code = "import sys, braque.cli; print(*sorted({'anndata', 'numba', 'numpy', 'pandas'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
