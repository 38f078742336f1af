"""Score braque beside its peers on every labelled table, whole, over three seeds.

Peers get the expert's transform. braque gets `X` as it is, and no setting per table.
"""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS
from tables import COFACTORS, OTHERS, SHORT_NAMES, SUITE, UNSCORED, expert_values, load
from timing import print_table

import braque as bq

OURS, FAMILIES, PUBLISHED = "braque", "braque, families", "BRAQUE as published"


def braque_labels(adata, seed):
    bq.run(adata, random_state=seed, progress=False)
    return {OURS: adata.obs["braque"].array, FAMILIES: adata.obs["braque_family"].array}


def published(adata, seed):
    """Follow the paper: shrink, lay out every cell from a spectral start, and run HDBSCAN."""
    adata = bq.pp.lognormal_shrinkage(adata, copy=True)
    bq.tl.embed(adata, n_landmarks=None, init="spectral", random_state=seed)
    bq.tl.cluster(adata, method="hdbscan")
    return adata.obs["braque"].to_numpy(str)


def cached(folder, name, function, *arguments):
    if folder is None:
        return function(*arguments)
    if not (path := folder / f"{name}.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(path, function(*arguments))
    return np.load(path)


def scores(labels, clusters):
    return {
        "clusters": float(pd.Series(clusters).nunique() - (pd.Series(clusters) == "noise").any()),
        "macro F1": bq.metrics.macro_f1(labels, clusters, ignore=UNSCORED),
        "F1 under 2%": bq.metrics.rare_f1(labels, clusters, ignore=UNSCORED),
        "AMI": bq.metrics.ami(labels, clusters, ignore=UNSCORED),
    }


def accuracy_by_confidence(obs, names):
    scored = ~obs["label"].isin(UNSCORED).to_numpy()
    right = pd.Series(np.asarray(names, object) == obs["label"].to_numpy(object))[scored]
    fifths = pd.qcut(obs["braque_confidence"][scored].rank(method="first").to_numpy(), 5, labels=False)
    return right.groupby(fifths).mean().set_axis(["lowest fifth", "second", "third", "fourth", "highest fifth"])


def by_table(results, score):
    table = results.pivot_table(score, "method", "table", sort=False, dropna=False)
    for name, group in (("suite", SUITE), ("others", OTHERS)):
        if members := [column for column in group if column in table]:
            part = table[members].assign(mean=table[members].mean(axis=1)).dropna(axis=1, how="all")
            yield part.rename(columns=short).rename_axis(f"{score}, {name}")


def short(table):
    return SHORT_NAMES.get(table, table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=list(COFACTORS), choices=list(COFACTORS))
    parser.add_argument("--peers", nargs="*", default=[PUBLISHED, *PEERS], choices=[PUBLISHED, *PEERS])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' labels between runs")
    options = parser.parse_args()
    logging.getLogger("braque").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")

    rows, confidence, kept, stem_cells = [], {}, {}, []
    for table in options.tables:
        adata, names = load(table), []
        labels, values = adata.obs["label"], expert_values(adata, COFACTORS[table])
        for seed in range(options.seeds):
            found = braque_labels(adata, seed)
            names.append(bq.metrics.majority_labels(labels, found[OURS], ignore=UNSCORED))
            for peer in options.peers:
                function, data = (published, adata) if peer == PUBLISHED else (PEERS[peer], values)
                found[peer] = cached(options.cache, f"{table} {peer} {seed}", function, data, seed)
            rows += [{"table": table, "method": name, **scores(labels, own)} for name, own in found.items()]
            if "HSC" in labels.cat.categories:
                stem_cells.append(bq.metrics.f1_by_label(labels, found[OURS])["f1"]["HSC"])
        confidence[short(table)] = accuracy_by_confidence(adata.obs, names[-1])
        kept[short(table)] = np.mean([(other == names[0]).mean() for other in names[1:]])

    for score in ("macro F1", "F1 under 2%", "AMI", "clusters"):
        for table in by_table(pd.DataFrame(rows), score):
            print_table(table, 0 if score == "clusters" else 3)
    trust = pd.DataFrame(confidence).T.assign(**{"keep their name": pd.Series(kept)})
    print_table(trust.rename_axis("right, by confidence"), 2)
    print("F1 of the stem cells, by seed:", *(f"{f1:.2f}" for f1 in stem_cells))


if __name__ == "__main__":
    main()
