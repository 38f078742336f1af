"""Suwalska and Polanska's table: three methods, on the markers and on the expanded features.

python benchmarks/cytometry_expansion.py
python benchmarks/cytometry_expansion.py Samusik_all.fcs --cofactor 5 --batch-key sample --exclude event
"""

import argparse
import itertools
import logging

import cytometry_peers as peers
import pandas as pd
from tables import COFACTORS, UNSCORED, load
from timing import print_table

import braque as bq

TABLES = [name for name in COFACTORS if name.startswith(("cytof", "flow"))]
METHODS = ["flowsom", "clusterx", "parc"]
PEERS = {
    "flowsom package": lambda values, seed: peers.flowsom(values, N_CLUSTERS, seed),
    "parc package": peers.parc,
}
SPACES = ["markers", "memberships", "cumulative"]
N_CLUSTERS = 24


def read_file(path, args):
    """Read a user's table, and keep its gated cells, as the paper does."""
    adata = bq.io.read(path)
    columns = [name for name in (args.label_key, args.batch_key) if name]
    for name in columns:
        adata.obs[name] = adata.obs_vector(name) if name not in adata.obs else adata.obs[name]
    adata.var["is_marker"] = adata.var.get("is_marker", True) & ~adata.var_names.isin(columns + args.exclude)
    adata.obs["label"] = adata.obs[args.label_key]
    print(f"{path}: markers {', '.join(adata.var_names[adata.var['is_marker']])}\n")
    return adata[adata.obs["label"].notna()].copy()


def prepared(name, args):
    """Return the transformed and corrected markers as `X`, with both encodings."""
    if name in TABLES:
        adata = load(name)
        cofactor, batch_key = COFACTORS[name], "batch" if "batch" in adata.obs else None
    else:
        adata, cofactor, batch_key = read_file(name, args), args.cofactor, args.batch_key
    adata = adata[:, adata.var["is_marker"]].copy()
    if cofactor:
        bq.pp.arcsinh(adata, cofactor=cofactor)
        adata.X = adata.layers.pop("arcsinh")
    if batch_key:
        bq.pp.correct_batches(adata, batch_key=batch_key, layer="X")
        adata.X = adata.layers.pop("corrected")
    adata.obsm["X_markers"] = adata.X
    for encoding in SPACES[1:]:
        bq.pp.gmm_expand(adata, encoding=encoding, key_added=encoding)
    return adata


def scores(adata, method, space, seed):
    values = adata.obsm[f"X_{space}"]
    if method in PEERS:
        clusters = PEERS[method](values, seed)
    else:
        n_clusters = N_CLUSTERS if method == "flowsom" else None
        bq.tl.cluster(adata, method=method, use_rep=f"X_{space}", n_clusters=n_clusters, random_state=seed)
        clusters = adata.obs["braque"]
    return {
        "clusters": len(set(clusters)),
        "F1": bq.metrics.macro_f1(adata.obs["label"], clusters, ignore=UNSCORED),
        "CHI": bq.metrics.calinski_harabasz(values, clusters),
        "DBI": bq.metrics.davies_bouldin(values, clusters),
        "CHI on markers": bq.metrics.calinski_harabasz(adata.X, clusters),
        "DBI on markers": bq.metrics.davies_bouldin(adata.X, clusters),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", default=TABLES, help="public tables by name, or files")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=[*METHODS, *PEERS])
    parser.add_argument("--spaces", nargs="+", default=SPACES, choices=SPACES)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--label-key", default="label", help="a file's column or channel of labels")
    parser.add_argument("--batch-key", help="a file's column or channel of batches")
    parser.add_argument("--cofactor", type=float, help="for a file whose values are not yet transformed")
    parser.add_argument("--exclude", nargs="+", default=[], help="a file's channels that are not markers")
    args = parser.parse_args()
    logging.getLogger("braque").setLevel("ERROR")

    rows = []
    for name in args.tables:
        adata = prepared(name, args)
        for method, space, seed in itertools.product(args.methods, args.spaces, range(args.seeds)):
            rows.append({"table": name, "method": method, "space": space, **scores(adata, method, space, seed)})
    table = pd.DataFrame(rows).groupby(["table", "method", "space"], sort=False).mean()
    whole = dict.fromkeys(["clusters", "CHI", "CHI on markers"], int)
    print_table(table.round(dict.fromkeys(whole, 0)).astype(whole))
    print_table(table.groupby(["method", "space"], sort=False)[["clusters", "F1"]].mean())


if __name__ == "__main__":
    main()
