"""Time braque beside its peers and beside an earlier commit, on the simulated lymph node, all warm, in one run."""

import argparse
import logging
import re
import tempfile
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from baseline import COMMIT, LAST_RELEASE, in_new_process
from peers import flowsom, scanpy_route
from tables import expert_values
from timing import print_table, row, seconds

import braque as bq

# More than there are landmarks, so that every kernel is loaded.
WARM_UP_CELLS = 20_000

logging.getLogger("braque").setLevel(logging.ERROR)
warnings.simplefilter("ignore")


def run(adata):
    return seconds(bq.run, adata, progress=False)[0]


def run_and_annotate(adata):
    return run(adata) + seconds(bq.tl.annotate, adata)[0]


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
    small, adata = bq.datasets.lymph_node(WARM_UP_CELLS, 70), bq.datasets.lymph_node(60_000, 70)
    run(small)
    scanpy_route(ad.AnnData(expert_values(small, "q")))
    theirs = seconds(scanpy_route, ad.AnnData(expert_values(adata, "q")))[0]
    return row("`run`, 60,000 x 70", run(adata), "scanpy's route", theirs)


def node():
    small, adata = bq.datasets.lymph_node(WARM_UP_CELLS, 80), bq.datasets.lymph_node(730_000, 80)
    run_and_annotate(small)
    flowsom(expert_values(small, "q"), 0)
    theirs = seconds(flowsom, expert_values(adata, "q"), 0)[0]
    return row("`run` and `annotate`, 730,000 x 80", run_and_annotate(adata), "flowsom's map alone", theirs)


def time_method(path, method):
    adata = ad.read_h5ad(path)
    options = {"method": method, "layer": "X"} if method == "parc" else {"method": method}
    bq.tl.cluster(adata[:5000].copy(), **options)
    time = seconds(bq.tl.cluster, adata, **options)[0]
    clusters = adata.obs["braque"]
    return time, f"F1 {bq.metrics.macro_f1(adata.obs['label'], clusters):.4f} with {clusters.nunique()} clusters"


def method_beside_earlier(method):
    """Give both commits the same values and the same map."""
    adata = bq.datasets.lymph_node(500_000, 38)
    adata.X = np.arcsinh(adata.X / np.median(adata.X, axis=0))
    adata.obsm["X_braque"] = bq.tl.embed(adata, layer="X", copy=True).obsm["X_braque"]
    with tempfile.TemporaryDirectory() as folder:
        adata.write_h5ad(path := Path(folder, "cells.h5ad"))
        ours, our_score = in_new_process(time_method, path, method)
        theirs, their_score = in_new_process(time_method, path, method, earlier=True)
    return row(f"{method.upper()}, 500,000 x 38: {our_score}", ours, f"{COMMIT}: {their_score}", theirs)


def parc():
    return method_beside_earlier("parc")


def hdbscan():
    return method_beside_earlier("hdbscan")


def time_naming(n_cells, n_markers):
    """Return the median of three times."""
    warm_up()
    adata = bq.datasets.lymph_node(n_cells, n_markers)
    run(adata)
    return np.median([seconds(bq.tl.annotate, adata.copy())[0] for _ in range(3)])


def naming():
    rows = []
    for shape in (3_000, 15), (73_000, 80), (730_000, 80):
        ours, theirs = (in_new_process(time_naming, *shape, earlier=commit) for commit in (False, LAST_RELEASE))
        rows.append(row(f"`annotate`, {shape[0]:,} x {shape[1]}", ours, LAST_RELEASE, theirs))
    print_table(pd.DataFrame(rows), 2)


def warm_up():
    run_and_annotate(bq.datasets.lymph_node(WARM_UP_CELLS, 80))


def one_size(path):
    warm_up()
    adata = ad.read_h5ad(path)
    time = run_and_annotate(adata)
    # Unlike getrusage, this does not start from the parent's peak. It needs Linux.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    scores = bq.metrics.f1_by_label(adata.obs["label"], adata.obs["braque"])["f1"]
    return {
        "cells x 80": f"{adata.n_obs:,}",
        "`run` and `annotate`, s": time,
        "peak GB": peak / 1e9,
        "clusters": adata.obs["braque"].nunique(),
        "macro F1": scores.mean(),
        "F1 of the 0.02% population": scores["AIRE+ DC"],
    }


def sizes(cases):
    """Give each size a process of its own, whose peak memory includes the libraries and the input."""
    rows = []
    for earlier in {earlier for _, earlier in cases}:
        # The compiler's memory is not part of later runs.
        in_new_process(warm_up, earlier=earlier)
    with tempfile.TemporaryDirectory() as folder:
        for n_cells, earlier in cases:
            if not (path := Path(folder, f"{n_cells}.h5ad")).exists():
                bq.datasets.lymph_node(n_cells, 80).write_h5ad(path)
            rows.append({"braque": COMMIT if earlier else "now"} | in_new_process(one_size, path, earlier=earlier))
    print_table(pd.DataFrame(rows), 2)


def memory():
    sizes([(730_000, False), (730_000, True)])


def growth():
    sizes([(73_000, False), (730_000, False), (3_000_000, False)])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (memory, growth, shrinkage, core, node, naming, parc, hdbscan)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=list(jobs), choices=list(jobs))
    if rows := list(filter(None, (jobs[name]() for name in parser.parse_args().jobs))):
        print_table(pd.DataFrame(rows))
