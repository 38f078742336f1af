"""Inputs that break similar tools, through each workflow and each step that reads markers."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import braque as bq

STEPS = {
    "lognormal_shrinkage": bq.pp.lognormal_shrinkage,
    "arcsinh": bq.pp.arcsinh,
    "correct_batches": lambda adata, **options: bq.pp.correct_batches(adata, batch_key="batch", layer="X", **options),
    "gmm_expand": bq.pp.gmm_expand,
    "embed": lambda adata, **options: bq.tl.embed(adata, layer="X", **options),
    "flowsom": lambda adata, **options: bq.tl.cluster(adata, method="flowsom", **options),
    "parc": lambda adata, **options: bq.tl.cluster(adata, method="parc", **options),
    "rank": lambda adata, **options: bq.tl.rank_markers_effect_size(adata, "label", **options),
    "subcluster": lambda adata, **options: bq.tl.subcluster(adata, groupby="batch", groups=[0, 1], **options),
    "run": bq.run,
}
WORKFLOWS = {
    "default": {},
    "paper": {"method": "hdbscan"},
    "batches": {"batch_key": "batch"},
    "flowsom": {"workflow": "arcsinh", "method": "flowsom"},
    "parc": {"workflow": "expanded", "method": "parc"},
    "expanded": {"workflow": "expanded"},
    "clusterx": {"workflow": "arcsinh", "method": "clusterx"},
}
each_step = pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
each_workflow = pytest.mark.parametrize("workflow", WORKFLOWS.values(), ids=WORKFLOWS)


@pytest.fixture
def cells():
    """A few cells with 8-bit values."""
    adata = bq.datasets.lymph_node(400, 8)
    adata.X = np.round(adata.X / adata.X.max(axis=0) * 255)
    adata.obs["batch"] = np.arange(400) % 2
    return adata


def labels(adata, **options):
    return bq.run(adata, copy=True, **options).obs["braque"]


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


@each_step
def test_infinite_values_are_named(cells, step):
    cells.X[3, 2] = np.inf
    with pytest.raises(ValueError, match="infinite.*'CD8'"):
        step(cells)
    assert list(cells.uns) == ["simulated"]


@each_step
def test_duplicate_markers_are_named(cells, step):
    cells.var_names = ["CD4", *cells.var_names[1:]]
    with pytest.raises(ValueError, match="Duplicate marker names: 'CD4'"):
        step(cells)


@each_step
def test_unknown_marker_lists_close_matches(cells, step):
    with pytest.raises(KeyError, match="'cd20' \\(close: 'CD20'"):
        step(cells, markers=["CD3", "cd20"])


@each_step
def test_too_many_missing_values_name_the_markers_to_leave_out(cells, step):
    cells.X[:150, 1] = cells.X[200:205, 3] = np.nan
    with pytest.raises(ValueError, match="Leave out 'CD4' with"):
        step(cells)


@each_step
def test_no_cells(cells, step):
    with pytest.raises((ValueError, KeyError), match="no cells|Available: none"):
        step(cells[:0].copy())


@each_workflow
def test_cells_with_missing_values_or_masked_out_stay_unlabelled(cells, workflow):
    cells.X[:7, 1] = np.nan
    with pytest.warns(UserWarning, match="CD4: 7") as caught:
        found = labels(cells, mask_obs=np.arange(400) < 280, **workflow)
    assert sum("missing" in str(warning.message) for warning in caught) == 1
    np.testing.assert_array_equal(found.notna(), (np.arange(400) >= 7) & (np.arange(400) < 280))


@each_workflow
def test_excluded_and_constant_markers_change_nothing(cells, workflow, caplog):
    expected = labels(cells[:, 2:].copy(), **workflow)
    cells.var["is_marker"] = cells.var_names != "CD3"
    cells.X[:, 0], cells.X[:, 1] = np.nan, 7
    pd.testing.assert_series_equal(labels(cells, **workflow), expected)
    assert "constant: 'CD4'" in caplog.text


@each_workflow
def test_identical_cells_share_a_place_and_a_label(cells, workflow):
    cells.X[:120] = 0
    bq.run(cells, **workflow)
    assert np.isfinite(cells.obsm["X_braque"]).all()
    assert cells.obs["braque"][:120].nunique() == 1


@each_workflow
@pytest.mark.parametrize("shape", [(400, 1), (12, 8)], ids=["one marker", "few cells"])
def test_tiny_tables(cells, workflow, shape):
    adata = cells[: shape[0], : shape[1]].copy()
    bq.run(adata, **workflow)
    assert adata.obs["braque"].notna().all()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.where(x < np.quantile(x, 0.7, axis=0), 0, x),
        lambda x: x - np.median(x, axis=0),
        lambda x: np.arcsinh(x / 5),
        lambda x: (np.log(x) - np.log(x).mean(axis=0)) / np.log(x).std(axis=0),
        lambda x: x * 1e-12,
        lambda x: x + 1e5,
    ],
    ids=["sparse", "negative", "arcsinh", "z-scores", "tiny", "offset"],
)
def test_any_scale_of_values(node, change):
    node.X = change(node.X)
    bq.run(node)
    scores = bq.metrics.f1_by_label(node.obs["label"], node.obs["braque"])
    assert scores["f1"][scores["share"] > 0.02].mean() > 0.9


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.uint8),
        lambda x: x.astype(np.uint16),
        lambda x: x.astype(np.float64),
        sparse.csr_matrix,
        sparse.csc_array,
        np.asfortranarray,
        read_only,
    ],
)
def test_any_kind_of_matrix(cells, convert):
    other = AnnData(convert(cells.X), obs=cells.obs, var=cells.var)
    bq.run(other)
    pd.testing.assert_series_equal(other.obs["braque"], labels(cells))
    np.testing.assert_array_equal(sparse.csr_matrix(other.X).toarray(), cells.X)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_view(cells):
    view = cells[::2]
    bq.run(view)
    pd.testing.assert_series_equal(view.obs["braque"], labels(cells[::2].copy()))
    assert "braque" not in cells.obs


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
def test_backed_file(cells, convert, tmp_path):
    expected = labels(cells)
    cells.X = convert(cells.X)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    bq.run(backed)
    pd.testing.assert_series_equal(backed.obs["braque"], expected)
    bq.tl.stability(backed, n_runs=1)


@each_workflow
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.filterwarnings("ignore:.*[Zz]arr")
def test_odd_marker_names_survive_a_round_trip(cells, workflow, suffix, tmp_path):
    cells.var_names = ["HLA-A/B/C", "TCRγδ", "<script>", "=1+1", *cells.var_names[4:]]
    bq.run(cells, **workflow)
    bq.tl.annotate(cells)
    getattr(cells, f"write_{suffix}")(path := tmp_path / f"result.{suffix}")
    reopened = getattr(ad, f"read_{suffix}")(path)
    pd.testing.assert_frame_equal(reopened.obs, cells.obs)
    pd.testing.assert_frame_equal(bq.get.markers(reopened), bq.get.markers(cells))
    pd.testing.assert_frame_equal(bq.get.clusters(reopened), bq.get.clusters(cells))
