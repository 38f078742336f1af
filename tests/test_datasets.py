import numpy as np
import pytest
from scipy.spatial import KDTree

import braque as bq


@pytest.fixture(scope="module")
def big_node():
    return bq.datasets.lymph_node(20_000, 100)


def test_populations_run_from_a_fifth_to_a_five_thousandth(big_node):
    sizes = big_node.obs["label"].value_counts()
    assert (sizes.iloc[0], sizes.iloc[-1]) == (4000, 4)
    assert big_node.var_names.is_unique
    assert "simulated" in big_node.obs["sample"].iloc[0]


@pytest.mark.parametrize(
    ("label", "zone"),
    [("Germinal centre B", "germinal centre"), ("Naive CD4 T", "T zone"), ("Blood endothelium", "vessel")],
)
def test_populations_live_in_their_zones(big_node, label, zone):
    assert (big_node.obs["zone"][big_node.obs["label"] == label] == zone).mean() > 0.8


def test_signal_spills_over_from_neighbours(big_node):
    positions, labels = big_node.obsm["spatial"], big_node.obs["label"].to_numpy()
    beside_b = labels[KDTree(positions).query(positions, [2])[1][:, 0]] == "Naive B"
    cd20, is_t = big_node[:, "CD20"].X[:, 0], labels == "Naive CD4 T"
    assert cd20[is_t & beside_b].mean() > 1.3 * cd20[is_t & ~beside_b].mean()


def test_the_seed_decides_the_node():
    first, again, other = (bq.datasets.lymph_node(200, 5, random_state=seed).X for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
