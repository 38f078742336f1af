import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import braque as bq
from braque._adata.selection import select

N_SAMPLES = 4


@pytest.fixture(scope="module")
def four_slides():
    adata = bq.datasets.lymph_node(4000, 20)
    adata.obs["sample"] = pd.Categorical([f"s{number % N_SAMPLES}" for number in range(adata.n_obs)])
    return adata


@pytest.fixture
def slides(four_slides):
    """Four samples that are stained alike."""
    return four_slides.copy()


@pytest.fixture(scope="module")
def reference():
    adata = bq.run(bq.datasets.lymph_node(3000, 20, random_state=1), copy=True)
    bq.tl.annotate(adata)
    return adata


def plant(adata, seed=0):
    """Give each sample a gain in each marker of type. Returns the gains, against the median sample."""
    log_gains = np.random.default_rng(seed).normal(0, 0.6, (N_SAMPLES, adata.n_vars))
    log_gains -= np.median(log_gains, axis=0)
    log_gains[:, adata.var_names == "Ki67"] = 0
    adata.X *= np.exp(log_gains, dtype=np.float32)[adata.obs["sample"].cat.codes]
    return np.exp(log_gains)


def corrected(adata):
    return select(adata, "layers/gain_corrected").values


@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_finds_planted_gains(four_slides, seed):
    adata = four_slides.copy()
    planted = plant(adata, seed)
    bq.pp.correct_gains(adata)
    assert np.median(np.abs(np.log(bq.get.gains(adata).to_numpy() / planted))) < 0.06


def test_samples_that_are_stained_alike_are_left_exactly_alone(slides):
    bq.pp.correct_gains(slides)
    assert (bq.get.gains(slides) == 1).all(axis=None)
    assert not (bq.get.gains(slides, measured=True) == 1).all(axis=None)
    assert np.shares_memory(corrected(slides), slides.X)


@pytest.mark.parametrize("purity", [1, 0.8])
def test_sorted_or_enriched_populations_are_left_alone(slides, purity):
    types = slides.obs["label"].value_counts().index[:4]
    adata = slides[slides.obs["label"].isin(types)].copy()
    rng = np.random.default_rng(0)
    adata.obs["sample"] = np.where(rng.random(adata.n_obs) < purity, adata.obs["label"], rng.choice(types, adata.n_obs))
    bq.pp.correct_gains(adata)
    assert (bq.get.gains(adata) == 1).all(axis=None)


def test_one_dim_marker_in_one_sample_is_corrected(slides):
    slides.X[slides.obs["sample"] == "s1", slides.var_names.get_loc("CD3")] /= 3
    bq.pp.correct_gains(slides)
    gains = bq.get.gains(slides).stack()
    assert gains[gains != 1].to_dict() == {("s1", "CD3"): pytest.approx(1 / 3, rel=0.1)}


def test_a_difference_in_state_stays_unless_the_panel_calls_it_a_type(slides):
    plant(slides)
    slides.X[slides.obs["sample"] == "s1", slides.var_names.get_loc("Ki67")] *= 4
    bq.pp.correct_gains(slides)
    assert (bq.get.gains(slides)["Ki67"] == 1).all()
    bq.io.read_panel(slides, pd.DataFrame({"marker": ["Ki67"], "state": [False]}))
    bq.pp.correct_gains(slides)
    assert bq.get.gains(slides).loc["s1", "Ki67"] == pytest.approx(4, rel=0.15)


def test_cycombine_keeps_states_unless_a_covariate_says_what_to_keep(slides):
    slides.obs["treated"] = np.arange(slides.n_obs) // N_SAMPLES % 2
    slides.X[slides.obs["sample"] == "s1", slides.var_names.get_loc("Ki67")] *= 4
    bq.pp.arcsinh(slides)
    before = slides.to_df("arcsinh")["Ki67"]
    bq.pp.correct_batches(slides, batch_key="sample")
    np.testing.assert_array_equal(slides.to_df("corrected")["Ki67"], before)
    bq.run(slides, batch_key="sample", covariate_key="treated")
    assert list(slides.uns["corrected"]["levels"]) == ["0", "1"]
    after, is_bright = slides.to_df("corrected")["Ki67"], slides.obs["sample"] == "s1"
    assert (
        after[is_bright].mean() - after[~is_bright].mean() < 0.4 < before[is_bright].mean() - before[~is_bright].mean()
    )
    with pytest.raises(ValueError, match="needs a batch key"):
        bq.run(slides, covariate_key="treated")


def test_run_clusters_cell_types_and_not_samples_unless_told_otherwise(slides):
    def confined_share():
        shares = pd.crosstab(slides.obs["braque"], slides.obs["sample"], normalize="index").max(axis=1)
        return slides.obs["braque"].isin(shares.index[shares > 0.9]).mean()

    plant(slides)
    before = slides.X.copy()
    bq.run(slides)
    assert confined_share() < 0.05
    np.testing.assert_array_equal(slides.X, before)
    bq.run(slides, correct_gains=False)
    assert confined_share() > 0.5
    assert not {"gain_corrected", "gain_corrected_row"} & {*slides.uns, *slides.obs}


