"""Phenotypes that rules once named wrongly, and a user's own profiles."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import braque as bq
from braque._naming.definitions import shipped_definitions
from braque._naming.vocabulary import Spellings, shipped_panel

TISSUE = ["CD45 CD3 CD4", "CD45 CD3 CD8", "CD45 CD20", "CD45 CD68", "CD31", "SMA", "PanCK"]
BLOOD = ["CD45 CD3 CD4", "CD45 CD3 CD8", "CD45 CD19 HLA-DR", "CD45 CD56 CD16", "CD45 CD14 CD11c HLA-DR"]
MOUSE = ["CD45 CD3 CD4", "CD45 CD3 CD8", "CD45 B220 HLA-DR", "CD45 NK1.1", "CD45 CD11b Ly6C"]


def named(make, phenotypes, **options):
    markers = list(dict.fromkeys(" ".join(phenotypes).split()))
    adata = make(dict(zip(map(str, range(99)), phenotypes, strict=False)), markers, [150] * len(phenotypes))
    bq.tl.annotate(adata, **options)
    return adata


def last_name(adata):
    return bq.get.clusters(adata)["cell_type"].iloc[-1]


@pytest.mark.parametrize(
    ("others", "phenotype", "expected"),
    [
        (BLOOD, "CD45 CD16 CD11c HLA-DR", "Non-classical monocyte"),
        (BLOOD, "CD45 CD14 CD163 CD11c HLA-DR", "Monocyte"),
        (BLOOD, "CD45 CD127 CD161 CD117", "Innate lymphoid cell"),
        (["CD31", *BLOOD], "CD34 CD117 CD38 HLA-DR", "Haematopoietic progenitor"),
        (MOUSE, "CD45 CD11c Siglec-F F4/80", "Alveolar macrophage"),
        (MOUSE, "CD45 CD11b Gr-1", "Granulocyte"),
        (TISSUE, "PanCK CD208 SFTPC", "Type 2 pneumocyte"),
        (TISSUE, "PanCK AGER", "Type 1 pneumocyte"),
        (["CD45 CD20 IgD", *TISSUE[:2], *TISSUE[3:]], "CD45 CD20 CD10 CD38 Ki67", "Germinal centre B cell"),
        (TISSUE, "CD30 CD15 PAX5", "Hodgkin cell"),
        (TISSUE, "PanCK CD15 CD10 LRP2", "Kidney tubule cell"),
        (TISSUE, "S100 SOX10 CD56 CD271", "Schwann cell"),
        (TISSUE, "PanCK SOX10", "Epithelial cell"),
        (TISSUE, "S100 PRAME Vimentin", "Melanocytic cell"),
        (TISSUE, "WT1 Nephrin Vimentin", "Podocyte"),
        (["CD31 CD34 Vimentin", *TISSUE[:4]], "CD34 Vimentin", "Smooth muscle or fibroblast"),
        (TISSUE, "HepPar-1", "Hepatocyte"),
        (TISSUE, "CD45 CD117", "Mast cell"),
        (TISSUE, "PanCK CK10 CK14", "Keratinocyte"),
        (TISSUE, "PanCK Calretinin WT1", "Mesothelial cell"),
        (TISSUE, "Desmin MyHC", "Skeletal muscle cell"),
        (TISSUE, "MBP Olig2", "Oligodendrocyte"),
        (TISSUE, "CD45 MBP CD66b", "Granulocyte"),
    ],
)
def test_a_phenotype_gets_its_type(make, others, phenotype, expected):
    name = last_name(named(make, [*others, phenotype]))
    assert expected in shipped_definitions().lineages().get(name, [name])


@pytest.mark.parametrize(
    ("phenotype", "wrong"), [("CD56", "NK cell"), ("PanCK CD56", "NK cell"), ("PanCK CD138", "Plasma cell")]
)
def test_a_leukocytes_marker_without_cd45_makes_no_leukocyte(make, phenotype, wrong):
    assert (named(make, [*TISSUE, phenotype]).obs["cell_type"] == wrong).mean() < 0.01


@pytest.mark.parametrize("others", [["PanCK", "Vimentin"], ["PanCK", "CD44 CD45 CD3"]])
def test_a_marker_that_many_lineages_share_names_none_of_them(make, others):
    assert last_name(named(make, [*others, "CD45 CD3", "CD45 CD20", "CD45"])) == "unclear"


def test_a_persons_type_may_rest_on_such_a_marker(make):
    rules = pd.concat([bq.get.rules(), pd.DataFrame([{"type": "Leukocyte", "always": "CD45", "in_tissue": "main"}])])
    rivals = ["Mononuclear phagocyte", "Granulocyte", "NK cell", "B cell", "Plasma cell"]
    adata = named(make, ["PanCK", "CD45 CD3", "CD45"], rules=rules, absent=rivals)
    assert last_name(adata) == "Leukocyte"


def test_evidence_starts_with_what_cells_have_and_calls_no_measured_marker_missing(make):
    adata = named(make, ["CD45 CD3", "CD45 CD20 HLA-DR", "CD31", "CD45 CD163"])
    evidence = bq.get.clusters(adata)["evidence"].iloc[-1]
    assert evidence.startswith("CD163+ (100%")
    assert "CD45 not measured" not in evidence


def test_absent_types_are_ruled_out_with_their_subtypes_until_the_next_plain_call(make, tmp_path):
    adata = named(make, [*TISSUE, "PanCK MUC2", "CD45 CD3 CD4 FoxP3"], absent=["epithelial cell", "Regulatory T cell"])
    assert bq.get.clusters(adata)["cell_type"].tolist()[-3:] == ["unclear", "unclear", "CD4 T cell"]
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = ad.read_h5ad(tmp_path / "cells.h5ad")
    bq.tl.annotate(adata, names={"2": "B"})
    assert not adata.obs["cell_type"].isin(["Epithelial cell", "Goblet cell", "Regulatory T cell"]).any()
    bq.tl.annotate(adata)
    assert bq.get.clusters(adata)["cell_type"].tolist()[-3:] == ["Epithelial cell", "Goblet cell", "Regulatory T cell"]
    with pytest.raises(KeyError, match="No type 'Epithelium'"):
        bq.tl.annotate(adata, absent="Epithelium")


@pytest.mark.parametrize(
    ("row", "phenotype"),
    [
        ({"always": "mNeonGreen"}, "mNeonGreen"),
        ({"parent": "CD4 T cell", "always": "RORgt"}, "CD45 CD3 CD4 RORgt"),
        ({"parent": "Macrophage", "positive": "SPP1", "negative": "CD3"}, "CD45 CD68 SPP1"),
    ],
)
def test_a_new_type_needs_no_training_and_is_kept_with_the_result(make, tmp_path, row, phenotype):
    pd.concat([bq.get.rules(), pd.DataFrame([{"type": "Mine", **row}])]).to_csv(tmp_path / "types.csv", index=False)
    adata = named(make, [*TISSUE, phenotype], rules=tmp_path / "types.csv")
    assert (adata.obs["cell_type"] == "Mine").equals(adata.obs["braque"] == "7")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert last_name(bq.tl.annotate(ad.read_h5ad(tmp_path / "cells.h5ad"), names={"2": "B"}, copy=True)) == "Mine"


def test_a_short_table_of_profiles_stands_alone(make):
    table = pd.DataFrame({"Type": ["T", "Killer", "B"], "Parent": ["", "T", ""], "Always": ["CD3", "CD8", "CD20"]})
    names = bq.get.clusters(named(make, TISSUE, rules=table))["cell_type"]
    assert names.tolist() == ["T", "Killer", "B", *["unclear"] * 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"type": "X"}, "row 95, needs both"),
        ({"type": "X", "always": "CD3", "parent": "Y"}, "the parent 'Y'"),
        ({"type": "X", "always": "CD3", "in_tissue": "lots"}, "has 'lots' under in_tissue"),
        ({"type": "B cell", "always": "CD3", "parent": "T cell"}, "a second parent"),
    ],
)
def test_bad_profiles_are_refused(tissue, row, message):
    with pytest.raises(ValueError, match=message.replace("95", str(len(bq.get.rules()) + 1))):
        bq.tl.annotate(tissue, rules=pd.concat([bq.get.rules(), pd.DataFrame([row])]))


def test_shipped_profiles_use_shipped_markers_and_ontology_ids():
    table = bq.get.rules()
    listed = table[["always", "often", "sometimes", "never"]].stack().str.split(", ").explode()
    assert set(listed) - {""} <= set(shipped_panel()["name"])
    ids = table.groupby("type")["cell_ontology"].agg("".join)
    assert ids[ids != ""].str.fullmatch(r"CL:\d{7}").all()
    is_shared = (ids != "") & ids.duplicated(keep=False)
    assert ids.index[is_shared].tolist() == ["Macrophage or monocyte", "Mononuclear phagocyte"]
    assert ids.index[ids == ""].tolist() == ["Hodgkin cell", "Megakaryocyte or platelet"]


def test_a_name_for_two_antigens_is_taken_for_neither():
    pairs = {"UCHL1": "PGP9.5", "p40": "p63", "MBP": "Myelin basic protein", "HSA": "CD24"}
    assert Spellings().match(pairs.values(), pairs) == {}
    assert all(map(Spellings().knows, [*pairs, "CD79", "CD66c", "KRT", "Elastase", "proINS", "Napsin A", "TIA-1"]))


def test_the_order_of_markers_changes_no_name(make):
    adata = named(make, TISSUE)
    shuffled = ad.AnnData(adata.X[:, ::-1].copy(), adata.obs[["braque"]], adata.var[::-1])
    bq.tl.annotate(shuffled)
    assert np.array_equal(shuffled.obs["cell_type"].astype(str), adata.obs["cell_type"].astype(str))
