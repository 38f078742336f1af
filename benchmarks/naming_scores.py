"""Scoring names against the public tables' labels, in broad classes that were written by a language model."""

import argparse
import logging
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from tables import DATA, SHORT_NAMES, load

import braque as bq
from braque._naming.network import Network

MOST_CELLS = 40_000
FEWEST_IN_CLASS = 20

# The type that stands for each class comes first. Subtypes take their parent's class; all other types are wrong.
TYPES = {
    "other T": ["T cell"],
    "CD4 T": ["CD4 T cell"],
    "CD8 T": ["CD8 T cell"],
    "Treg": ["Regulatory T cell"],
    "B": ["B cell"],
    "plasma": ["Plasma cell", "Plasmablast"],
    "NK": ["NK cell"],
    "myeloid": ["Mononuclear phagocyte"],
    "pDC": ["Plasmacytoid dendritic cell"],
    "granulocyte": ["Granulocyte"],
    "mast": ["Mast cell"],
    "endothelium": ["Endothelial cell"],
    "stroma": ["Smooth muscle or fibroblast", "Follicular dendritic cell"],
    "epithelium": ["Epithelial cell"],
}
# The network is trained four times, each without one of these. Tables from one laboratory, or that share cells, are
# in one fold.
FOLDS = [
    ["keren", "tb", "hartmann", "flowsom", "blood", "hammill"],
    ["spleen", "node", "stoltzfus", "spectre", "brain"],
    ["crc", "lung", "anal", "liu", "covid"],
    ["pancreas", "bodenmiller", "prostate", "pbmc", "studies", "mimitou"],
]


# For the two tables whose labels have them: each subtype, the types that count as it, and the labels that do.
SUBTYPES = {
    "naive CD4": ("Naive CD4 T cell", "cd4 naive|naive CD4"),
    "memory CD4": ("(.* )?memory CD4 T cell|Terminal effector CD4.*", "cd4 (.* memory|terminal effector)|memory CD4"),
    "naive CD8": ("Naive CD8 T cell", "cd8 naive|naive CD8"),
    "memory CD8": ("(.* )?memory CD8 T cell|Terminal effector CD8.*", "cd8 (.* memory|terminal effector)|memory CD8"),
    "naive B": ("Naive B cell", "naive b( cells)?"),
    "memory B": ("Memory B cell", "memory b( cells)?"),
    "classical": ("Classical monocyte", "classical monocytes?"),
    "intermediate": ("Intermediate monocyte", "(transitional|intermediate) monocytes?"),
    "non-classical": ("Non-classical monocyte", "non-classical .*"),
}
SUBTYPE_TABLES = ["cytof_pbmc_liu", "adt_13_studies"]


def command_line(description):
    """Return a parser of the options that all benchmarks of names share."""
    logging.getLogger("braque").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tables", nargs="+", default=tables())
    parser.add_argument("--left-out", type=Path, help="a folder of fold0.npz to fold3.npz, from training/train.py")
    return parser


def network_for(table, left_out):
    """Return a context in which the network has never seen this table's study, if there is a folder of such ones."""
    if left_out is None:
        return nullcontext()
    network = Network(dict(np.load(left_out / f"fold{fold_of(table)}.npz")))
    return mock.patch("braque._naming.survey.shipped_network", return_value=network)


def fold_of(table):
    return next(number for number, fold in enumerate(FOLDS) if SHORT_NAMES[table] in fold)


@cache
def classes():
    return pd.read_csv(DATA / "classes.csv")


def tables():
    return list(classes()["table"].unique())


def cut(table):
    """Load a table's markers, and at most `MOST_CELLS` of its cells."""
    adata = load(table)
    rows = np.sort(np.random.default_rng(0).permutation(adata.n_obs)[:MOST_CELLS])
    return adata[rows, adata.var["is_marker"]].copy()


def true_classes(table, labels):
    """Return each cell's class; NaN for those that are not scored."""
    by_label = classes().query("table == @table").set_index("label")["class"]
    return pd.Series(np.asarray(labels, str)).map(by_label)


@cache
def class_of(name):
    own = {name: group for group, names in TYPES.items() for name in names} | {"unclear": "unclear"}
    parents = bq.get.rules().drop_duplicates("type").set_index("type")["parent"]
    while name and name not in own:
        name = parents.get(name, "")
    return own.get(name, "other")


def given_classes(names):
    return pd.Series(np.asarray(names, object)).fillna("unclear").map(class_of)


def lineages(groups):
    return groups.map(dict(classes().dropna()[["class", "lineage"]].to_numpy()))


def macro_f1(truth, given):
    """Average over the classes with enough cells. Unclear cells are misses."""
    sizes = truth.value_counts()
    sizes = sizes[sizes >= FEWEST_IN_CLASS]
    hits = truth[truth == given].value_counts().reindex(sizes.index, fill_value=0)
    return float((2 * hits / (sizes + given.value_counts().reindex(sizes.index, fill_value=0))).mean())


def score(table, labels, names):
    """Return the F1, the share of cells with a name of another lineage, and the share of unclear ones.

    Where the labels do not divide T cells, any T cell is right.
    """
    truth, given = true_classes(table, labels), given_classes(names)
    truth, given = truth[truth.notna()], given[truth.notna()]
    if set(truth[lineages(truth) == "T"]) == {"other T"}:
        given = given.mask(lineages(given) == "T", "other T")
    is_unclear = given == "unclear"
    is_wrong = ~is_unclear & (lineages(given) != lineages(truth))
    return {"F1": macro_f1(truth, given), "wrong": is_wrong.mean(), "unclear": is_unclear.mean()}


def subtype_f1(table, labels, names):
    """Score the naive, memory and monocyte subtypes, among the scored cells; NaN for a table without them."""
    if table not in SUBTYPE_TABLES:
        return np.nan

    def subtypes(texts, side):
        texts = pd.Series(np.asarray(texts, str))
        matches = [texts.str.fullmatch(patterns[side], case=False) for patterns in SUBTYPES.values()]
        return pd.Series(np.select(matches, list(SUBTYPES), ""))[true_classes(table, labels).notna()]

    truth, given = subtypes(labels, 1), subtypes(names, 0)
    return macro_f1(truth.mask(truth == ""), given)
