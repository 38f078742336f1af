"""Time the first run after installing, compiling included, beside scanpy's first neighbours and UMAP.

Each side gets an empty folder for numba's cache, which is what a new environment has.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import print_table, seconds

SCANPY = """
import anndata, braque, peers, scanpy, tables
adata = anndata.AnnData(tables.expert_values(braque.datasets.lymph_node(), "q"))
peers.neighbors(adata)
scanpy.tl.umap(adata)
"""


def timed(command, cache):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(cache)}, "cwd": Path(__file__).parent}
    return seconds(subprocess.run, command, check=True, capture_output=True, **options)[0]


with tempfile.TemporaryDirectory() as name:
    demo = [Path(sys.executable).with_name("braque"), "demo", "-o", Path(name, "out"), "--force"]
    times = {
        "braque demo, first": timed(demo, Path(name, "ours")),
        "braque demo, second": timed(demo, Path(name, "ours")),
        "import braque": timed([sys.executable, "-c", "import braque"], Path(name, "ours")),
        "scanpy's neighbours and UMAP, first": timed([sys.executable, "-c", SCANPY], Path(name, "theirs")),
    }
print_table(pd.DataFrame({"seconds": times}).rename_axis("20,000 cells x 40 markers"), 2)
