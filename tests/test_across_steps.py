"""Gains, thresholds, comparisons and exports, after what people do to a table between steps."""

import anndata as ad
import flowio
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import braque as bq
from braque.cli import main

SAMPLES = list("abcdef")
GAINS = np.array([1, 1.2, 0.8, 4, 5, 3], np.float32)


@pytest.fixture(scope="module")
def _stained():
    """Six samples of the same cells, of which the treated ones stained four times as brightly."""
    adata = bq.datasets.lymph_node(2400, 14)
    codes = np.arange(adata.n_obs) % len(SAMPLES)
    adata.obs["sample"] = pd.Categorical.from_codes(codes, SAMPLES)
    adata.obs["condition"] = np.where(codes < 3, "control", "treated")
    adata.X *= GAINS[codes, None]
    bq.run(adata, n_clusters=8)
    bq.tl.annotate(adata, names={"1": "mine"})
    return adata


@pytest.fixture
def stained(_stained):
    return _stained.copy()


def share_of_findings(adata):
    return (bq.get.comparison(adata, "state")["pvalue_adj"].dropna() < 0.05).mean()


def test_brighter_staining_is_no_finding(stained):
    bq.tl.compare(stained, "condition", groupby="braque")
    assert share_of_findings(stained) < 0.05
    bq.tl.compare(stained, "condition", groupby="braque", layer="X")
    assert share_of_findings(stained) > 0.5


def test_a_comparison_is_refused_after_its_samples_or_gains_change(stained):
    bq.tl.compare(stained, "condition", markers="CD3")
    merged = stained.copy()
    merged.obs["sample"] = merged.obs["sample"].astype(str).replace("a", "b")
    bq.pp.correct_gains(stained, sample_key="condition")
    for adata in (merged, stained):
        with pytest.raises(ValueError, match="Rerun braque.tl.compare"):
            bq.get.comparison(adata)


@pytest.mark.parametrize("names", [list("uvwxyz"), SAMPLES[::-1]])
def test_gains_and_thresholds_follow_renamed_samples(stained, names):
    bq.tl.positivity(stained, thresholds=pd.DataFrame({"sample": ["b"], "marker": ["CD3"], "threshold": [77]}))
    renamed = stained[::-1][:2000].copy()
    renamed.obs["sample"] = renamed.obs["sample"].cat.rename_categories(names)
    np.testing.assert_array_equal(bq.get.gains(renamed).loc[names], bq.get.gains(stained))
    before, after = (bq.get.thresholds(adata).set_index("sample")["threshold"] for adata in (stained, renamed))
    np.testing.assert_allclose(after[names], before[SAMPLES])


def test_thresholds_are_fitted_anew_to_edited_values(stained):
    bq.tl.positivity(stained)
    before = bq.get.thresholds(stained)
    stained.X /= 1024
    np.testing.assert_allclose(bq.get.thresholds(stained)["threshold"] * 1024, before["threshold"], rtol=0.05)


def test_swapped_samples_are_written_with_their_own_events(tmp_path):
    rng = np.random.default_rng(0)
    for name in "ab":
        with (tmp_path / f"{name}.fcs").open("wb") as file:
            flowio.create_fcs(file, rng.lognormal(3, 1, 300).tolist(), ["FSC-A", "CD3", "CD20"])
    adata = bq.io.read([tmp_path / "a.fcs", tmp_path / "b.fcs"])
    adata.obs["sample"] = adata.obs["sample"].cat.rename_categories(["b", "a"])
    adata.obs["cell_type"] = "T cell"
    bq.io.write_fcs(adata, tmp_path / "out")
    written = bq.io.read(tmp_path / "out" / "a.fcs")
    np.testing.assert_allclose(written[:, "CD3"].X, adata[adata.obs["sample"] == "a", "CD3"].X)