def test_gains_stay_with_their_cells_through_renaming_subsetting_and_saving(slides, tmp_path):
    plant(slides)
    bq.pp.correct_gains(slides)
    expected = corrected(slides)[::-3, 2:]
    slides.obs["sample"] = slides.obs["sample"].cat.rename_categories(list("dcba"))
    with ad.settings.override(allow_write_nullable_strings=True):
        slides[::-3, 2:].copy().write_h5ad(tmp_path / "part.h5ad")
    np.testing.assert_array_equal(corrected(ad.read_h5ad(tmp_path / "part.h5ad")), expected)


@pytest.mark.parametrize("units", [1 / 3, 1 / 257, np.geomspace(0.3, 3, 20)], ids=["dim", "8-bit", "by marker"])
def test_a_slide_in_other_units_gets_the_same_names(reference, node, units):
    expected = bq.tl.transfer(node, reference, copy=True)
    assert (bq.get.gains(expected) == 1).all(axis=None)
    node.X *= np.where(node.var_names == "Ki67", np.median(units), units).astype(np.float32)
    bq.tl.transfer(node, reference)
    assert (node.obs["cell_type"].astype(str) == expected.obs["cell_type"].astype(str)).mean() > 0.97
    assert node.obs["braque_novel"].mean() < 0.03


def test_a_reference_without_stored_gains_is_matched_by_its_cells(node):
    plain = bq.tl.cluster(bq.datasets.lymph_node(3000, 20, random_state=1), copy=True)
    expected = bq.tl.transfer(node, plain, copy=True)
    assert "gain_corrected" not in expected.uns
    dim = ad.AnnData(node.X / 257, var=node.var)
    assert (bq.tl.transfer(dim, plain, copy=True).obs["braque"].array == expected.obs["braque"].array).mean() > 0.95
    plain.X = np.log(plain.X)
    assert bq.tl.transfer(node, plain, copy=True).obs["braque"].equals(expected.obs["braque"])


def test_the_query_needs_only_the_markers_that_were_clustered(slides, node):
    bq.pp.correct_gains(slides)
    bq.tl.cluster(slides, markers=list(slides.var_names[5:]))
    query = ad.AnnData(node.X[:, :4:-1] * 100, var=node.var.iloc[:4:-1])
    bq.tl.transfer(query, slides)
    np.testing.assert_allclose(bq.get.gains(query), 100, rtol=0.1)


@pytest.mark.parametrize(
    "spoil",
    [np.log1p, lambda x: (x - x.mean(axis=0)) / x.std(axis=0), lambda x: x * (x[0] != x[0, 0])],
    ids=["log", "z-scores", "blank"],
)
def test_what_no_gain_can_match_is_an_error_that_names_the_marker(reference, node, spoil):
    node.X = spoil(node.X)
    with pytest.raises(ValueError, match=f"No gain can match '{node.var_names[0]}'"):
        bq.tl.transfer(node, reference)
    assert "braque" not in node.obs


def test_one_sorted_population_transfers(reference, slides):
    query = ad.AnnData(slides[slides.obs["label"] == "Naive B"].X.copy(), var=slides.var)
    bq.tl.transfer(query, reference)
    assert (bq.get.gains(query) == 1).all(axis=None)
    assert query.obs["cell_type"].str.contains("B cell").mean() > 0.9


def test_a_stimulation_stays_in_a_panel_of_states_alone(slides):
    bq.io.read_panel(slides, pd.DataFrame({"marker": slides.var_names, "state": True}))
    slides.X[slides.obs["sample"] == "s1"] *= 4
    bq.pp.correct_gains(slides)
    assert (bq.get.gains(slides) == 1).all(axis=None)


def test_an_infection_is_not_taken_for_staining(real_table):
    brain = real_table("flow_brain_spectre")
    bq.pp.correct_gains(brain)
    assert (bq.get.gains(brain) == 1).all(axis=None)


def test_states_lose_the_brightness_that_all_types_lose(slides):
    slides.X[slides.obs["sample"].isin(["s0", "s1"])] *= 2.5
    bq.pp.correct_gains(slides)
    gains = bq.get.gains(slides)["Ki67"]
    assert gains["s0"] / gains["s3"] == pytest.approx(2.5, rel=0.1)


def test_states_are_matched_where_each_channel_has_units_of_its_own(reference):
    slide = bq.datasets.lymph_node(2000, 20)
    units = np.random.default_rng(0).lognormal(0, 2, slide.n_vars).astype(np.float32)
    units[slide.var_names.get_loc("Ki67")] = 30
    slide.X *= units
    bq.tl.transfer(slide, reference)
    assert bq.get.gains(slide)["Ki67"].item() == pytest.approx(30, rel=0.3)
    assert slide.obs["braque_novel"].mean() < 0.05


def test_a_marker_that_lacks_its_samples_shared_gain_is_spared_it(slides):
    slides.X[np.ix_(slides.obs["sample"] == "s1", slides.var_names != "CD8")] /= 50
    bq.pp.correct_gains(slides)
    gains = bq.get.gains(slides).loc["s1"]
    assert gains["CD3"] == pytest.approx(1 / 50, rel=0.3)
    assert gains["CD8"] == pytest.approx(1, rel=0.3)
