"""Draw simulated tables beside real ones: histograms of some markers, and CD3 against a marker of another lineage.

python training/look.py tables.png [--seed N]
"""

import argparse

import numpy as np
from biology import profiles
from matplotlib.figure import Figure
from real_tables import real_tables
from tasks import simulated_table

N_TABLES = 10
N_CELLS = 4000
N_HISTOGRAMS = 4
PAIRS = [("CD3", "CD20", "CD19", "B220", "CD68", "PanCK"), ("CD4", "CD8")]


def shown(values):
    """Compress each marker by its own range, so that tables on any scale can be compared."""
    low, top = np.quantile(values, [0.02, 0.995], axis=0)
    heights = (values - low) / np.where(top > low, top - low, 1)
    return np.arcsinh(20 * heights.clip(-0.3, 2))


def draw(axes, table, colour, rng):
    values = shown(table.values[:N_CELLS])
    for ax, marker in zip(axes[:N_HISTOGRAMS], rng.permutation(values.shape[1]), strict=False):
        ax.hist(values[:, marker], 60, color=colour, log=True)
    for ax, names in zip(axes[N_HISTOGRAMS:], PAIRS, strict=True):
        found = [np.flatnonzero(table.columns == column) for column in profiles().columns_of(names)]
        if len(found[0]) and len(others := np.concatenate(found[1:])):
            ax.scatter(values[:, found[0][0]], values[:, others[0]], s=1, lw=0, color=colour)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, real = np.random.default_rng(options.seed), real_tables()
    figure = Figure(figsize=(20, 1.4 * N_TABLES), layout="constrained")
    rows = figure.subplots(N_TABLES, 2 * (N_HISTOGRAMS + len(PAIRS)), subplot_kw={"xticks": [], "yticks": []})
    for axes, number in zip(rows, rng.permutation(len(real)), strict=False):
        left, right = np.split(axes, 2)
        draw(left, real[number][1], "tab:blue", rng)
        draw(right, simulated_table(rng, N_CELLS, 30), "tab:orange", rng)
    figure.suptitle("Real tables (blue) and simulated ones (orange), one to a row")
    figure.savefig(options.picture, dpi=90)


if __name__ == "__main__":
    main()