@pytest.mark.parametrize("uns_merge", [None, "same", "first"])
def test_stacked_results_can_be_run_again(stained, uns_merge):
    other = stained[stained.obs["sample"].isin(["a", "d"])].copy()
    bq.run(other, n_clusters=5)
    other.obs_names += "'"
    for part in (stained, other):
        bq.tl.positivity(part)
    stacked = ad.concat([stained, other], uns_merge=uns_merge)
    if uns_merge == "first":
        with pytest.raises(ValueError, match="Cells have been added"):
            bq.tl.rank_markers_effect_size(stacked)
    else:
        bq.tl.positivity(stacked)
    mine = stacked.obs["cell_type_status"] == "confirmed"
    bq.run(stacked, n_clusters=5)
    bq.tl.annotate(stacked)
    assert set(stacked.obs["cell_type"][mine]) == {"mine"}


def test_stacking_does_not_give_away_clusters_that_a_person_relabelled(stained):
    stained.obs["braque"] = stained.obs["braque"].cat.rename_categories({"0": "my cluster"})
    with pytest.raises(ValueError, match="did not write it"):
        bq.run(ad.concat([stained[:1200], stained[1200:]]))


def test_a_report_needs_no_rerun_after_a_marker_is_dropped(stained, tmp_path):
    fewer = stained[:, stained.var_names != "CD20"].copy()
    bq.report(fewer, tmp_path / "report.html")
    assert "CD20" not in [label.get_text() for label in bq.pl.heatmap(fewer, show=False).axes[0].get_xticklabels()]


def test_a_types_ranking_leaves_out_its_artefacts(stained):
    stained.obs["artefact"] = (stained.obs["cell_type"] == "mine") & (np.arange(stained.n_obs) % 4 > 0)
    clean = stained[~stained.obs["artefact"]].copy()
    for adata in (stained, clean):
        bq.tl.rank_markers_effect_size(adata, "cell_type")
    pd.testing.assert_frame_equal(bq.get.markers(stained), bq.get.markers(clean))
    assert bq.get.clusters(stained)["n_cells"].equals(bq.get.clusters(clean)["n_cells"])


def test_the_heatmap_names_a_part_of_a_type_once(stained):
    bq.tl.subcluster(stained, groups="mine", groupby="cell_type", n_clusters=2)
    figure = bq.pl.heatmap(stained, groupby="cell_type_sub", show=False)
    labels = [label.get_text().removesuffix(" (suggested)") for label in figure.axes[0].get_yticklabels()]
    assert {"mine.0", "mine.1"} <= set(labels)


@pytest.mark.parametrize("route", ["transfer", "subset"])
def test_a_transferred_slide_or_a_subset_can_be_named_by_the_command(stained, route, tmp_path):
    part = stained[::3].copy()
    if route == "transfer":
        part = bq.tl.transfer(bq.datasets.lymph_node(500, 14, random_state=1), stained, copy=True)
        asked = bq.get.questions(part)["cluster"]
        assert set(asked) <= set(bq.get.question_cells(part))
        assert set(asked.str.partition(": ")[0]) <= set(part.obs["braque"])
    del part.obs["sample"], part.obsm["spatial"]
    part.write_h5ad(tmp_path / "part.h5ad")
    (tmp_path / "names.csv").write_text("cluster,name\n0,other\n")
    arguments = ["annotate", tmp_path / "part.h5ad", tmp_path / "names.csv", "-o", tmp_path / "out"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    named = ad.read_h5ad(tmp_path / "out" / "result.h5ad").obs
    assert set(named["cell_type"][named["braque"] == "0"]) == {"other"}


@pytest.mark.filterwarnings("error")
def test_thresholds_do_not_say_that_cells_with_a_gap_lose_their_labels(stained):
    stained.X[:20, 0] = np.nan
    bq.tl.positivity(stained)
    assert not stained.layers["positive"][:20, 0].any()
    assert stained.layers["positive"][:20, 1:].any()


def test_cells_that_are_only_named_artefact_are_no_type(stained):
    """A person may type the name in pandas, and slides transferred by braque 0.1.0 have it without the marks."""
    stained.obs["cell_type"] = stained.obs["cell_type"].cat.rename_categories({"mine": "artefact"})
    assert "artefact" not in bq.get.frequencies(stained)
    named = stained.obs["cell_type"] == "artefact"
    del stained.obs["artefact"]
    bq.tl.annotate(stained)
    assert stained.obs["artefact"].tolist() == named.tolist()
