"""Markers that most cells have, bright backgrounds, and parts of a table."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import braque as bq

MARKERS = ["CD3", "CD4", "CD8", "CD20", "CD68", "CD31", "SMA", "CD56", "CD45"]
TYPES = {"CD3 CD4": "CD4 T cell", "CD3 CD8": "CD8 T cell", "CD20": "B cell", "CD68": "Macrophage"}


def blood(shares=(0.35, 0.2, 0.25, 0.2), spread=0.35):
    """Return cells with a background of 10, and their true types."""
    rng = np.random.default_rng(0)
    has = np.array([[marker in markers.split() for marker in MARKERS] for markers in TYPES])
    types = rng.choice(len(TYPES), 4000, p=shares)
    values = (10 + 290 * has[types]) * rng.lognormal(0, spread, (len(types), len(MARKERS)))
    return ad.AnnData(values.astype(np.float32), var=pd.DataFrame(index=MARKERS)), np.array(list(TYPES.values()))[types]


def names_of(adata, **options):
    bq.tl.cluster(adata, n_clusters=20, **options)
    bq.tl.annotate(adata)
    return adata.obs["cell_type"].astype(object)


@pytest.mark.parametrize("level", [100, 1000, 2500])
def test_a_bright_background_changes_no_name(level):
    adata, truth = blood()
    adata.X[:, 7] *= level / 10
    assert (names_of(adata) == truth).mean() > 0.98


def test_a_user_is_told_which_markers_left_the_cells_unclear(caplog):
    adata, _ = blood()
    adata.var_names = ["a", "b", "c", "d", "e", *MARKERS[5:]]
    assert (names_of(adata) == "unclear").mean() > 0.9
    assert "no positive population: 'CD31', 'SMA', 'CD56', 'CD45'" in caplog.text


def test_autofluorescence_in_every_channel_changes_no_name():
    adata, truth = blood()
    adata.X += 100 * np.random.default_rng(1).lognormal(0, 0.1, adata.shape).astype(np.float32)
    adata.X[:, 0] *= 30
    assert (names_of(adata) == truth).mean() > 0.95


def test_a_marker_that_most_cells_have_is_found_without_a_valley():
    adata, truth = blood(shares=(0.6, 0.3, 0.05, 0.05))
    is_t_cell = np.char.endswith(truth, "T cell")
    rng = np.random.default_rng(1)
    adata.X[:, 0] = np.where(is_t_cell, rng.normal(300, 80, len(truth)), rng.uniform(0, 100, len(truth)))
    assert (names_of(adata) == truth).mean() > 0.95


@pytest.mark.parametrize("are_leukocytes", [True, False])
def test_cd45s_only_population_is_positive_among_leukocytes(are_leukocytes):
    adata, _ = blood()
    if are_leukocytes:
        adata.X[:, 8] *= 30
    else:
        adata.var_names = ["PanCK", "Ki67", "p53", "SMA", "CD31", "EGFR", "HER2", "CD56", "CD45"]
    bq.tl.positivity(adata)
    assert adata.layers["positive"][:, 8].mean() == pytest.approx(float(are_leukocytes), abs=0.02)


@pytest.mark.parametrize("route", ["subset", "mask"])
def test_a_part_of_a_named_table_keeps_its_thresholds(route):
    adata, truth = blood()
    adata.X[:, 0] /= 100
    assert (names_of(adata) == truth).mean() > 0.98
    before, part = bq.get.thresholds(adata)["threshold"], truth == "CD8 T cell"
    adata, options = (adata[part].copy(), {}) if route == "subset" else (adata, {"mask_obs": part})
    for _ in range(2):
        assert (names_of(adata, **options).dropna() == "CD8 T cell").mean() > 0.98
    assert bq.get.thresholds(adata)["threshold"].equals(before)


def test_the_whole_table_does_not_keep_the_thresholds_of_a_part():
    adata, truth = blood()
    names_of(adata, mask_obs=truth == "CD8 T cell")
    assert (names_of(adata) == truth).mean() > 0.98


def test_a_type_that_rests_on_lacking_a_marker_loses_to_one_that_has_it(make):
    adata = make({"0": "Ly6C CD11b", "1": "Ly6C CD11b Ly6G", "2": "CD3"}, ["Ly6C", "CD11b", "Ly6G", "CD3"])
    neutrophils = np.asarray(adata.obs["braque"] == "1")
    adata.X[neutrophils, :2] *= 8
    bq.tl.annotate(adata)
    assert set(adata.obs["cell_type"][neutrophils]) == {"Neutrophil"}


@pytest.mark.parametrize(
    ("table", "sample", "lineage", "share"),
    [("flow_covid_neumann", "ICU_006_A", "T cell", 0.8), ("flow_brain_spectre", "08_WNV_02", "onocyte", 0.6)],
)
def test_a_real_sample_that_one_lineage_dominates(real_table, table, sample, lineage, share):
    adata = real_table(table)
    assert names_of(adata[adata.obs["sample"] == sample].copy()).str.contains(lineage).mean() > share


def test_z_scores_of_logarithms_give_the_same_names_also_after_saving_and_dropping_a_marker(tmp_path):
    adata, truth = blood(shares=(0.55, 0.3, 0.14, 0.01))
    logs = np.log(adata.X)
    adata.X = (logs - logs.mean(axis=0)) / logs.std(axis=0)
    assert (names_of(adata) == truth).mean() > 0.99
    bq.tl.positivity(adata, thresholds={"CD8": 0.3})
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert (names_of(ad.read_h5ad(tmp_path / "cells.h5ad"), markers=MARKERS[:6]) == truth).mean() > 0.99
    query = bq.tl.transfer(ad.AnnData(adata.X[:, ::-1].copy(), var=adata.var[::-1]), adata, copy=True)
    assert (query.obs["cell_type"] == truth).mean() > 0.98


def test_gains_in_compressed_values_change_no_name():
    adata, truth = blood()
    adata.obs["sample"] = pd.Categorical(np.arange(adata.n_obs) % 8)
    gains = np.random.default_rng(0).lognormal(0, 0.6, (8, adata.n_vars))
    adata.X = (np.arcsinh(adata.X / 5) * gains[adata.obs["sample"].cat.codes]).astype(np.float32)
    bq.run(adata, n_clusters=20)
    bq.tl.annotate(adata)
    assert (adata.obs["cell_type"] == truth).mean() > 0.98
