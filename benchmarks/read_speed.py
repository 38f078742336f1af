"""Time and peak memory of `braque.io.read` beside pyarrow's own reader, on tables that it first writes.

Each reading runs in a fresh process, after the imports. The best of `--repeats` is reported.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from braque.io import read

MARKERS = [f"CD{number}" for number in range(1, 81)]
WIDE = [
    f"{compartment}: {marker}: {statistic}"
    for compartment in ("Nucleus", "Cytoplasm", "Membrane", "Cell")
    for marker in MARKERS[:40]
    for statistic in ("Mean", "Median", "Min", "Max", "Std.Dev.")
]


def write_table(path, cells, intensities):
    rng = np.random.default_rng(0)
    values = rng.lognormal(5, 1, (len(intensities) + 2, min(cells, 10_000))).round(4)
    block = pa.table(dict(zip(["x", "y", *intensities], values, strict=True)))
    table = pa.concat_tables([block] * -(-cells // len(block)))[:cells]
    pyarrow.csv.write_csv(table.add_column(0, "cell_id", pa.array(np.arange(cells))), path)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(reader, path):
    before, start = peak_megabytes(), time.perf_counter()
    (read if reader == "braque" else pyarrow.csv.read_csv)(path)
    return time.perf_counter() - start, peak_megabytes() - before


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=730_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    tables = [("80 markers", arguments.cells, MARKERS), ("40 of 800 columns used", arguments.cells // 10, WIDE)]
    print("| table | file (MB) | pyarrow (s) | braque (s) | ratio | pyarrow peak (MB) | braque peak (MB) |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cells.csv"
        for title, cells, intensities in tables:
            in_fresh_process(write_table, path, cells, intensities)
            runs = [
                [in_fresh_process(measure, reader, path) for reader in ("pyarrow", "braque")]
                for _ in range(arguments.repeats)
            ]
            (theirs, their_peak), (ours, our_peak) = np.min(runs, axis=0)
            print(
                f"| {cells:,} cells, {title} | {path.stat().st_size / 1e6:.0f} | {theirs:.2f} | {ours:.2f} "
                f"| {ours / theirs:.2f} | {their_peak:.0f} | {our_peak:.0f} |"
            )


if __name__ == "__main__":
    main()
