import anndata as ad
import numpy as np
import pandas as pd
import pytest

import braque as bq
from braque._adata.labels import clustering_id


def named(adata, *clusters):
    return bq.get.clusters(adata).loc[list(clusters), ["cell_type", "status"]].to_numpy().tolist()


def recluster(adata, mask=None):
    bq.tl.cluster(adata, method="hdbscan", use_rep="X_braque", mask_obs=mask)
    bq.tl.rank_markers_effect_size(adata)


def test_equal_names_merge_and_the_rest_stay_suggested(tissue):
    bq.tl.annotate(tissue)
    bq.tl.annotate(tissue, names={0: "T  cell", "2": " T cell", "4": "T cell"})
    is_t = tissue.obs["braque"].isin(["0", "2", "4"])
    assert (tissue.obs["cell_type"] == "T cell").equals(is_t)
    assert (tissue.obs["cell_type_status"] == "confirmed").equals(is_t)
    assert named(tissue, "1") == [["B cell", "suggested"]]


def test_calls_add_up(tissue):
    bq.tl.annotate(tissue, names={"0": "mine", "1": "mine too"})
    assert named(tissue, "0", "2") == [["mine", "confirmed"], ["CD8 T cell", "suggested"]]
    bq.tl.annotate(tissue)
    bq.tl.annotate(tissue, names={"1": ""})
    assert named(tissue, "0", "1") == [["mine", "confirmed"], ["B cell", "suggested"]]


def test_names_for_another_clustering_are_refused(tissue, make):
    names = pd.DataFrame({"cluster": ["0"], "name": ["T"], "clustering": [clustering_id(tissue, "braque")]})
    other = make(sizes=[100] * 7)
    with pytest.raises(ValueError, match="written for another clustering"):
        bq.tl.annotate(other, names=names)
    assert "cell_type" not in other.obs
    bq.tl.annotate(tissue, names=names)
    assert named(tissue, "0") == [["T", "confirmed"]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"66": "T"}, r"No cluster '66' \(close: '6'\)"),
        (pd.DataFrame({"cluster": [0, 0], "name": ["T", "B"]}), "names cluster 0 a second time"),
        (pd.DataFrame({"cluster": [0], "guess": ["T"]}), "needs a column 'name'"),
        ({}, "no rows"),
    ],
)
def test_bad_names_are_refused(tissue, names, message):
    with pytest.raises((ValueError, KeyError), match=message):
        bq.tl.annotate(tissue, names=names)


def test_nested_labels_that_a_spreadsheet_turned_into_numbers(make):
    adata = make({"0": "CD20", "3.0": "CD3", "3.1": "CD68", "3.10": "CD31"})
    bq.tl.annotate(adata, names={"3": "first", "0.0": "B"})
    assert named(adata, "3.0", "0") == [["first", "confirmed"], ["B", "confirmed"]]
    with pytest.raises(KeyError, match="3,1"):
        bq.tl.annotate(adata, names={"3,1": "either"})


def test_artefacts_stay_marked_through_a_rerun(tissue):
    bq.tl.annotate(tissue, names=pd.DataFrame({"cluster": [5, 6], "name": ["fold", ""], "artefact": ["yes", True]}))
    assert named(tissue, "5", "6") == [["fold", "confirmed"], ["artefact", "confirmed"]]
    bq.tl.annotate(tissue, names={"5": "vessel"})
    first = tissue.obs["braque"] == "6"
    assert tissue.obs["artefact"].equals(first)

    recluster(tissue, ~tissue.obs["artefact"])
    bq.tl.annotate(tissue)
    assert tissue.obs["artefact"].equals(first)
    assert set(tissue.obs["cell_type"][first]) == {"artefact"}
    bq.tl.annotate(tissue, names={"0": "Artifact"})
    assert tissue.obs["artefact"].equals(first | (tissue.obs["braque"] == "0"))


def test_the_users_own_columns_are_safe(tissue):
    tissue.obs["cell_type"] = tissue.obs["artefact"] = "theirs"
    with pytest.raises(ValueError, match="braque did not write it"):
        bq.tl.annotate(tissue)
    with pytest.raises(ValueError, match="Rename it"):
        bq.tl.annotate(tissue, names={"0": "artefact"}, key_added="ours")
    with pytest.raises(ValueError, match="Pass another key_added"):
        bq.tl.annotate(tissue, key_added="braque")
    bq.tl.annotate(tissue, names={"0": "mine"}, key_added="ours")
    assert named(tissue, "0") == [["mine", "confirmed"]]
    assert set(tissue.obs["cell_type"]) == set(tissue.obs["artefact"]) == {"theirs"}


def test_several_sets_of_names_need_a_choice(tissue):
    for key in "ab":
        bq.tl.annotate(tissue, names={"0": key}, key_added=key)
    with pytest.raises(ValueError, match="cell_type_key"):
        bq.get.clusters(tissue)
    assert bq.get.clusters(tissue, cell_type_key="b").at["0", "cell_type"] == "b"


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_naming_goes_on_after_saving(tissue, tmp_path, kind):
    bq.tl.annotate(tissue)
    bq.tl.annotate(tissue, names={"0": "TCRγδ A/B", "6": "artefact"})
    getattr(tissue, f"write_{kind}")(tmp_path / f"saved.{kind}")
    saved = getattr(ad, f"read_{kind}")(tmp_path / f"saved.{kind}")
    for adata in tissue, saved:
        bq.tl.annotate(adata, names={"1": "B"})
    pd.testing.assert_frame_equal(bq.get.clusters(saved), bq.get.clusters(tissue))
    pd.testing.assert_frame_equal(saved.obs, tissue.obs)


def test_types_feed_squidpy(tissue):
    sq = pytest.importorskip("squidpy", minversion="1.8.2")

    # In one image the B cells keep to themselves.
    tissue.obsm["spatial"][(tissue.obs["braque"] == "1") & (tissue.obs["sample"] == "left")] *= 0.1
    bq.tl.annotate(tissue)
    sq.gr.spatial_neighbors_knn(tissue, library_key="sample")
    sq.gr.nhood_enrichment(
        tissue, cluster_key="cell_type", library_key="sample", n_perms=30, rng=0, show_progress_bar=False
    )
    b_cell = tissue.obs["cell_type"].cat.categories.get_loc("B cell")
    assert tissue.uns["cell_type_nhood_enrichment"]["zscore"].diagonal().argmax() == b_cell
    left = tissue[tissue.obs["sample"] == "left"].copy()
    ratios, _ = sq.gr.co_occurrence(left, cluster_key="cell_type", interval=np.array([0.0, 40, 80]), copy=True)
    assert ratios[b_cell, :, 0].argmax() == b_cell
