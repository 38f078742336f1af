"""The simulator in `training/`, and the shipped network on what it draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tasks import simulated_table, stacked, task_of

from braque._core.arcsinh import quick_arcsinh
from braque._naming.survey import WEIGHTS, shipped_network


def task(seed, n_cells=300, n_markers=12):
    rng = np.random.default_rng(seed)
    return task_of(rng, simulated_table(rng, n_cells, n_markers))


@given(st.integers(0, 2**32), st.sampled_from([40, 300]), st.sampled_from([3, 12, 70]))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_simulated_cell_has_a_right_type_and_gets_probabilities(seed, n_cells, n_markers):
    drawn = task(seed, n_cells, n_markers)
    assert drawn.types.any(axis=1).all()
    assert (drawn.lineages >= drawn.types).all()
    probabilities, log_odds = shipped_network()(drawn.inputs)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert np.isfinite(log_odds).all()


def test_the_padding_of_a_batch_changes_no_probability():
    small = task(0, 50, 5)
    alone = shipped_network()(small.inputs)[0][0]
    padded = shipped_network()(stacked([small, task(1)]).inputs)[0][0]
    np.testing.assert_allclose(padded[: len(alone), :50], alone, atol=1e-3)


def test_the_shipped_weights_are_small_and_fit_the_simulator():
    assert WEIGHTS.stat().st_size < 2_000_000
    batch = stacked([task(seed, 1000, 25) for seed in range(30)])
    right = (shipped_network()(batch.inputs)[0] * batch.lineages).sum(axis=1)
    assert ((right > 0.5) * batch.inputs.weights).sum(axis=1).mean() > 0.7


def test_training_lowers_the_loss_of_the_network_that_numpy_runs():
    torch = pytest.importorskip("torch")
    from train import NewNetwork, losses, train

    def loss(weights):
        drawn = stacked([task(seed) for seed in range(8)])
        tensors = torch.utils.data.default_convert(drawn)
        network = NewNetwork({name: torch.tensor(own) for name, own in weights.items()}, torch)
        np.testing.assert_allclose(
            network(tensors.inputs)[0], type(shipped_network())(weights)(drawn.inputs)[0], atol=1e-3
        )
        return sum(losses(network, tensors))

    first = train({}, [], 8, seed=0, n_workers=0, device="cpu")
    assert loss(train(first, [], 16, seed=1, n_workers=0, device="cpu")) < loss(first)


@given(st.floats(-1e6, 1e6, width=32))
def test_the_features_arcsinh_is_numpys(value):
    values = np.array([value], np.float32)
    np.testing.assert_allclose(quick_arcsinh(values), np.arcsinh(values), rtol=1e-5, atol=1e-6)
