"""The original packages, each called with its defaults on a plain array."""

import contextlib
import io

import anndata as ad
import numpy as np
import pandas as pd


def flowsom(values, n_clusters, seed=0):
    from flowsom.models import FlowSOMEstimator

    return FlowSOMEstimator(n_clusters=n_clusters, seed=seed).fit_predict(values)


def parc(values, seed=0):
    from parc import PARC

    with contextlib.redirect_stdout(io.StringIO()):
        model = PARC(values, random_seed=seed)
        # All of the clustering, without the scoring that `run_PARC` adds.
        model.knn_struct = model.make_knn_struct()
        model.run_subPARC()
    return np.array(model.labels)


def cycombine(values, batches, seed=0, grid_size=8):
    """Take the steps of `batch_correct`, whose `flowsom.FlowSOM` 0.2.2 fails on an empty node under pandas 3."""
    import cycombinepy
    from flowsom.models import SOMEstimator

    obs = pd.DataFrame({"batch": np.asarray(batches, str)}, index=map(str, range(len(values))))
    adata, scaled = (ad.AnnData(values.copy(), obs=obs.copy()) for _ in range(2))
    cycombinepy.normalize(scaled, method="scale", batch_key="batch")
    nodes = SOMEstimator(xdim=grid_size, ydim=grid_size, seed=seed).fit_predict(scaled.X)
    adata.obs["node"] = pd.Categorical(nodes.astype(str))
    cycombinepy.correct_data(adata, label_key="node", batch_key="batch", out_layer="out")
    return np.asarray(adata.layers["out"], np.float32)


def mixture_by_bic(column, max_components=15, patience=3):
    """Return the lowest BIC, searching upwards as braque does, until `patience` counts in a row are no better."""
    from sklearn.mixture import GaussianMixture

    points, bics = column[:, None].astype(np.float64), []
    while len(bics) < max_components and (not bics or len(bics) - np.argmin(bics) <= patience):
        bics.append(GaussianMixture(len(bics) + 1, random_state=0).fit(points).bic(points))
    return min(bics)
