import anndata as ad
import numpy as np
import pandas as pd
import pytest
from cytometry_peers import cycombine

import braque as bq
from braque._adata.models import stored_correction
from braque._core.cycombine.correction import correct_new_batch

EVEN = [1, 1, 1, 1, 1]
# Only the last population has the first marker.
POSITIVE = ["01001010", "00101100", "00010111", "01110000", "10000001"]
CENTRES = np.where(np.array([list(row) for row in POSITIVE]) == "1", 4.0, 0.8)


def batches_of(*compositions, gain=0.3, n_cells=3000):
    """Arcsinh values of batches that differ by a gain per marker."""
    rng = np.random.default_rng(0)
    types = np.concatenate([rng.choice(5, n_cells, p=np.divide(own, sum(own))) for own in compositions])
    batches = np.repeat(np.arange(len(compositions)), n_cells)
    raw = np.sinh(rng.normal(CENTRES[types], 0.3)) * rng.lognormal(0, gain, (len(compositions), 8))[batches]
    obs = pd.DataFrame({"type": types, "batch": batches}, index=map(str, range(len(types))))
    return ad.AnnData(np.arcsinh(raw).astype(np.float32), obs=obs)


def correct(adata, **options):
    bq.pp.correct_batches(adata, **{"batch_key": "batch", "layer": "X", **options})
    return adata.layers["corrected"]


def gaps(values, adata, label="type"):
    """Each population's standard deviation between the batches' means."""
    means = pd.DataFrame(values).groupby([adata.obs[label].to_numpy(), adata.obs["batch"].to_numpy()]).mean()
    return means.groupby(level=0).std().mean(axis=1).dropna()


@pytest.mark.parametrize("scaling", ["matched", "zscore", "rank"])
def test_it_removes_two_thirds_of_a_gain_in_each_population(scaling):
    adata = batches_of(EVEN, EVEN, EVEN)
    assert (gaps(correct(adata, scaling=scaling), adata) < gaps(adata.X, adata) / 3).all()
    distances = adata.uns["corrected"]["distances"]
    assert (distances["after"] < distances["before"] / 2).all()
    np.testing.assert_allclose(distances["spread_after"], distances["spread_before"], rtol=0.05)


@pytest.mark.parametrize("first", [[12, 1, 1, 1, 0.5], [1, 1, 1, 1, 0]])
def test_composition_is_kept_while_the_gain_goes(first):
    adata = batches_of(first, [1, 1, 1, 5, 4])
    corrected = correct(adata)
    nearest = ((corrected[:, None] - CENTRES) ** 2).sum(axis=2).argmin(axis=1)
    assert (nearest == adata.obs["type"]).all()
    assert gaps(corrected, adata).mean() < gaps(adata.X, adata).mean() / 3


def test_a_shift_wider_than_the_populations_are_apart():
    adata = batches_of(EVEN, EVEN, gain=0)
    adata.X[3000:] = 2 * adata.X[3000:] + 6
    # A node that holds one batch is left alone, and the map varies with rounding: ten seeds leave 6% to 13% of the gap.
    assert gaps(correct(adata), adata).max() < gaps(adata.X, adata).min() / 5


def test_a_covariate_is_kept():
    adata = batches_of(EVEN, EVEN, gain=0)
    treated = adata.obs["treated"] = np.random.default_rng(1).random(6000) < np.repeat([0.1, 0.9], 3000)
    adata.X[treated] += 0.3

    def effect(values):
        return values[treated].mean() - values[~treated].mean()

    assert effect(correct(adata, covariate_key="treated", grid_size=3)) == pytest.approx(effect(adata.X), abs=0.04)
    assert effect(correct(adata, grid_size=3)) < 0.2


def test_a_confounded_covariate_is_dropped():
    adata = batches_of(EVEN, EVEN)
    adata.obs["site"] = adata.obs["batch"]
    with pytest.warns(UserWarning, match="confounded"):
        corrected = correct(adata, covariate_key="site")
    np.testing.assert_allclose(corrected, correct(adata), atol=1e-4)


