import io

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import braque as bq

EXPECTED = ["CD4 T cell", "B cell", "CD8 T cell", "Macrophage", "Regulatory T cell", "Endothelial cell"]
SCIMAP = """,,CD3,CD4,CD8,CD20,CD68,CD31,FOXP3
all,Lymphocyte,anypos,,,anypos,,,
all,Other,,,,,anypos,anypos,
Lymphocyte,T,pos,,,neg,,,
T,Helper,,allpos,allneg,,,,
Helper,Treg,,,,,,,pos
Other,Not vessel,,anyneg,,,,anyneg,
"""
SCYAN = """Population,level,CD3,CD4,CD8,CD20,Foxp3
Helper,T cells,1,1,-1,-1,NA
Treg,T cells,1,1,-1,-1,1
Killer,T cells,1.0,-1,1,,
B,B cells,-1,,NA,1,
"""


def types(adata, **arguments):
    bq.tl.annotate(adata, **arguments)
    return bq.get.clusters(adata)["cell_type"].tolist()


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_shipped_profiles_suggest_and_leave_the_rest_unclear(tissue):
    assert types(tissue) == [*EXPECTED, "unclear"]
    assert set(tissue.obs["cell_type_status"]) == {"suggested"}
    assert set(tissue.obs["cell_type"][tissue.obs["braque"] == "1"]) == {"B cell"}
    assert tissue.obs["cell_type"].cat.categories[0] == "CD4 T cell"
    evidence = "CD3+ (100%, median 198), CD8+ (100%, median 208), CD4- (0%), CD20- (0%), PanCK- (0%)"
    assert bq.get.clusters(tissue).at["2", "evidence"] == evidence


def test_simulated_populations_get_their_names():
    adata = bq.datasets.lymph_node(5000, 40)
    bq.tl.rank_markers_effect_size(adata, "label")
    named = bq.get.clusters(adata)["cell_type"]
    wanted = {
        "Naive B": "Naive B cell",
        "Treg": "Regulatory T cell",
        "Tfh": "Follicular helper T cell",
        "NK": "NK cell",
    }
    wanted["Plasma cell"] = "Plasma cell"
    assert named[list(wanted)].to_dict() == wanted


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SCIMAP, ["Helper", "Lymphocyte", "T", "Not vessel", "Treg", "Not vessel", "unclear"]),
        (SCYAN, ["Helper", "B", "Killer", "unclear", "Treg", "unclear", "unclear"]),
    ],
    ids=["scimap", "scyan"],
)
def test_both_formats(tissue, tmp_path, text, expected, as_frame):
    (path := tmp_path / "rules.csv").write_text(text)
    assert types(tissue, rules=pd.read_csv(path, index_col=[0, 1]) if as_frame else path) == expected


@pytest.mark.parametrize("text", [SCIMAP, SCYAN], ids=["scimap", "scyan"])
def test_the_order_of_columns_does_not_count(tissue, text):
    assert types(tissue, rules=table(text).iloc[:, ::-1].assign(notes="mine")) == types(tissue, rules=table(text))


def test_the_shipped_table_works_as_a_users_own(tissue, tmp_path):
    bq.get.rules().to_csv(tmp_path / "saved with its index.csv")
    assert types(tissue, rules=tmp_path / "saved with its index.csv") == [*EXPECTED, "unclear"]


def test_the_runner_up_is_the_other_rule_that_fits(tissue):
    bq.tl.annotate(tissue, rules=table(SCYAN))
    found = bq.get.clusters(tissue).loc["4", ["suggestion", "runner_up", "runner_up_evidence"]]
    assert found.tolist() == [
        "Treg",
        "Helper",
        "CD3+ (100%, median 193), CD4+ (100%, median 204), CD8- (0%), CD20- (0%)",
    ]


def test_negative_markers_decide(tissue):
    assert types(tissue, rules=table("type,CD3,CD8\nnot killer,1,-1"))[:3] == ["not killer", "unclear", "unclear"]
    assert types(tissue, rules=table("type,CD3\nnot T,-1"))[:3] == ["unclear", "not T", "unclear"]


