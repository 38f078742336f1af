"""Whole studies on public data, from a folder of raw values and a sample sheet.

    python benchmarks/study_real.py [brain] [keren]

Questions are answered from the source authors' labels, by their cells' commonest. keren needs the `spatial` extra.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tables import DATA, load
from timing import print_table

import braque as bq

# Keren et al.'s limits, as commonly reported. Their neighbours touch, and ours are the six nearest.
COLD_BELOW = 250
COMPARTMENTALISED_BELOW = 0.22
IMMUNE = [
    *("T cell", "B cell", "Plasma cell", "NK cell", "Mononuclear phagocyte", "Granulocyte"),
    *("Plasmacytoid dendritic cell", "Mast cell", "Innate lymphoid cell", "Immune cell"),
]
KEREN_NAMES = {
    "Tumor": "Epithelial cell",
    "Macrophage": "Macrophage",
    "CD8_T": "CD8 T cell",
    "CD4_T": "CD4 T cell",
    "CD3_T": "T cell",
    "Treg": "Regulatory T cell",
    "B": "B cell",
    "NK": "NK cell",
    "Neutrophil": "Neutrophil",
    "DC": "Dendritic cell",
    "DC_Mono": "Macrophage or monocyte",
    "Mono_neutrophil": "Macrophage or monocyte",
    "Other_immune": "Immune cell",
    "Mesenchyme": "Smooth muscle or fibroblast",
    "Endothelial": "Endothelial cell",
    "Unidentified": "unclear",
}
BRAIN_NAMES = {
    "Infil Macrophages": "Macrophage",
    "Microglia": "Microglia",
    "NK cells": "NK cell",
    "Neutrophils": "Neutrophil",
    "CD8 T cells": "CD8 T cell",
    "CD4 T cells": "CD4 T cell",
}


def from_folder(table, sheet):
    """Export a file per sample, read the files back with the sheet, and cluster and name the cells."""
    cells = table.to_df().loc[:, table.var["is_marker"]]
    if "spatial" in table.obsm:
        cells[["X", "Y"]] = table.obsm["spatial"]
    samples = table.obs.groupby("sample", observed=True).indices
    with tempfile.TemporaryDirectory() as folder:
        for sample, rows in samples.items():
            cells.iloc[rows].to_csv(Path(folder, f"{sample}.csv"), index=False)
        adata = bq.io.read([Path(folder, f"{sample}.csv") for sample in samples], samples=sheet)
    bq.run(adata)
    bq.tl.annotate(adata)
    return adata, table.obs["label"].to_numpy()[np.concatenate(list(samples.values()))]


def reviews(adata, truth):
    """Yield how many questions have been answered, while answering them."""
    yield 0
    for n_answered in (10, 20):
        asked, cells = bq.get.questions(adata, n=10)["cluster"], bq.get.question_cells(adata).to_numpy()
        bq.tl.annotate(adata, names={own: truth[cells == own].mode()[0] for own in asked})
        yield n_answered


def brain():
    table = load("flow_brain_spectre")
    adata, labels = from_folder(table, table.obs[["sample", "condition", "batch"]].drop_duplicates(ignore_index=True))
    for n_answered in reviews(adata, pd.Series(labels).map(BRAIN_NAMES)):
        bq.tl.compare(adata, "condition", markers=[])
        print(f"Brain, West Nile virus against mock, after {n_answered} answers:")
        found = bq.get.comparison(adata).query("group.str.contains('acrophage|onocyte|Microglia')")
        found = found.assign(pvalue_adj=found["pvalue_adj"].map("{:.0e}".format))
        print_table(found[["group", "mean_reference", "mean", "log2_fold_change", "pvalue_adj"]])


def mixing_classes(adata, types):
    """Class each tumour by its immune cells' tumour neighbours, for each of their immune neighbours."""
    parents = bq.get.rules().drop_duplicates("type").set_index("type")["parent"]
    roots = pd.Series(np.asarray(types, object))
    while (above := roots.map(parents[parents != ""])).notna().any():
        roots = above.fillna(roots)
    is_immune, is_tumour = roots.isin(IMMUNE).to_numpy(float), roots.eq("Epithelial cell").to_numpy(float)
    graph = adata.obsp["spatial_connectivities"]
    contacts = {"cells": 1, "tumour": graph @ is_tumour, "immune": graph @ is_immune}
    totals = pd.DataFrame(contacts).mul(is_immune, axis="index").groupby(adata.obs["sample"].to_numpy(str)).sum()
    # Each contact between two immune cells was counted from both sides.
    score = totals["tumour"] / (totals["immune"] / 2)
    causes = [totals["cells"] < COLD_BELOW, score < COMPARTMENTALISED_BELOW]
    return pd.Series(np.select(causes, ["cold", "compartmentalized"], "mixed"), totals.index)


def keren():
    import squidpy as sq

    table, published = load("mibi_tnbc_keren"), pd.read_csv(DATA / "keren_samples.csv", index_col="sample")["mixing"]
    adata, labels = from_folder(
        table, published.reindex(table.obs["sample"].cat.categories).rename_axis("file").to_frame()
    )
    print("FoxP3 is not measured in", bq.get.quality(adata)["not_measured"].str.contains("FoxP3").sum(), "patients.")
    sq.gr.spatial_neighbors_knn(adata, n_neighs=6, library_key="sample")
    truth = pd.Series(labels).map(KEREN_NAMES)
    classes = {"the authors' labels": mixing_classes(adata, truth)}
    for n_answered in reviews(adata, truth):
        classes[f"braque, {n_answered} answers"] = mixing_classes(adata, adata.obs["cell_type"])
    both = pd.DataFrame(classes).join(published, how="inner")
    right = both[list(classes)].eq(both["mixing"], axis="index").groupby(both["mixing"]).sum().T
    print(f"Patients given their published class, of {both['mixing'].value_counts().to_dict()}:")
    print_table(right.assign(all=right.sum(axis="columns")).rename_axis("types by"))


if __name__ == "__main__":
    logging.getLogger("braque").setLevel(logging.ERROR)
    for name in sys.argv[1:] or ["brain", "keren"]:
        {"brain": brain, "keren": keren}[name]()
