"""A type for each cell, the questions, and what an answer changes."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import braque as bq
from braque._naming.rules import Rule, Term, for_panel

WITH_UNKNOWN_TYPE = {"0": "CD3 CD4", "1": "CD3 CD4", "2": "CD20", "3": "Ki67", "4": "Ki67", "5": "Ki67", "6": "AIRE"}
MARKERS = ["CD3", "CD4", "CD8", "CD20", "CD68", "CD31", "Ki67", "AIRE"]


def names_in(adata, *clusters):
    return set(adata.obs["cell_type"][adata.obs["braque"].isin(clusters)])


@pytest.mark.parametrize("groups", ["families", "one", "random"])
def test_cells_are_named_whatever_their_groups(tissue, groups):
    expected = bq.tl.annotate(tissue, copy=True).obs["cell_type"].astype(str)
    labels = {"families": tissue.obs["braque_family"], "one": "all", "random": np.arange(tissue.n_obs) % 5}
    tissue.obs["mine"] = labels[groups]
    bq.tl.annotate(tissue, groupby="mine")
    assert (tissue.obs["cell_type"].astype(str) == expected).mean() > 0.99


def test_a_subtype_needs_its_own_marker_and_confidence_follows_the_evidence(make):
    adata = make({"0": "CD3", "1": "CD3 CD8", "2": "CD20", "3": "Ki67", "4": "CD3 CD4"})
    adata.X[:, 6] = np.random.default_rng(0).lognormal(2, 0.5, adata.n_obs)
    dim = np.flatnonzero(adata.obs["braque"] == "2")[:20]
    adata.X[dim, 3] = 40
    bq.tl.annotate(adata)
    assert [names_in(adata, cluster) for cluster in "0134"] == [{"T cell"}, {"CD8 T cell"}, {"unclear"}, {"CD4 T cell"}]
    confidence = adata.obs["cell_type_confidence"]
    assert set(confidence[adata.obs["braque"] == "3"]) == {0}
    assert confidence.iloc[dim].max() < confidence[adata.obs["braque"] == "2"].median() <= 1


def test_a_stand_in_is_used_only_without_the_better_marker_and_says_so(make):
    profiles = {"0": "CD3 CD8", "1": "CD3", "2": "CD20"}
    helper = bq.get.clusters(make(profiles, ["CD3", "CD8", "CD20"])).loc["1"]
    assert (helper["suggestion"], helper["evidence"].split(", ")[-1]) == ("CD4 T cell", "CD4 not measured")
    assert bq.get.clusters(make(profiles, ["CD3", "CD8", "CD20", "CD4"])).at["1", "suggestion"] == "T cell"
    # If the stain for CD8 has failed, its absence says nothing.
    assert bq.get.clusters(make({"0": "CD3", "1": "CD20"}, ["CD3", "CD8", "CD20"])).at["0", "suggestion"] == "T cell"


def test_sorted_cells_get_their_own_lineage_only():
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.exponential(1.5, (3000, len(MARKERS))))
    values[:, 1] += values[:, 0]
    values[:, 3] = rng.lognormal(4.5, 0.5, len(values))
    adata = ad.AnnData(values.astype(np.float32), var=pd.DataFrame(index=MARKERS))
    bq.tl.cluster(adata)
    bq.tl.annotate(adata)
    assert (adata.obs["cell_type"] == "B cell").mean() > 0.9
    assert adata.obs["cell_type"].isin(["B cell", "unclear"]).mean() > 0.98


def test_questions_start_with_unclear_cells_and_ask_once_for_like_clusters(make):
    adata = make(WITH_UNKNOWN_TYPE, MARKERS)
    asked = bq.get.questions(adata, n=2)
    assert "cell_type" not in adata.obs
    assert asked["cluster"][0] in "345"
    assert asked["cluster"][1] == "6"
    assert asked["reason"][0].startswith("no type fits its cells; stands for 220 similar cells")
    assert asked["evidence"][0].startswith("Ki67+ (100%")
    bq.tl.annotate(adata, names={"4": "dividing"})
    assert bq.get.questions(adata, n=1)["cluster"][0] == "6"
    assert set(bq.get.questions(adata, n=100)["cluster"]) == set("012356")


def test_an_answer_passes_to_like_cells_as_a_suggestion_and_can_be_taken_back(make):
    adata = make(WITH_UNKNOWN_TYPE, MARKERS)
    before = bq.tl.annotate(adata, copy=True).obs["cell_type"].astype(str)
    bq.tl.annotate(adata, names={"3": "dividing", "0": "helper"})
    assert [names_in(adata, *clusters) for clusters in ("01", "2", "345", "6")] == [
        {"helper"},
        {"B cell"},
        {"dividing"},
        {"unclear"},
    ]
    assert (adata.obs["cell_type_status"] == "confirmed").equals(adata.obs["braque"].isin(["0", "3"]))
    assert bq.get.clusters(adata)["suggestion"][["0", "1"]].tolist() == ["CD4 T cell", "helper"]
    bq.tl.annotate(adata, names={"3": "", "0": ""})
    assert adata.obs["cell_type"].astype(str).equals(before)


@pytest.fixture
def mixed(make):
    """Cluster 0 holds B cells, CD8 T cells, and cells that fit no profile."""
    adata = make({"0": "CD20", "1": "CD3 CD8", "2": "AIRE", "3": "CD68", "4": "CD3 CD4"}, MARKERS)
    adata.obs["truth"] = adata.obs["braque"]
    adata.obs["coarse"] = adata.obs["braque"].astype(str).replace({"1": "0", "2": "0"})
    bq.tl.rank_markers_effect_size(adata, "coarse")
    return adata


def test_an_answer_leaves_the_rest_of_a_mixed_cluster_as_it_was(mixed):
    asked, cells = bq.get.questions(mixed), bq.get.question_cells(mixed)
    assert asked["cluster"][0] == "0: unclear"
    assert asked["reason"][0] == "no type fits 160 of the cluster's cells"
    assert asked["evidence"][0].startswith("AIRE+ (100%")
    assert asked.set_index("cluster")["n_cells"].to_dict() == cells.value_counts().to_dict()
    assert set(asked["cluster"]) == {"0: B cell", "0: CD8 T cell", "0: unclear", "3", "4"}
    bq.tl.annotate(mixed, names={"0: unclear": "thymic"})
    assert [names_in(mixed, truth) for truth in "012"] == [{"B cell"}, {"CD8 T cell"}, {"thymic"}]
    assert (mixed.obs["cell_type_status"] == "confirmed").equals(cells == "0: unclear")
    assert "0: unclear" not in set(bq.get.questions(mixed)["cluster"])


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(["0: B cell", "0: CD8 T cell", "0: unclear", "3"]), st.integers(1, 3))
def test_a_question_stands_for_the_same_cells_whatever_was_answered_before(mixed, keys, n_first):
    adata, cells = mixed.copy(), bq.get.question_cells(mixed)
    for some in keys[:n_first], keys[n_first:]:
        bq.tl.annotate(adata, names=pd.DataFrame({"cluster": some, "name": [f"was {key}" for key in some]}))
    is_confirmed = adata.obs["cell_type_status"] == "confirmed"
    assert is_confirmed.equals(cells.isin(keys))
    assert list(adata.obs["cell_type"][is_confirmed]) == [f"was {key}" for key in cells[is_confirmed]]


def test_an_answer_to_no_question_is_refused(mixed):
    with pytest.raises(KeyError, match="0: NK cell"):
        bq.tl.annotate(mixed, names={"0: NK cell": "NK"})
    assert "cell_type" not in mixed.obs


def test_an_artefact_or_a_broader_name_changes_no_other_cluster(make):
    adata = make(WITH_UNKNOWN_TYPE, MARKERS)
    bq.tl.annotate(adata, names={"3": "artefact", "0": "T cell"})
    assert (names_in(adata, "4", "5"), names_in(adata, "1")) == ({"unclear"}, {"CD4 T cell"})


def test_transfer_carries_revised_suggestions_and_the_parts_of_a_cluster(result, tmp_path):
    def commonest(label):
        return result.obs["braque"][result.obs["label"] == label].mode()[0]

    bq.tl.cluster(result, n_clusters=40)
    bq.tl.annotate(result, names={commonest("Naive B"): "mantle"})
    bright = (result.obs["braque"] == commonest("Macrophage")) & (
        result[:, "CD68"].X[:, 0] > np.median(result[result.obs["label"] == "Macrophage", "CD68"].X)
    )
    result.obs["cell_type"] = result.obs["cell_type"].astype(str).mask(bright, "bright macrophage")
    result.write_h5ad(tmp_path / "reference.h5ad")
    query = result.copy()
    query.obs, query.uns = query.obs[["sample"]], {}
    query.obsm.clear()
    bq.tl.transfer(query, ad.read_h5ad(tmp_path / "reference.h5ad"))
    assert (query.obs["cell_type"][result.obs["label"] == "Naive B"] == "mantle").mean() > 0.95
    assert (query.obs["cell_type"][bright] == "bright macrophage").mean() > 0.8
    assert (query.obs["cell_type"].astype(str) == result.obs["cell_type"].astype(str)).mean() > 0.97


@pytest.mark.parametrize(
    ("table", "lacking"),
    [("imc_pancreas_damond", "B cell"), ("flow_brain_spectre", "Neutrophil"), ("codex_spleen_hubmap", "Epithelial")],
)
def test_real_tables_get_few_cells_of_a_type_that_they_hardly_have(real_table, table, lacking):
    adata = real_table(table)[::2].copy()
    bq.tl.cluster(adata)
    bq.tl.annotate(adata)
    assert adata.obs["cell_type"].str.contains(lacking).mean() < (0.05 if "brain" in table else 0.02)
    assert (adata.obs["cell_type"] == "unclear").mean() < 0.35


def counts_with_depth(rng, means):
    """Return counts whose depth differs between cells, and between eight samples."""
    samples = rng.integers(8, size=len(means))
    depths = rng.lognormal(0, 0.7, (len(means), 1)) * rng.lognormal(0, 0.8, (8, 1))[samples]
    obs = pd.DataFrame({"sample": pd.Categorical(samples.astype(str))}, index=map(str, range(len(means))))
    return ad.AnnData(rng.poisson(means * depths).astype(np.float32), obs, pd.DataFrame(index=MARKERS))


def test_the_bright_end_of_one_population_is_no_lineage():
    adata = counts_with_depth(np.random.default_rng(0), np.full((4000, len(MARKERS)), 10.0))
    bq.tl.cluster(adata)
    by_hand = bq.tl.positivity(adata, thresholds={"CD20": 30}, copy=True)
    assert (bq.tl.annotate(adata, copy=True).obs["cell_type"] == "unclear").mean() > 0.95
    assert (bq.tl.annotate(by_hand, copy=True).obs["cell_type"] == "B cell").mean() > 0.05


def test_a_supporting_marker_without_positive_cells_counts_as_not_measured():
    rule = Rule("", "B cell", (Term(("CD20",), 1),), (Term(("CD45",), 1), Term(("CD79a",), 1)))
    present = {"CD20": "cd20", "CD45": "cd45", "CD79a": "cd79a"}
    assert for_panel([rule], present, unstained={"cd45"})[0].supporting == (Term(("cd79a",), 1),)
