"""Time every public function, plot and command, cold and warm, on small and large, sparse and dense tables.

Cold is the first call in a new process, with its imports but after the one-time compiling. Commands are always cold.
"""

import argparse
import itertools
import logging
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from report_speed import jobs as naming_jobs
from scipy import sparse
from timing import print_table, seconds

import braque as bq


def table(n_cells, n_markers, kind):
    adata = bq.datasets.lymph_node(n_cells, n_markers)
    adata.obs["batch"] = np.arange(n_cells) % 4
    if kind == "sparse":
        adata.X = sparse.csr_matrix(np.where(np.quantile(adata.X[::20], 0.7, axis=0) > adata.X, 0, adata.X))
    return adata


def functions(adata, source):
    """Return each call, in an order that works. Each takes the file that it may write."""
    pp, tl, pl, metrics, obs = bq.pp, bq.tl, bq.pl, bq.metrics, adata.obs
    steps = {
        "datasets.lymph_node": lambda: bq.datasets.lymph_node(*adata.shape),
        "io.read": lambda: bq.io.read(source),
        "io.read_panel": lambda: bq.io.read_panel(adata, pd.DataFrame({"marker": adata.var_names})),
        "pp.arcsinh": lambda: pp.arcsinh(adata),
        "pp.correct_batches": lambda: pp.correct_batches(adata, batch_key="batch"),
        "pp.sinh": lambda: pp.sinh(adata),
        "pp.gmm_expand": lambda: pp.gmm_expand(adata),
        "pp.lognormal_shrinkage": lambda: pp.lognormal_shrinkage(adata),
        "tl.embed": lambda: tl.embed(adata),
        **{
            f"tl.cluster, {method}": lambda method=method: tl.cluster(adata, method=method)
            for method in ("hdbscan", "flowsom", "parc", "clusterx", "braque")
        },
        "tl.rank_markers_effect_size": lambda: tl.rank_markers_effect_size(adata),
        "tl.subcluster": lambda: tl.subcluster(adata, groups="0"),
        "tl.stability, one run": lambda: tl.stability(adata, n_runs=1, progress=False),
        "tl.transfer": lambda: tl.transfer(adata, adata, copy=True),
        "run": lambda: bq.run(adata, progress=False),
        "get, all": lambda: (bq.get.markers(adata), bq.get.clusters(adata), bq.get.panel(adata), bq.get.rules()),
        "metrics, with labels": lambda: [
            score(obs["label"], obs["braque"]) for score in (metrics.macro_f1, metrics.rare_f1, metrics.ami)
        ],
        "metrics, without": lambda: [
            score(adata.layers["lns"], obs["braque"]) for score in (metrics.calinski_harabasz, metrics.davies_bouldin)
        ],
    }
    plots = {pl.miso: {}, pl.batches: {}, pl.leading_components: {}, pl.memberships: {"marker": "CD3"}}
    return (
        {name: lambda path, step=step: step() for name, step in steps.items()}
        | naming_jobs(adata)
        | {f"{plot.__name__}.png": lambda path, plot=plot: plot(adata, save=path, **plots[plot]) for plot in plots}
    )


def measure(shape):
    mpl.use("Agg")
    warnings.simplefilter("ignore")
    logging.getLogger("braque").setLevel(logging.ERROR)
    adata, times = table(*shape), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        adata.write_h5ad(folder / "cells.h5ad")
        (folder / "names.csv").write_text("cluster,name\n0,first\n")
        for job, call in functions(adata, folder / "cells.h5ad").items():
            cold = seconds(call, folder / job)[0]
            # Imports are lost in a long call, so it is not repeated.
            times[job] = f"{cold:.1f}" if cold > 8 else f"{cold:.1f} / {seconds(call, folder / job)[0]:.1f}"
        for command in ("run cells.h5ad -o a", "annotate a/result.h5ad names.csv -o b", "cohort cells.h5ad -o c"):
            line = [Path(sys.executable).with_name("braque"), *command.split()]
            time = seconds(subprocess.run, line, cwd=folder, check=True, capture_output=True)[0]
            times[f"braque {command.split()[0]}"] = f"{time:.1f}"
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", nargs="+", type=int, default=[5000, 500_000])
    parser.add_argument("--markers", nargs="+", type=int, default=[10, 100])
    parser.add_argument("--kinds", nargs="+", default=["dense", "sparse"], choices=["dense", "sparse"])
    options = parser.parse_args()
    shapes = list(itertools.product(options.cells, options.markers, options.kinds))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = pd.DataFrame(pool.map(measure, shapes), [f"{n:,} x {d}, {kind}" for n, d, kind in shapes])
    print_table(results.T.rename_axis("seconds, cold / warm"))
