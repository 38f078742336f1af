"""The public labelled tables, and what an expert would give a peer tool."""

import os
from pathlib import Path

import anndata as ad
import numpy as np

DATA = Path(os.environ.get("BRAQUE_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Each table's short name, and the expert's arcsinh cofactor: a number, None for none, or "q" for a quantile rule.
_TABLES = {
    "codex_spleen_hubmap": ("spleen", "q"),
    "codex_crc_schuerch": ("crc", "q"),
    "codex_lung_bouchard": ("lung", 150),
    "cycif_scimap_lymphoma": ("scimap", "q"),
    "ibex_node_radtke": ("node", 5),
    "mibi_tnbc_keren": ("keren", 0.1),
    "mibi_tb_mccaffrey": ("tb", None),
    "mibi_crc_hartmann": ("hartmann", None),
    "imc_pancreas_damond": ("pancreas", 1),
    "cytof_bodenmiller_pbmc": ("bodenmiller", None),
    "cytof_samusik01_2k": ("samusik", None),
    "cytof_multicenter_deepcytof": ("deepcytof", 5),
    "cytof_pbmc_liu": ("liu", None),
    "flow_spectre_bm_batches": ("spectre", None),
    "flow_nilsson_rare": ("nilsson", 150),
    "flow_flowsom_68983": ("flowsom", 150),
    "flow_brain_spectre": ("brain", 1000),
    "flow_covid_neumann": ("covid", 500),
    "adt_pbmc_10x": ("pbmc", 5),
    "adt_13_studies": ("studies", 5),
    "flow_blood_gatemeclass": ("blood", 500),
    "flow_coculture_hammill": ("hammill", None),
    "adt_pbmc_mimitou": ("mimitou", 5),
    "confocal_node_stoltzfus": ("stoltzfus", 5),
    "vectra_anal_spatialtime": ("anal", "q"),
    "vectra_prostate_spiat": ("prostate", "q"),
}
SHORT_NAMES = {table: short for table, (short, _) in _TABLES.items()}
COFACTORS = {table: cofactor for table, (_, cofactor) in _TABLES.items()}
UNSCORED = [
    *("unassigned", "unlabelled", "Unlabeled", "Unidentified", "unknown", "Unknown", "UNKNOWN", "ungated"),
    *("indistinct", "undefined", "dirt", "Doublets", "Other"),
]


def load(name):
    return ad.read_h5ad(DATA / f"{name}.h5ad")


def draw(adata, seed, most_cells=None):
    """Return a random 90% of the cells, or fewer. A change of cells moves a score more than a change of seed does."""
    size = min(round(0.9 * adata.n_obs), most_cells or adata.n_obs)
    return adata[np.sort(np.random.default_rng(seed).choice(adata.n_obs, size, replace=False))].copy()


def random_halves(n_tables):
    """Return 500 ways to part the tables into those to choose on and those to score on."""
    rng = np.random.default_rng(0)
    return [np.array_split(rng.permutation(n_tables), 2) for _ in range(500)]


def expert_values(adata, cofactor):
    """Transform the markers as an expert would, and z-score them."""
    values = np.asarray(adata.X)[:, adata.var["is_marker"].to_numpy()].astype(np.float64)
    if cofactor == "q":
        cofactor = np.array([5 * np.quantile(column[column > 0], 0.2) for column in values.T])
    if cofactor is not None:
        values = np.arcsinh(values / cofactor)
    values = values[:, values.std(axis=0) > 0]
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)
