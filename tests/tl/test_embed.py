import numpy as np
import pytest
from anndata import AnnData
from scipy.spatial import KDTree

import braque as bq


def purity(adata, key="X_braque"):
    labels, points = adata.obs["label"].to_numpy(), adata.obsm[key]
    return (labels[KDTree(points).query(points, 6)[1][:, 1:]] == labels[:, None]).mean()


def test_placed_cells_lie_among_their_own_kind(result):
    every_cell = purity(result)
    bq.tl.embed(result, n_landmarks=1200)
    assert len(result.uns["X_braque"]["landmark_values"]) == 1200
    assert purity(result) > max(0.9, every_cell - 0.02)


def test_takes_any_layer_or_representation(node):
    node.obsm["copy"] = node.X.copy()
    bq.tl.embed(node, layer="X", key_added="from_X")
    bq.tl.embed(node, use_rep="copy", key_added="from_obsm")
    np.testing.assert_array_equal(node.obsm["from_X"], node.obsm["from_obsm"])


@pytest.mark.parametrize("options", [{"init": "spectral"}, {"random_state": 1}])
def test_another_start_gives_another_good_map(result, options):
    bq.tl.embed(result, key_added="other", **options)
    assert not np.allclose(result.obsm["other"], result.obsm["X_braque"])
    assert purity(result, "other") > 0.9


def test_says_what_to_run_first(node):
    with pytest.raises(KeyError, match="lognormal_shrinkage"):
        bq.tl.embed(node)


def test_says_how_many_cells_it_needs():
    with pytest.raises(ValueError, match="at least 4 cells"):
        bq.tl.embed(AnnData(np.eye(3)), layer="X")
