"""The names of `tl.annotate`, beside Scyan, scimap and gating each cell, on the same cells.

python benchmarks/naming_peers.py [--left-out FOLDER] [--tables TABLE ...] [--peers PYTHON FOLDER]

All but braque use `gating_rules.csv`. PYTHON is an interpreter that has scyan and scimap, which need older libraries.
Their results are kept in FOLDER. Both are told which classes a table holds, since they expect rules that fit the data;
braque and gating are not.
"""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from naming import named
from naming_scores import FEWEST_IN_CLASS, class_of, command_line, cut, network_for, score, true_classes
from sklearn.mixture import GaussianMixture
from tables import COFACTORS, SHORT_NAMES, expert_values
from timing import print_table

from braque._naming.definitions import parse_definitions
from braque._naming.gating import Gating
from braque._naming.rules import for_panel, lineages, markers_in, rules_for
from braque._naming.tree import ROOT, UNCLEAR
from braque._naming.vocabulary import Spellings

RULES = parse_definitions(Path(__file__).with_name("gating_rules.csv")).rules
# Scyan and scimap are slow.
MOST_CELLS = 8_000
GATES = {
    "mixture": lambda column: GaussianMixture(2, random_state=0).fit(column[:, None]).means_.mean(),
    "mean + 0.5 SD": lambda column: 0.5,
    "mean + 1 SD": lambda column: 1.0,
}


def gated_names(values, rules, gate):
    """Apply the rules to each cell alone, with levels of -1 at a marker's minimum, 0 at its gate and 1 at its top."""
    levels = []
    for _, column in values.astype(np.float64).items():
        threshold = gate(column.to_numpy())
        levels.append(
            np.interp(column, [column.min(), threshold, max(column.quantile(0.999), threshold + 1e-6)], [-1, 0, 1])
        )
    known, types = Gating(rules, list(values.columns)).best_types(np.array(levels, np.float32))
    return np.array([lineage[-1] if lineage else UNCLEAR for lineage in known])[types]


def types_held(rules, held):
    """List the broadest types of the classes that a table holds."""
    return [
        lineage
        for lineage in lineages(rules)
        if class_of(lineage[-1]) in held and (len(lineage) == 1 or class_of(lineage[-2]) != class_of(lineage[-1]))
    ]


def scyan_table(rules, types):
    """Give each way to define a type a row, in which the markers of other lineages are absent."""
    defining = {
        marker for lineage in types for rule in rules_for(rules, lineage[:1]) for marker in rule.wanted[0].markers
    }
    rows = {}
    for lineage in types:
        path = [rules_for(rules, lineage[: depth + 1]) for depth in range(len(lineage))]
        for chosen in itertools.product(*path):
            allowed = {
                marker for rule in chosen for term in (*rule.wanted, *rule.supporting) for marker in term.markers
            }
            absent = (defining - allowed) | {term.markers[0] for rule in chosen for term in rule.unwanted}
            for present in itertools.product(*(term.markers for rule in chosen for term in rule.wanted)):
                rows[f"{lineage[-1]}#{len(rows)}"] = dict.fromkeys(sorted(absent), -1) | dict.fromkeys(present, 1)
    return pd.DataFrame.from_dict(rows, "index").drop_duplicates()


def scimap_table(rules, types):
    """Give each type a row, with its own markers. A subtype also lists those that it must lack."""
    rows = []
    for lineage in dict.fromkeys(own[: depth + 1] for own in types for depth in range(len(own))):
        first, *others = rules_for(rules, lineage)
        single = [rule.wanted[0] for rule in (first, *others) if len(rule.wanted) == 1 and not rule.last_resort]
        terms = single or first.wanted
        words = {term.markers[0]: "neg" for term in first.unwanted if first.parent != ROOT}
        for term in terms:
            words |= dict.fromkeys(term.markers, "anypos" if single or len(term.markers) > 1 else "pos")
        rows.append({"parent": first.parent or "all", "type": first.name, **words})
    return pd.DataFrame(rows)


def prepared(table, n_cells):
    """Return a table's cells, their values as an expert would transform them, and the rules for its panel."""
    adata = cut(table)
    adata = adata[np.sort(np.random.default_rng(0).permutation(adata.n_obs)[:n_cells])]
    adata = adata[:, np.ptp(adata.X, axis=0) > 0].copy()
    values = pd.DataFrame(expert_values(adata, COFACTORS[table]), columns=adata.var_names)
    return adata, values, for_panel(RULES, Spellings().match(markers_in(RULES), adata.var_names))


def run_peers(python, folder, chosen):
    """Run Scyan and scimap on each table that has no result in the folder."""
    missing = [table for table in chosen if not (folder / table / "names.csv").exists()]
    for table in missing:
        adata, values, rules = prepared(table, MOST_CELLS)
        sizes = true_classes(table, adata.obs["label"]).value_counts()
        types = types_held(rules, set(sizes.index[sizes >= FEWEST_IN_CLASS]))
        (folder / table).mkdir(parents=True, exist_ok=True)
        values.to_csv(folder / table / "values.csv", index=False)
        scyan_table(rules, types).to_csv(folder / table / "scyan.csv")
        scimap_table(rules, types).to_csv(folder / table / "scimap.csv", index=False)
    if missing:
        script = Path(__file__).with_name("naming_peers_run.py")
        subprocess.run([python, script, *(folder / table for table in missing)], check=True)


def main(tables, left_out, peers):
    if peers:
        python, folder = peers
        run_peers(python, folder, tables)
    scores = {}
    for table in tables:
        adata, values, rules = prepared(table, MOST_CELLS if peers else None)
        with network_for(table, left_out):
            attempts = {"braque": [named(adata).obs["cell_type"]]}
        attempts["gating"] = [gated_names(values, rules, gate) for gate in GATES.values()]
        if peers:
            theirs = pd.read_csv(folder / table / "names.csv")
            attempts |= {"Scyan": [theirs["Scyan"], theirs["Scyan, all cells"]], "scimap": [theirs["scimap"]]}
        best = {
            tool: max((score(table, adata.obs["label"], names) for names in own), key=lambda figures: figures["F1"])
            for tool, own in attempts.items()
        }
        scores[SHORT_NAMES[table]] = {f"{tool}, {what}": best[tool][what] for what in ("F1", "wrong") for tool in best}
    scores = pd.DataFrame.from_dict(scores, "index").rename_axis("table")
    scores.loc["mean"] = scores.mean()
    print_table(scores)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--peers", nargs=2, type=Path, metavar=("PYTHON", "FOLDER"))
    main(**vars(parser.parse_args()))
