from pathlib import Path

import anndata as ad
import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

import braque as bq

mpl.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def node():
    """A small simulated lymph node, untouched."""
    return bq.datasets.lymph_node(1500, 20)


@pytest.fixture(scope="session")
def _result():
    adata = bq.datasets.lymph_node(4000, 30)
    bq.run(adata)
    return adata


@pytest.fixture
def result(_result):
    """A simulated lymph node after `braque.run`."""
    return _result.copy()


@pytest.fixture
def real_table():
    """Read a public labelled table by name, or skip."""

    def read(name):
        if not (path := REAL_DATA / f"{name}.h5ad").exists():
            pytest.skip(f"{path.name} is not beside the repository, in shared/data")
        return ad.read_h5ad(path)

    return read
