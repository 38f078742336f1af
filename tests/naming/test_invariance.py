"""The changes of `benchmarks/invariance.py`, on a simulated table and on two real ones."""

import anndata as ad
import numpy as np
import pytest
from changes import FOR_ANY_VALUES, FOR_RAW_VALUES, NOISE, is_spoilt, planted, with_samples, with_values
from invariance import names_of
from naming_scores import given_classes

import braque as bq

CHANGES = FOR_ANY_VALUES | FOR_RAW_VALUES
ON_REAL_TABLES = ["z-scores", "logarithms", "2% blank", "2% saturated", "2% in a fold"]


def classes_of(adata):
    return given_classes(names_of(adata))


def share_kept(adata, before, change):
    return (classes_of(with_values(adata, CHANGES[change](adata.X))) == before)[~is_spoilt(adata.X)].mean()


@pytest.fixture(scope="module")
def node():
    adata = bq.datasets.lymph_node(3000, 30)
    before = classes_of(adata)
    assert before.nunique() > 8
    assert (before == "unclear").mean() < 0.02
    return adata, before


@pytest.mark.parametrize("change", CHANGES)
def test_cells_keep_their_class(node, change):
    assert share_kept(*node, change) > 0.95


def test_cells_keep_their_class_under_planted_gains(node):
    adata, before = node
    assert (classes_of(planted(with_samples(adata.copy()), 0)) == before).mean() > 0.95


@pytest.mark.parametrize("table", ["flow_covid_neumann", "imc_pancreas_damond"])
def test_real_cells_keep_their_class(real_table, table):
    adata = real_table(table)
    adata = adata[:: adata.n_obs // 5000, adata.var["is_marker"]].copy()
    before = classes_of(adata)
    assert min(share_kept(adata, before, change) for change in ON_REAL_TABLES) > 0.9


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_unclear(node, kind):
    var = node[0].var
    noise = ad.AnnData(NOISE[kind](np.random.default_rng(0), (2000, len(var))), var=var)
    assert (names_of(noise) == "unclear").mean() > 0.95