def test_an_intermediate_level_fits_dim_clusters(tissue):
    tissue.X[tissue.obs["braque"] == "3", 1] *= 6
    bq.tl.rank_markers_effect_size(tissue)
    assert types(tissue, rules=table("type,CD4\nbright,1\ndim,0.2"))[:4] == ["bright", "unclear", "unclear", "dim"]


def test_a_marker_that_most_cells_have_is_still_positive(make):
    adata = make({"0": "CD3 CD4", "1": "CD3 CD8", "2": "CD20"}, sizes=[900, 900, 30])
    assert types(adata) == ["CD4 T cell", "CD8 T cell", "B cell"]


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.where(x < 40, 0, x),
        lambda x: sparse.csr_matrix(np.where(x < 40, 0, x)),
        lambda x: x - 15,
        lambda x: np.arcsinh(x / 5),
        lambda x: (x - x.mean(axis=0)) / x.std(axis=0),
        lambda x: x.clip(0, 255).astype(np.uint8),
    ],
    ids=["zeros", "csr", "negative", "arcsinh", "z", "uint8"],
)
def test_names_do_not_depend_on_the_scale(tissue, change):
    tissue.X = change(tissue.X)
    bq.tl.rank_markers_effect_size(tissue)
    assert types(tissue) == [*EXPECTED, "unclear"]


def test_a_backed_file_and_a_view(tissue, tmp_path):
    tissue.write_h5ad(tmp_path / "cells.h5ad")
    for adata in ad.read_h5ad(tmp_path / "cells.h5ad", backed="r"), tissue[:, ::-1]:
        assert types(bq.tl.annotate(adata, copy=True))[:6] == EXPECTED
        assert "cell_type" not in adata.obs


def test_noise_is_named_cell_by_cell_and_unlabelled_cells_get_no_type(make):
    adata = make({"0": "CD3", "1": "CD20", "2": "CD68", "noise": "CD31"}, sizes=[50, 50, 1, 50])
    adata.obs.loc[adata.obs_names[adata.obs["braque"] == "0"][:5], "braque"] = np.nan
    bq.tl.rank_markers_effect_size(adata)
    assert types(adata) == ["T cell", "B cell", "Macrophage", "Endothelial cell"]
    assert adata.obs["cell_type"].isna().equals(adata.obs["braque"].isna())


def test_missing_values_and_a_constant_marker(tissue):
    tissue.X[:10, 0], tissue.X[:, -1] = np.nan, 7
    with pytest.warns(UserWarning, match="10 of 980 cells have missing values"):
        bq.tl.rank_markers_effect_size(tissue)
    with pytest.warns(UserWarning, match="missing values"):
        assert types(tissue) == [*EXPECTED, "unclear"]


@pytest.mark.parametrize("profiles", [{"0": "ch1", "1": "ch2"}, {"0": "CD45"}], ids=["unknown panel", "only CD45"])
def test_nothing_to_go_by(make, profiles):
    assert set(types(make(profiles, ["ch1", "ch2", *profiles["0"].split()][-2:]))) == {"unclear"}


def test_a_type_without_its_positive_marker_is_not_tried(tissue):
    rules = table("type,CD3,FoxP33,CD19\nT,1,,-1\nTreg,1,1,")
    with pytest.warns(UserWarning, match=r"'FoxP33' \(close: 'FoxP3'\).*Not tried.*'Treg'"):
        assert set(types(tissue, rules=rules)) == {"T", "unclear"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("type,CD3,CD4\nT,pos,\nB,neg,postive", "row 2, has 'postive' under 'CD4'"),
        ("type,CD3,CD4\nT,1,\nB,2,1", "has '2' under 'CD3'"),
        ("type,CD4,CD3\nT,high,1\nB,low,-1", "has 'high' under 'CD4'"),
        (",,CD3\nall,,pos\nall,,neg", "needs both the name"),
        ("type,CD3\nT,1\nB,", "row 2, needs both"),
        ("a,b,CD3\nall,T,pos\nTT,U,neg", "the parent 'TT'"),
        ("name,colour\nT cell,red", "holds no rule"),
        ("type,GFP\ngreen,1", "No rule is left"),
    ],
)
def test_bad_rules_are_refused_and_change_nothing(tissue, text, message):
    with pytest.raises((ValueError, KeyError), match=message):
        bq.tl.annotate(tissue, rules=table(text))
    assert "cell_type" not in tissue.obs
    assert "cell_type" not in tissue.uns


