"""The public labelled tables, and what an expert would give a peer tool."""

import os
from pathlib import Path

import anndata as ad
import numpy as np

DATA = Path(os.environ.get("BRAQUE_DATA", Path(__file__).parents[2] / "shared" / "data"))

# The expert's arcsinh cofactor: a number, None for values that need none, or "q" for a quantile rule.
SUITE = {
    "codex_spleen_hubmap": "q",
    "mibi_tnbc_keren": 0.1,
    "codex_crc_schuerch": "q",
    "cytof_bodenmiller_pbmc": None,
    "flow_spectre_bm_batches": None,
    "flow_nilsson_rare": 150,
}
OTHERS = {
    "mibi_tb_mccaffrey": None,
    "cycif_scimap_lymphoma": "q",
    "flow_flowsom_68983": 150,
    "cytof_samusik01_2k": None,
    "cytof_multicenter_deepcytof": 5,
}
COFACTORS = SUITE | OTHERS
SHORT_NAMES = dict(
    zip(
        COFACTORS,
        "spleen keren crc bodenmiller spectre nilsson tb scimap flowsom samusik deepcytof".split(),
        strict=True,
    )
)
UNSCORED = ["unassigned", "Unlabeled", "Unidentified", "indistinct", "undefined", "dirt", "Doublets", "Other"]


def load(name):
    return ad.read_h5ad(DATA / f"{name}.h5ad")


def expert_values(adata, cofactor):
    """Transform the markers as an expert would, and z-score them."""
    values = np.asarray(adata.X)[:, adata.var["is_marker"].to_numpy()].astype(np.float64)
    if cofactor == "q":
        cofactor = np.array([5 * np.quantile(column[column > 0], 0.2) for column in values.T])
    if cofactor is not None:
        values = np.arcsinh(values / cofactor)
    values = values[:, values.std(axis=0) > 0]
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)
