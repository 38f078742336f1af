"""What cells are called when a table is rescaled, spoilt, unequally stained or cut to a part, and what noise is.

python benchmarks/invariance.py [--left-out FOLDER] [--tables TABLE ...] [--jobs JOB ...]
"""

import anndata as ad
import numpy as np
import pandas as pd
from changes import FOR_ANY_VALUES, FOR_RAW_VALUES, NOISE, is_spoilt, planted, with_samples, with_values
from naming_scores import command_line, cut, given_classes, lineages, network_for, score, true_classes
from tables import COFACTORS, SHORT_NAMES, draw
from timing import print_table

import braque as bq

MOST_CELLS = 20_000
FEWEST_SORTED = 500
FEWEST_IN_SAMPLE = 700
MOST_SAMPLES = 4


def names_of(adata):
    """Correct gains and name, as `braque run` does. Clusters have no part in that."""
    adata = with_values(adata, adata.X)
    adata.obs["all"] = "cells"
    bq.pp.correct_gains(adata)
    bq.tl.annotate(adata, groupby="all")
    return adata.obs["cell_type"]


def changed_values(table, adata):
    """Yield the share of unspoilt cells that keep their class under each change, and what F1 it costs."""
    labels, before = adata.obs["label"], names_of(adata)
    others = ~is_spoilt(adata.X)
    for name, change in (FOR_ANY_VALUES | (FOR_RAW_VALUES if COFACTORS[table] is not None else {})).items():
        after = names_of(with_values(adata, change(adata.X)))
        yield name, comparison(table, labels[others], before[others], after[others])
    yield "cells in reverse order", comparison(table, labels, before, names_of(adata[::-1])[::-1])
    adata = with_samples(adata.copy())
    yield "planted gains", comparison(table, labels, names_of(adata), names_of(planted(adata, 0)))


def comparison(table, labels, before, after):
    loss = score(table, labels, before)["F1"] - score(table, labels, after)["F1"]
    return {"kept": (given_classes(before) == given_classes(after)).mean(), "loss of F1": loss}


def parts(table, adata):
    """Yield how some samples, and each large class, fare in the whole table and when named alone."""
    whole, truth = names_of(adata), true_classes(table, adata.obs["label"]).set_axis(adata.obs_names)
    source = "tissue" if "spatial" in adata.obsm else "suspensions"
    samples, classes = (column.value_counts(sort=False) for column in (adata.obs["sample"], truth))
    chosen = {
        "a sample": [adata.obs["sample"] == name for name in samples.index[samples >= FEWEST_IN_SAMPLE][:MOST_SAMPLES]],
        "a class": [truth == name for name in classes.index[classes >= FEWEST_SORTED]],
    }
    for kind, masks in chosen.items():
        for cells in (
            mask & truth.notna() for mask in masks if not mask.all() and truth[mask].count() >= FEWEST_SORTED
        ):
            for way, names in (("in the whole table", whole[cells]), ("alone", names_of(adata[cells]))):
                given = given_classes(names)
                is_right = lineages(given) == lineages(truth[cells]).to_numpy()
                shares = {"own lineage": is_right.mean(), "another": (~is_right & (given != "unclear")).mean()}
                yield f"{kind} of {source}, {way}", shares


def noise(_, adata):
    """Yield the share of unclear cells in noise with this table's markers."""
    for name, make in NOISE.items():
        values = make(np.random.default_rng(0), (5000, adata.n_vars))
        yield name, {"unclear": (names_of(ad.AnnData(values, var=adata.var)) == "unclear").mean()}


# Each job, with the figure whose worst table is shown, and whether low is bad.
JOBS = {"values": (changed_values, "kept", True), "parts": (parts, "another", False), "noise": (noise, "unclear", True)}


def main(tables, left_out, jobs):
    for job in jobs:
        measure, figure, is_low_bad = JOBS[job]
        rows = []
        for table in tables:
            with network_for(table, left_out):
                found = measure(table, draw(cut(table), 0, MOST_CELLS))
                rows += [{job: name, "table": SHORT_NAMES[table], **figures} for name, figures in found]
        rows = pd.DataFrame(rows)
        groups = rows.groupby(job, sort=False)
        worst = rows.sort_values(figure, ascending=is_low_bad).groupby(job).first()
        summary = groups.mean(numeric_only=True).add_suffix(", mean").assign(count=groups.size())
        print_table(summary.assign(**{f"{figure}, worst": worst[figure], "in": worst["table"]}))


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--jobs", nargs="+", default=list(JOBS), choices=list(JOBS))
    main(**vars(parser.parse_args()))