def test_flags_give_their_reasons(make):
    everything = "CD3 CD4 CD8 CD20 CD68 CD31 FoxP3 Ki67 PanCK"
    adata = make(
        {"0": "CD3 CD4", "1": "CD20", "2": "CD3 CD20", "3": "CD3 CD4 CD8", "4": everything, "5": "", "6": "CD31"},
        sizes=[400, 400, 60, 60, 30, 60, 60],
    )
    adata.X[adata.obs["braque"] == "5"] /= 3
    adata.obs.loc[adata.obs["braque"] == "6", "sample"] = "left"
    bq.tl.rank_markers_effect_size(adata)
    flags = bq.get.clusters(adata)["flags"]
    assert "bright in nearly every marker" in flags.pop("4")
    assert flags.to_dict() == {
        "0": "",
        "1": "",
        "2": "CD3 with CD20, which exclude each other",
        "3": "CD4 with CD8, which exclude each other",
        "5": "dim in every marker",
        "6": "confined to the sample left",
    }
    del adata.obs["sample"]
    assert bq.get.clusters(adata).at["6", "flags"] == ""


def test_a_cohorts_counts_replace_the_samples(cohort):
    clusters = bq.get.clusters(cohort)
    assert clusters.loc["3", ["n_cells", "flags"]].tolist() == [10**6, "confined to the sample third"]
    assert clusters.loc["1", ["n_cells", "flags"]].tolist() == [3000, ""]


def test_real_spleen_populations(real_table):
    adata = real_table("codex_spleen_hubmap")
    bq.tl.rank_markers_effect_size(adata, "label")
    wanted = {"CD8 Memory T cells": "CD8 T cell", "Fol B cells, out": "B cell", "Sinusoidal cells": "Endothelial cell"}
    assert bq.get.clusters(adata)["cell_type"][list(wanted)].to_dict() == wanted


def test_scimaps_rest_holds_the_cells_that_no_subtype_fits(tissue):
    rules = (
        ",,CD3,CD4,CD8,CD20\nall,T cells,pos,,,\nT cells,Killer,,,pos,\nT cells-rest,Other T,pos,,,\nall-rest,B,,,,pos"
    )
    assert types(tissue, rules=table(rules))[:4] == ["Other T", "B", "Killer", "unclear"]


def test_scyans_mid_lies_between_the_negative_and_the_positive_cells(tissue):
    tissue.X[tissue.obs["braque"] == "3", 1] *= 3.2
    rules = table("type,CD4\nhigh,1\nmid,0\nnegative,-1")
    assert types(tissue, rules=rules)[:4] == ["high", "negative", "negative", "mid"]


def test_a_row_added_to_the_shipped_table_is_kept_with_the_result(tissue, tmp_path):
    row = {"type": "Dividing cell", "positive": "Ki-67 or PCNA", "negative": "CD3; other lineages"}
    with pytest.warns(UserWarning, match="not ranked: 'PCNA'[^,]*$"):
        assert types(tissue, rules=pd.concat([bq.get.rules(), pd.DataFrame([row])])) == [*EXPECTED, "Dividing cell"]
    tissue.write_h5ad(tmp_path / "cells.h5ad")
    assert types(ad.read_h5ad(tmp_path / "cells.h5ad"), names={"1": "B"})[-1] == "Dividing cell"
