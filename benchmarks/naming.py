"""The names of `tl.annotate` on the labelled tables: with no input, and after a perfect reviewer's answers.

python benchmarks/naming.py [--left-out FOLDER] [--tables TABLE ...]
"""

import numpy as np
import pandas as pd
from naming_scores import (
    TYPES,
    command_line,
    cut,
    given_classes,
    lineages,
    network_for,
    score,
    subtype_f1,
    true_classes,
)
from tables import SHORT_NAMES
from timing import print_table

import braque as bq

ANSWERS = [0, 5, 10, 20]


def named(adata, **options):
    """Cluster and name as `braque run` does."""
    bq.run(adata, progress=False, **options)
    bq.tl.annotate(adata)
    return adata


def reviewed(adata, truth):
    """Yield the names after each count of `ANSWERS`. The reviewer gives a question's cells their commonest true name.

    A question without a scored cell counts, and gets no answer.
    """
    cells = bq.get.question_cells(adata).array
    commonest = truth.groupby(cells, observed=True).agg(lambda names: names.mode().max())
    asked = bq.get.questions(adata, n=max(ANSWERS))["cluster"]
    for count in ANSWERS:
        answers = commonest[asked[:count]].dropna()
        result = bq.tl.annotate(adata, names=answers, copy=True) if len(answers) else adata
        yield count, result.obs["cell_type"]


def calibration(table, adata):
    """Return each scored, named cell's confidence, and whether its lineage is right."""
    truth, given = true_classes(table, adata.obs["label"]), given_classes(adata.obs["cell_type"])
    cells = pd.DataFrame({"confidence": adata.obs["cell_type_confidence"].to_numpy()})
    cells["right"] = lineages(truth) == lineages(given)
    return cells[truth.notna() & (given != "unclear")].assign(table=table)


def main(tables, left_out):
    scores, cells, subtypes = {}, [], {}
    for table in tables:
        with network_for(table, left_out):
            adata = named(cut(table))
        truth = true_classes(table, adata.obs["label"]).map({group: names[0] for group, names in TYPES.items()})
        for count, names in reviewed(adata, truth):
            scores[SHORT_NAMES[table], count] = score(table, adata.obs["label"], names)
        cells.append(calibration(table, adata))
        subtypes[SHORT_NAMES[table]] = subtype_f1(table, adata.obs["label"], adata.obs["cell_type"])
    scores = pd.DataFrame.from_dict(scores, "index").rename_axis(["table", "answers"])
    by_table = scores.xs(0, level="answers").assign(**{"F1, 10 answers": scores["F1"].xs(10, level="answers")})
    by_table.loc["mean"] = by_table.mean()
    print_table(by_table)
    print_table(scores.groupby("answers").mean())
    print_table(pd.Series(subtypes).dropna().rename_axis("table").to_frame("F1 on subtypes"))
    cells = pd.concat(cells)
    bands = pd.cut(cells["confidence"], [0.5, 0.7, 0.9, np.inf], right=False)
    right = cells.groupby([bands, "table"], observed=True)["right"].mean().groupby("confidence", observed=True).mean()
    pooled = cells.groupby(bands, observed=True)["right"].mean()
    print_table(pd.DataFrame({"right lineage, mean of tables": right, "of all cells": pooled}))


if __name__ == "__main__":
    main(**vars(command_line(__doc__).parse_args()))
