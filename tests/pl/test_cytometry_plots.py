import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import braque as bq

PLOTS = {
    "miso": bq.pl.miso,
    "memberships": lambda adata, **options: bq.pl.memberships(adata, marker="$a/b$", **options),
    "leading_components": bq.pl.leading_components,
    "batches": bq.pl.batches,
}


@pytest.fixture
def adata():
    """Two populations, a single cell, noise and a cell that was left out, in two batches."""
    rng = np.random.default_rng(0)
    types, batches = np.repeat([0, 1], 600), np.arange(1200) % 2
    labels = pd.Categorical(["single", "noise", *np.array(["low", "high"])[types[2:]]])
    values = rng.normal(np.array([[1, 6], [6, 1]])[types] + batches[:, None] * [0.8, 0.1], 0.4)
    adata = ad.AnnData(values, obs={"braque": labels, "batch": batches}, var=pd.DataFrame(index=["$a/b$", "CD3"]))
    bq.pp.correct_batches(adata, batch_key="batch", layer="X", grid_size=3, mask_obs=np.arange(1200) != 5)
    bq.pp.gmm_expand(adata)
    adata.obsm["X_braque"] = adata.layers["corrected"].copy()
    return adata


@pytest.mark.parametrize("name", PLOTS)
def test_plots_are_saved_or_drawn_on_given_axes(adata, name, tmp_path):
    PLOTS[name](adata, save=tmp_path / "plot.png")
    assert plt.imread(tmp_path / "plot.png").std() > 0.05
    ax = plt.subplots()[1]
    assert PLOTS[name](adata, ax=ax) is ax
    assert ax.has_data()


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_region_holds_its_share_of_the_population(adata, share):
    ax = bq.pl.miso(adata, share=share).axes[0]
    regions = {region.get_gid(): region.get_paths()[0] for region in ax.collections}
    assert set(regions) == {text.get_text() for text in ax.texts} == {"low", "high", "single"}
    inside = regions["high"].contains_points(adata.obsm["X_braque"][600:])
    assert inside.mean() == pytest.approx(share, abs=0.03)


def test_miso_has_a_panel_per_labelling(adata):
    first, second = bq.pl.miso(adata, groupby=["braque", "batch"], groups="low").axes
    assert (len(first.collections), len(second.collections)) == (1, 0)


def test_the_corrected_lines_are_the_features(adata):
    drawn = bq.pl.memberships(adata, marker="CD3").axes[2].lines
    at_cells = np.transpose([np.interp(adata.layers["corrected"][:, 1], *line.get_data()) for line in drawn])
    own = adata.uns["gmm"]["features"]["marker"] == "CD3"
    np.testing.assert_allclose(at_cells, adata.obsm["X_gmm"][:, own], atol=0.01)


@pytest.mark.parametrize("encoding", ["memberships", "cumulative"])
def test_leading_components(adata, encoding):
    bq.pp.gmm_expand(adata, encoding=encoding, max_components=2)
    ax = bq.pl.leading_components(adata, groups=["low", "high"]).axes[0]
    np.testing.assert_array_equal(ax.images[0].get_array(), [[0, 1], [1, 0]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["low", "high"]


def test_batches_are_drawn_apart_before_and_together_after(adata):
    _, before, after = bq.pl.batches(adata, markers="$a/b$").axes
    apart = [np.abs(ax.lines[0].get_ydata() - ax.lines[1].get_ydata()).sum() for ax in (before, after)]
    assert apart[1] < apart[0] / 4


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        (bq.pl.miso, {"groups": "hihg"}, "close: 'high'"),
        (bq.pl.memberships, {"marker": "CD33"}, "close: 'CD3'"),
        (bq.pl.leading_components, {"key": "other"}, "gmm_expand first"),
        (bq.pl.batches, {"groups": "7"}, "No batch '7'"),
    ],
)
def test_unknown_names(adata, plot, options, message):
    with pytest.raises(KeyError, match=message):
        plot(adata, **options)
    assert not plt.get_fignums()