@pytest.mark.parametrize("scaling", ["matched", "zscore"])
def test_a_new_batch_is_moved_onto_the_saved_model(scaling, tmp_path):
    adata = batches_of(EVEN, EVEN, EVEN)
    known = adata[:6000].copy()
    corrected = correct(known, scaling=scaling)
    known.write_h5ad(tmp_path / "known.h5ad")
    model = stored_correction(ad.read_h5ad(tmp_path / "known.h5ad").uns["corrected"])
    together = np.r_[corrected, correct_new_batch(adata.X[6000:], model)]
    assert (gaps(together, adata) < gaps(adata.X, adata) / 3).all()
    assert np.isclose(correct_new_batch(adata.X[:3000], model), corrected[:3000], atol=1e-5).mean() > 0.97


def test_what_cannot_be_corrected_is_left_and_named(caplog):
    adata = batches_of(EVEN, EVEN, EVEN)
    adata.obs["batch"] = np.r_[["tiny"] * 3, adata.obs["batch"][3:]]
    adata.X[:3000, 1], adata.X[3000:6000, 2] = 0, 2.5
    corrected = correct(adata)
    np.testing.assert_array_equal(corrected[:3], adata.X[:3])
    assert (corrected[:3000, 1] == 0).all()
    assert (corrected[3000:6000, 2] == 2.5).all()
    assert np.isfinite(corrected).all()
    assert "'tiny'" in caplog.text
    assert "1: 1, 2: 1" in caplog.text


def test_a_single_batch_is_left_alone():
    adata = batches_of(EVEN)
    np.testing.assert_array_equal(correct(adata), adata.X)


def test_zeros_stay_and_values_keep_their_range():
    adata = batches_of(EVEN, EVEN, EVEN)
    adata.X[(adata.X < 2) | (np.random.default_rng(0).random(adata.shape) < 0.1)] = 0
    corrected = correct(adata)
    assert (corrected[adata.X == 0] == 0).all()
    assert (corrected[adata.X > 0] > 0).mean() > 0.999
    assert (corrected.max(axis=0) <= adata.X.max(axis=0)).all()
    assert gaps(np.where(adata.X > 0, corrected, np.nan), adata).mean() < gaps(adata.X, adata).mean()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"layer": None}, KeyError, "pp.arcsinh"),
        ({"batch_key": "Batch"}, KeyError, "close: 'batch'"),
        ({"batch_key": "gappy"}, ValueError, "1 cells have no"),
        ({"covariate_key": "age"}, ValueError, "50 categories"),
        ({"scaling": "none"}, ValueError, "rank"),
    ],
)
def test_bad_arguments(options, error, message):
    adata = batches_of(EVEN, EVEN, n_cells=50)
    adata.obs["gappy"], adata.obs["age"] = np.r_[np.nan, np.ones(99)], np.arange(100)
    with pytest.raises(error, match=message):
        correct(adata, **options)
    assert not adata.layers


def test_marrow_batches_meet(real_table):
    adata = real_table("flow_spectre_bm_batches")
    assert gaps(correct(adata), adata, "label").mean() < gaps(adata.X, adata, "label").mean() / 3


def test_sparse_images_come_closer(real_table):
    adata = real_table("mibi_tnbc_keren")[::4].copy()
    bq.pp.arcsinh(adata, cofactor=0.1)
    assert np.isfinite(correct(adata, batch_key="sample", layer=None)).all()
    distances = adata.uns["corrected"]["distances"]
    assert distances["after"].mean() < 0.9 * distances["before"].mean()


@pytest.mark.filterwarnings("ignore")
def test_it_agrees_with_cycombinepy():
    pytest.importorskip("cycombinepy")
    adata = batches_of(EVEN, EVEN)
    ours = correct(adata, scaling="zscore", grid_size=4)
    theirs = cycombine(adata.X, adata.obs["batch"], grid_size=4)
    assert np.corrcoef((ours - adata.X).ravel(), (theirs - adata.X).ravel())[0, 1] > 0.95
