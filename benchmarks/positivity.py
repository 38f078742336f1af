"""The thresholds of `tl.positivity`: against those that people set, and between random halves of a table.

python benchmarks/positivity.py [--left-out FOLDER] [--tables TABLE ...]
"""

import numpy as np
import pandas as pd
from naming_scores import command_line, cut, network_for
from tables import SHORT_NAMES
from timing import print_table

import braque as bq


def halo_gate(adata, marker):
    """Recover HALO's threshold from the labels, which give CD8 and FOXP3 only for CD3+ cells, and apply it to all."""
    values = adata.to_df()[marker]
    return values >= values[adata.obs["label"].str.contains(f"{marker}+", regex=False)].min(), values.notna()


def hammill_gate(adata, _):
    return adata.obs["cd69"] == "CD69+", adata.obs["label"].str.contains("T Cells")


# For each table and marker, which cells its authors called positive, and which cells they judged.
GATES = {
    "vectra_anal_spatialtime": dict.fromkeys(["CD3", "CD8", "FOXP3"], halo_gate),
    "flow_coculture_hammill": {"CD69": hammill_gate},
}


def positive_cells(adata):
    bq.pp.correct_gains(adata)
    bq.tl.positivity(adata)
    return adata.to_df("positive")


def main(tables, left_out):
    gates, moves = {}, {}
    for table in tables:
        adata = cut(table)
        with network_for(table, left_out):
            for marker, gate in GATES.get(table, {}).items():
                truth, judged = (np.asarray(cells) for cells in gate(adata, marker))
                truth, found = truth[judged], positive_cells(adata.copy())[marker].to_numpy()[judged]
                f1 = 2 * (truth & found).sum() / (truth.sum() + found.sum())
                gates[f"{SHORT_NAMES[table]}, {marker}"] = {"F1": f1, "theirs": truth.mean(), "braque's": found.mean()}
            halves = np.array_split(np.random.default_rng(0).permutation(adata.n_obs), 2)
            first, second = (positive_cells(adata[np.sort(rows)].copy()).mean() for rows in halves)
        moves[SHORT_NAMES[table]] = (first - second).abs()
    print_table(pd.DataFrame.from_dict(gates, "index").rename_axis("gate"))
    moves = pd.concat(moves, names=["table", "marker"])
    print(f"Between halves, {(moves > 0.1).sum()} of {len(moves)} markers move by over 10 points:")
    print_table(moves[moves > 0.1].to_frame("change of the positive share"), 2)


if __name__ == "__main__":
    main(**vars(command_line(__doc__).parse_args()))
