import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma
from sklearn.mixture import BayesianGaussianMixture

from braque._core.mixture.histogram import histogram
from braque._core.mixture.model import Mixture, ordered_intervals
from braque._core.mixture.steps import _exp_of_negative, start_partition
from braque._core.mixture.variational import _digamma, fit_variational


def three_modes(seed, n=2000):
    rng = np.random.default_rng(seed)
    return np.sort(np.r_[rng.normal(0, 1, n), rng.normal(4, 0.5, n // 3), rng.normal(7, 1.5, n // 10)])


def scikit_learn_fit(values, start, **options):
    class FromStart(BayesianGaussianMixture):
        def _initialize_parameters(self, X, *args, **kwargs):
            self._initialize(X, np.eye(self.n_components)[start])

    return FromStart(n_components=start.max() + 1, covariance_type="spherical", **options).fit(values[:, None])


@pytest.mark.parametrize(("seed", "n_components"), [(0, 3), (1, 6), (2, 15)])
def test_same_fit_as_scikit_learn_from_the_same_start(seed, n_components):
    values = three_modes(seed)
    hist = histogram(values)
    start = np.repeat(start_partition(hist, n_components), hist.counts.astype(int))
    peer = scikit_learn_fit(values, start, tol=1e-2, max_iter=5000)
    expected = Mixture.ordered(peer.weights_, peer.means_[:, 0], np.sqrt(peer.covariances_))

    fit = fit_variational(hist, n_components, 1e-2, 5000)

    assert fit.converged
    assert fit.n_iter == pytest.approx(peer.n_iter_, rel=0.05, abs=2)
    np.testing.assert_allclose(fit.mixture.weights, expected.weights, atol=0.005)
    used = expected.weights > 0.005
    np.testing.assert_allclose(fit.mixture.means[used], expected.means[used], atol=0.02)
    np.testing.assert_allclose(fit.mixture.sigmas[used], expected.sigmas[used], rtol=0.02)


def test_histogram_keeps_count_mean_and_variance():
    values = three_modes(0)
    hist = histogram(values)
    assert hist.counts.sum() == len(values)
    assert hist.moments == pytest.approx((values.mean(), values.var()))


def test_special_functions_match_their_references():
    x = np.geomspace(1e-3, 1e7, 200)
    np.testing.assert_allclose([_digamma(v) for v in x], digamma(x), rtol=1e-10, atol=1e-11)
    np.testing.assert_allclose([_exp_of_negative(-v) for v in x], np.exp(-x), atol=1e-12, rtol=0)


def test_equal_components_are_cut_half_way():
    owners, cutoffs = ordered_intervals(Mixture(np.full(2, 0.5), np.array([0.0, 3]), np.ones(2)), -5, 8)
    assert (owners.tolist(), cutoffs.tolist()) == ([0, 1], [1.5])


def test_wide_component_under_a_narrow_one_keeps_one_side():
    mixture = Mixture(np.full(2, 0.5), np.array([0.0, 0.5]), np.array([3, 0.2]))
    assert mixture.log_densities(np.array([-4, 0.5, 4])).argmax(axis=1).tolist() == [0, 1, 0]
    owners, cutoffs = ordered_intervals(mixture, -9, 9)
    assert owners.tolist() == [0, 1]
    assert -0.5 < cutoffs[0] < 0.5


@given(st.lists(st.tuples(st.floats(1e-3, 1), st.floats(-5, 5), st.floats(0.01, 4)), min_size=1, max_size=12))
def test_intervals_rise_and_meet_where_densities_cross(components):
    mixture = Mixture.ordered(*np.array(components).T)
    owners, cutoffs = ordered_intervals(mixture, -6, 6)
    assert len(owners) == len(cutoffs) + 1
    assert (np.diff(owners) > 0).all()
    assert (np.diff(np.r_[-6, cutoffs]) > 0).all()
    for lower, upper, cutoff in zip(owners, owners[1:], cutoffs, strict=False):
        assert np.ptp(mixture.log_densities(cutoff)[[lower, upper]]) < 1e-5
