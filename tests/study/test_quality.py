import anndata as ad
import numpy as np
import pandas as pd
import pytest

import braque as bq


def test_a_failed_stain_is_not_measured_and_neither_is_its_type(study):
    study.obs["cell_type"] = study.obs["label"].cat.rename_categories({"Treg": "Regulatory T cell"})
    is_treg = study.obs["cell_type"] == "Regulatory T cell"
    study.obs.loc[is_treg & study.obs["sample"].isin(["P01_1", "P08_2"]), "cell_type"] = "Memory CD4 T"
    shares = bq.get.frequencies(study)["Regulatory T cell"]
    assert shares["P01_1"] == 0
    assert list(shares.index[shares.isna()]) == ["P08_2"]
    bq.tl.compare(study, "condition", markers=[])
    values = study.uns["comparison"]["abundance_values"].set_index(["group", "row"])["value"]
    assert values["Regulatory T cell", 7] == shares["P08_1"]

    staining = bq.get.staining(study).set_index(["sample", "marker"])
    assert list(staining.index[staining["status"] == "not measured"]) == [("P08_2", "FoxP3")]
    assert list(staining.xs("FoxP3", level="marker")["share_positive"].isna()) == [False] * 15 + [True]
    is_t_cell = study.obs["label"].str.contains(r"\bT$|Treg|Tfh") & (study.obs["sample"] == "P03_1")
    level = np.median(study[is_t_cell, "CD3"].X)
    assert staining.loc[("P03_1", "CD3"), "positive_level"] == pytest.approx(level, rel=0.05)
    levels = bq.get.marker_levels(study, markers="CD3").groupby("group")["share_positive"].mean()
    assert levels["Naive B"] < 0.1 < 0.8 < levels["Naive CD4 T"]


def test_shares_of_a_parent_include_its_subtypes(study):
    names = {"Naive CD4 T": "CD4 T cell", "Naive CD8 T": "CD8 T cell", "Treg": "Regulatory T cell"}
    study.obs["cell_type"] = study.obs["label"].cat.rename_categories(names)
    shares = bq.get.frequencies(study, within="T cell")
    assert set(shares.columns) == set(names.values())
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    with pytest.raises(ValueError, match="there is only 'CD8 T cell'"):
        bq.get.frequencies(study, within="CD8 T cell")


def test_quality_counts_cells_and_names_the_stains_that_stand_out(study):
    first = (study.obs["sample"] == "P01_1").to_numpy()
    study.X[first, study.var_names.get_loc("CD20")] *= 6
    study.obs["artefact"] = np.arange(study.n_obs) < 40
    study.obs["cell_type"] = np.where(np.arange(study.n_obs) < 140, "unclear", "B")
    table = bq.get.quality(study)
    assert table.loc["P01_1", ["n_cells", "share_artefact", "share_unclear"]].tolist() == [400, 0.1, 0.25]
    assert "CD20" in table.loc["P01_1", "bright"] + table.loc["P01_1", "high_background"]
    assert (table[["dim", "bright", "high_background"]][1:] == "").all(axis=None)
    heatmap = next(panel for panel in bq.pl.quality(study).axes if panel.images)
    assert heatmap.lines[0].get_xydata().tolist() == [[study.var_names.get_loc("FoxP3"), 15]]


def test_keren_lacks_foxp3_in_13_patients(real_table):
    table = bq.get.staining(real_table("mibi_tnbc_keren")).query("marker == 'FoxP3'")
    assert (table["status"] == "not measured").sum() == table["share_positive"].isna().sum() == 13


def events(kind, truth):
    rng = np.random.default_rng(0)

    def channel(level, sigma, **others):
        return pd.Series(truth).map(others).fillna(level).to_numpy() * rng.lognormal(0, sigma, len(truth))

    if kind == "flow":
        height = channel(5e4, 0.3)
        dye = channel(100, 0.5, dead=2e4) + rng.normal(0, 100, len(truth))
        columns = {"FSC-A": height * channel(1.2, 0.04, doublet=2.1), "FSC-H": height, "Zombie NIR": dye}
    else:
        columns = {
            "Ce140Di": channel(0.5, 1, bead=2000),
            "Eu151Di": channel(30, 1, bead=3000),
            "DNA1": channel(500, 0.12, doublet=1100, bead=2),
            "Event_length": channel(20, 0.1, doublet=35),
            "Cisplatin": channel(3, 0.6, dead=400),
        }
    return ad.AnnData(pd.DataFrame(columns, index=np.arange(len(truth)).astype(str)))


@pytest.mark.parametrize(("kind", "flags"), [("flow", ["doublet", "dead"]), ("mass", ["bead", "doublet", "dead"])])
def test_beads_doublets_and_dead_cells_are_flagged_and_clean_files_left_alone(kind, flags):
    truth = np.array(["cell"] * 2000 + flags * 100)
    adata = events(kind, truth)
    shares = bq.get.quality(adata).iloc[0][[f"share_{flag}" for flag in flags]]
    np.testing.assert_allclose(shares.astype(float), 100 / len(truth), rtol=0.1)
    bq.pp.flag_events(adata)
    assert (adata.obs["event"] == truth).mean() > 0.995
    np.testing.assert_array_equal(adata.obs["artefact"], adata.obs["event"] != "cell")

    clean = events(kind, np.array(["cell"] * 5000))
    assert (bq.pp.flag_events(clean, copy=True).obs["event"] == "cell").mean() > 0.999
    clean.X = np.arcsinh(clean.X / 5)
    with pytest.raises(ValueError, match="needs linear values"):
        bq.pp.flag_events(clean)
