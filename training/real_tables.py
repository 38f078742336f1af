"""The public labelled tables, as the network's training sees them. `docs/naming-model.md` credits their authors."""

import sys
from pathlib import Path

import numpy as np
from biology import profiles
from tasks import RealTable

import braque as bq
from braque._adata.gains import PLACE
from braque._adata.labels import samples_of
from braque._adata.panel import panel_of
from braque._adata.selection import select

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from naming_scores import class_of, cut, fold_of, lineages, tables, true_classes
from tables import COFACTORS

MOST_CELLS = 20_000


def real_tables():
    """Return each table with its fold."""
    return [(fold_of(table), real_table(table)) for table in tables()]


def real_table(table):
    """Read a table with its gains corrected, as `braque.run` leaves it."""
    adata = cut(table)
    bq.pp.correct_gains(adata)
    values = select(adata, PLACE, keep_constant=True).values
    truth = true_classes(table, adata.obs["label"])
    classes, names = truth.factorize()
    of_rows = np.array([class_of(lineage[-1]) if lineage else "unclear" for lineage in profiles().lineages])
    members = np.equal.outer(names.to_numpy(str), of_rows)
    if set(truth[lineages(truth) == "T"]) == {"other T"}:
        members[names.get_loc("other T")] = [lineage[:1] == ("T cell",) for lineage in profiles().lineages]
    rows = np.random.default_rng(0).permutation(adata.n_obs)[:MOST_CELLS]
    return RealTable(
        values[rows],
        profiles().columns_of(adata.var_names),
        panel_of(adata, adata.var_names)["state"].to_numpy(),
        classes[rows],
        members,
        samples_of(adata, None).codes[rows],
        is_raw=COFACTORS[table] is not None,
    )
