"""What correcting gains does for clusters and names, with planted gains and without, and beside Harmony."""

import argparse
import logging
import warnings

import anndata as ad
import naming_scores
import numpy as np
import pandas as pd
from accuracy import FIRST_DRAW
from changes import planted, with_samples
from peers import harmony, kmeans
from tables import COFACTORS, SHORT_NAMES, UNSCORED, draw, expert_values, load
from timing import print_table

import braque as bq

MOST_CELLS = 20_000
TABLES = ("spleen", "lung", "node", "pancreas", "keren", "bodenmiller", "liu", "spectre", "flowsom", "brain", "covid")
FULL_NAMES = {short: table for table, short in SHORT_NAMES.items()}


def cluster_f1(adata, clusters):
    return bq.metrics.macro_f1(adata.obs["label"], clusters, ignore=UNSCORED)


def analysed(adata, correct):
    """Run the steps of `braque.run` that decide clusters and names."""
    adata = adata.copy()
    if correct:
        bq.pp.correct_gains(adata)
    bq.tl.cluster(adata)
    bq.tl.rank_markers_effect_size(adata)
    bq.tl.annotate(adata)
    return adata


def scores(table, adata):
    found = {"clusters": cluster_f1(adata, adata.obs["braque"])}
    if table in naming_scores.tables():
        found["names"] = naming_scores.score(table, adata.obs["label"], adata.obs["cell_type"])["F1"]
    return found


def gains(tables, n_draws):
    rows = []
    for table in tables:
        whole = with_samples(load(table))
        for seed in range(FIRST_DRAW, FIRST_DRAW + n_draws):
            untouched = draw(whole, seed, MOST_CELLS)
            for name, adata in {"untouched": untouched, "planted": planted(untouched, seed)}.items():
                for correct in (False, True):
                    case = f"{name}, corrected" if correct else name
                    rows.append({"table": SHORT_NAMES[table], "case": case, **scores(table, analysed(adata, correct))})
    for score in ("names", "clusters"):
        means = pd.DataFrame(rows).pivot_table(score, "table", "case", sort=False).dropna()
        means.loc["mean"] = means.mean()
        print_table(means.rename_axis(f"F1 of {score}"))


def slides(tables, n_draws):
    """Transfer half of a table's cells from the other half, as they are and in other units."""
    rows = []
    for table in tables:
        for seed in range(FIRST_DRAW, FIRST_DRAW + n_draws):
            adata = draw(load(table), seed, MOST_CELLS)
            reference, query = analysed(adata[::2], True), adata[1::2].copy()
            top = np.quantile(np.abs(query.X), 0.999, axis=0) + 1e-9
            for name, units in {"as it is": 1, "a third": 1 / 3, "1/257": 1 / 257, "each to 255": 255 / top}.items():
                slide = ad.AnnData(query.X * np.float32(units), obs=query.obs.copy(), var=query.var.copy())
                try:
                    bq.tl.transfer(slide, reference)
                except ValueError as error:
                    print(f"{SHORT_NAMES[table]}, {name}: {error}")
                    continue
                rows.append({"table": SHORT_NAMES[table], "units": name, **scores(table, slide)})
    means = pd.DataFrame(rows).pivot_table("names", "table", "units", sort=False)
    means.loc["mean"] = means.dropna().mean()
    print_table(means.rename_axis("F1 of transferred names"))


def studies(_, n_draws):
    """Real batch effects: 13 CITE-seq studies. The AMI of clusters with studies is 0 where those are fully mixed."""
    table, rows = FULL_NAMES["studies"], []
    for seed in range(FIRST_DRAW, FIRST_DRAW + n_draws):
        adata = draw(load(table), seed, 2 * MOST_CELLS)
        values = expert_values(adata, COFACTORS[table])
        results = {"braque, uncorrected": analysed(adata, False), "braque": analysed(adata, True)}
        results["braque, with cyCombine by study"] = bq.run(adata, batch_key="study", progress=False, copy=True)
        bq.tl.annotate(results["braque, with cyCombine by study"])
        found = {name: result.obs["braque"] for name, result in results.items()}
        found["k-means"] = kmeans(values, seed)
        for key in ("sample", "study"):
            found[f"Harmony by {key}, then k-means"] = kmeans(harmony(values, adata.obs[key], seed), seed)
        for name, clusters in found.items():
            own = scores(table, results[name]) if name in results else {"clusters": cluster_f1(adata, clusters)}
            rows.append({"13 studies": name, **own, "AMI with study": bq.metrics.ami(adata.obs["study"], clusters)})
    print_table(pd.DataFrame(rows).groupby("13 studies", sort=False).mean())


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (gains, slides, studies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=list(jobs), choices=list(jobs))
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=list(FULL_NAMES))
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    logging.getLogger("braque").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for job in options.jobs:
        jobs[job]([FULL_NAMES[short] for short in options.tables], options.draws)
