"""Time braque beside its peers on the simulated lymph node, all warm, in one run."""

import argparse
import logging
import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import anndata as ad
import numpy as np
import pandas as pd
from peers import flowsom, scanpy_route
from tables import expert_values
from timing import print_table, seconds

import braque as bq


def run(adata):
    logging.getLogger("braque").setLevel(logging.ERROR)
    return seconds(bq.run, adata, progress=False)[0]


def row(job, ours, peer, theirs):
    return {"job": job, "braque, s": ours, "peer": peer, "peer, s": theirs, "ratio": f"{theirs / ours:,.1f}x"}


def shrinkage():
    """Time per marker. The peer is slow, so both get the same two markers, and braque does its whole step."""
    from sklearn.mixture import BayesianGaussianMixture

    adata = bq.datasets.lymph_node(57_000, 2)
    bq.pp.lognormal_shrinkage(adata)
    ours = seconds(bq.pp.lognormal_shrinkage, adata)[0]
    theirs = 0
    for values, fit in zip(adata.X.T, adata.uns["lns"]["fits"].itertuples(), strict=True):
        logs = np.log2((values.astype(float) - fit.minimum) / fit.spread + fit.offset)
        peer = BayesianGaussianMixture(n_components=15, tol=1e-2, max_iter=20_000, random_state=0)
        theirs += seconds(peer.fit, logs[:, None])[0]
    return row("shrinkage per marker, 57,000 cells", ours / 2, "scikit-learn's fit", theirs / 2)


def core():
    small, adata = bq.datasets.lymph_node(20_000, 70), bq.datasets.lymph_node(60_000, 70)
    run(small)
    scanpy_route(ad.AnnData(expert_values(small, "q")))
    theirs = seconds(scanpy_route, ad.AnnData(expert_values(adata, "q")))[0]
    return row("run, 60,000 x 70", run(adata), "scanpy's route", theirs)


def node():
    small, adata = bq.datasets.lymph_node(20_000, 80), bq.datasets.lymph_node(730_000, 80)
    run(small)
    flowsom(expert_values(small, "q"), 0)
    theirs = seconds(flowsom, expert_values(adata, "q"), 0)[0]
    return row("run, 730,000 x 80", run(adata), "flowsom's map alone", theirs)


def one_size(n_cells):
    run(bq.datasets.lymph_node(20_000, 80))
    adata = bq.datasets.lymph_node(n_cells, 80)
    time = run(adata)
    scores = bq.metrics.f1_by_label(adata.obs["label"], adata.obs["braque"])["f1"]
    return {
        "cells x 80": f"{n_cells:,}",
        "seconds": time,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "clusters": adata.obs["braque"].nunique(),
        "macro F1": scores.mean(),
        "F1 of the 0.02% population": scores["AIRE+ DC"],
    }


def growth():
    """Give each size a process of its own, whose peak memory includes the libraries and the input."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(pd.DataFrame(pool.map(one_size, (73_000, 730_000, 3_000_000))), 2)


if __name__ == "__main__":
    # Growth goes first: a new process starts with its parent's peak memory.
    jobs = {job.__name__: job for job in (growth, shrinkage, core, node)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=list(jobs), choices=list(jobs))
    warnings.simplefilter("ignore")
    if rows := list(filter(None, (jobs[name]() for name in parser.parse_args().jobs))):
        print_table(pd.DataFrame(rows))
