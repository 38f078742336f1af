import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import braque as bq
from braque._adata.labels import fingerprint
from braque._adata.records import store

PROFILES = {"0": "CD3 CD4", "1": "CD20", "2": "CD3 CD8", "3": "CD68", "4": "CD3 CD4 FoxP3", "5": "CD31", "6": "Ki67"}
MARKERS = ["CD3", "CD4", "CD8", "CD20", "CD68", "CD31", "FoxP3", "Ki67", "PanCK"]


@pytest.fixture(scope="session")
def make():
    """Make ranked clusters that are bright in the given markers, in two overlapping images."""

    def make(profiles=PROFILES, markers=MARKERS, sizes=None):
        rng = np.random.default_rng(0)
        codes = rng.permutation(np.repeat(range(len(profiles)), sizes or [200 - 20 * i for i in range(len(profiles))]))
        bright = np.array([[marker in names.split() for marker in markers] for names in profiles.values()])
        values = (10 + 190 * bright[codes]) * rng.lognormal(0, 0.3, (len(codes), len(markers)))
        obs = pd.DataFrame(index=[f"c{row}" for row in range(len(codes))])
        obs["sample"] = pd.Categorical(rng.choice(["left", "right"], len(codes)))
        adata = ad.AnnData(values.astype(np.float32), obs, pd.DataFrame(index=markers))
        adata.obsm["spatial"] = rng.uniform(0, 500, (len(codes), 2))
        adata.obsm["X_braque"] = np.c_[np.cos(codes * 0.9), np.sin(codes * 0.9)] + rng.normal(0, 0.05, (len(codes), 2))
        clusters = pd.Categorical.from_codes(codes, list(profiles))
        families = np.array(["0" if "CD3" in names.split() else "1" for names in profiles.values()])
        linkage = {"linkage": hierarchy.linkage(pdist(bright), "average")} if len(profiles) > 1 else {}
        store(
            adata,
            "braque",
            step="tl.cluster",
            params={"method": "braque"},
            fields={"labels_fingerprint": fingerprint(clusters), **linkage},
            outputs={"obs/braque": clusters, "obs/braque_family": pd.Categorical(families[codes])},
        )
        bq.tl.rank_markers_effect_size(adata)
        return adata

    return make


@pytest.fixture
def tissue(make):
    return make()


@pytest.fixture
def cohort(tissue):
    """A sample of a cohort in which cluster 3 has a million cells, all on one slide."""
    rows = [(sample, cluster, 1000) for sample in ("left", "right", "third") for cluster in PROFILES if cluster != "3"]
    rows += [("left", "0", 10**6), ("third", "3", 10**6)]
    tissue.uns["braque"]["cohort_sizes"] = pd.DataFrame(rows, columns=["sample", "cluster", "n_cells"])
    return tissue
