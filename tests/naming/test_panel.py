import anndata as ad
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import braque as bq
from braque._naming.vocabulary import Spellings


@pytest.mark.parametrize(
    "names",
    [
        ["PD-1", "pd1", "CD279", "PD.1", "PDCD1"],
        ["TCRγδ", "TCRgd", "gdTCR"],
        ["α-SMA", "aSMA", "SMActin"],
        ["HLA-A/B/C", "HLA_Class_1"],
        ["CD3", "CD3e", "CD3 (Opal 520)", "170Er_CD3", "BV421 CD3", "CD3-TotalSeqB", "CD3Er170Di", "CD3 Cell Mean"],
        ["pEGFR", "EGFR_pY1068", "phospho-EGFR", "EGFR (phospho)"],
        ["My marker", "my_marker", "My marker FITC"],
    ],
)
def test_spellings_meet(names):
    assert len({Spellings().identity(name) for name in names}) == 1


def test_different_markers_stay_apart():
    names = "CD3 CD31 CD33 CD45 CD45RA CD45_RO PD1 PDL1 CD16 CD16_32 Keratin Keratin_20 p53 phospho_p53 CD3_CD19 CD19"
    names += " EGFR EGFR_pY1068 CD3_isotype CD3_FMO CD19_pY531 CD4-T-cells CD4"
    assert len({Spellings().identity(name) for name in names.split()}) == len(names.split())
    assert Spellings().identity("CD3_1") == Spellings().identity("CD3.3") == Spellings().identity("CD3")


@given(st.integers(1, 400), st.integers(0, 9))
def test_a_number_never_matches_a_longer_one(number, digit):
    assert Spellings().match([f"CD{number}"], [f"CD{number}{digit}"]) == {}


def test_the_closest_spelling_wins():
    assert Spellings().match(["CD3E", "CD3"], ["CD3d", "CD3e"]) == {"CD3E": "CD3e", "CD3": "CD3d"}


def test_a_panel_renames_explains_and_survives_a_file(make, tmp_path):
    adata = make({"0": "CD279", "1": "Leu4", "2": "CD20"}, ["CD279", "Leu4", "CD20"])
    assert bq.get.panel(adata)["name"].tolist() == ["CD279", "Leu4", "CD20"]
    (tmp_path / "panel.csv").write_text(
        "Marker;Official name;Aliases;Meaning;Diagnostic\npd1;PD-1;;exhaustion;\nCD3;;Leu4, T3;;Yes\nCD99;;;;no\n"
    )
    bq.io.read_panel(adata, tmp_path / "panel.csv")
    adata.write_h5ad(tmp_path / "saved.h5ad")
    adata = ad.read_h5ad(tmp_path / "saved.h5ad")
    assert bq.get.panel(adata).to_numpy().tolist() == [
        ["PD-1", "exhaustion", False, True],
        ["CD3", "T cells", True, False],
        ["CD20", "B cells", False, False],
    ]
    assert bq.get.clusters(adata).loc["1", ["cell_type", "evidence"]].tolist() == [
        "T cell",
        "CD3+ (100%, median 199), CD20- (0%)",
    ]
    assert "0: PD-1" in [text.get_text() for text in bq.pl.tiers_spatial(adata).legends[0].get_texts()]


def test_a_panel_overrides_only_the_states_that_it_gives(make):
    adata = make({"0": "CD3"}, ["CD3", "Ki67", "pSTAT3", "Mine", "CD25"])
    assert bq.get.panel(adata)["state"].tolist() == [False, True, True, False, False]
    bq.io.read_panel(adata, pd.DataFrame({"marker": ["Ki67", "pSTAT3", "Mine"], "state": ["no", "", "yes"]}))
    assert bq.get.panel(adata)["state"].tolist() == [False, False, True, True, False]
    del adata.uns["panel"]["table"]["state"]  # As format 1 stored it.
    assert bq.get.panel(adata)["state"].tolist() == [False, True, True, False, False]


def test_synonyms_start_with_the_usual_name():
    assert Spellings().synonyms("cd279") == ["PD-1", "CD279", "PDCD1"]
    assert Spellings().synonyms("Mine") == []


def test_an_edited_panel_reads_back(tissue):
    panel = bq.get.panel(tissue)
    panel.loc["Ki67", ["name", "diagnostic"]] = "MKI67", True
    pd.testing.assert_frame_equal(bq.get.panel(bq.io.read_panel(tissue, panel, copy=True)), panel)
    assert "panel" not in tissue.uns


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"colour": ["red"]}, "needs a column 'marker'"),
        ({"marker": ["CD3"], "diagnostic": ["perhaps"]}, "row 1: diagnostic must be yes or no"),
        ({"marker": ["CD3", "CD4"], "spellings": ["T", "t"]}, "rows 1 and 2 both claim"),
        ({"marker": ["GFP"]}, "the data has 'CD3'"),
        ({"marker": []}, "no rows"),
    ],
)
def test_bad_panels_are_refused(tissue, table, message):
    with pytest.raises(ValueError, match=message):
        bq.io.read_panel(tissue, pd.DataFrame(table))
    assert "panel" not in tissue.uns
