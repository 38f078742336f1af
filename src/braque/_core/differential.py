"""Linear models of one value per replicate: a type's share of the cells, or a marker's mean within a type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MIN_REPLICATES = 2
# Values far below a tenth of their average are mostly counting noise, which a plain logarithm would magnify.
_FLOOR = 0.1


@dataclass(frozen=True)
class Contrast:
    """Two groups of replicates, given as rows. If `paired`, the two arrays list the same patients in the same order."""

    tested: np.ndarray
    baseline: np.ndarray
    paired: bool
    covariates: np.ndarray
    """A row for every replicate."""

    def among(self, known: np.ndarray) -> Contrast:
        """Keep the replicates in a mask, or the pairs that are whole in it."""
        tested, baseline = known[self.tested], known[self.baseline]
        if tested.all() and baseline.all():
            return self
        if self.paired:
            tested = baseline = tested & baseline
        return Contrast(self.tested[tested], self.baseline[baseline], self.paired, self.covariates)

    def observations(self, values: np.ndarray) -> np.ndarray:
        """Return what the model is fitted to: the replicates' values, or the differences within pairs."""
        if self.paired:
            return values[self.tested] - values[self.baseline]
        return np.concatenate([values[self.tested], values[self.baseline]])

    @cached_property
    def matrix(self) -> np.ndarray:
        """The design matrix: the group, then an orthonormal basis of the intercept and the covariates."""
        from scipy.linalg import orth

        is_tested = np.isin(np.arange(len(self.covariates)), self.tested).astype(float)
        others = self.observations(np.column_stack([np.ones(len(self.covariates)), self.covariates]))
        # Rounding keeps the noise of averaging from passing for a covariate that differs within pairs.
        return np.column_stack([self.observations(is_tested), orth(others.round(9), rcond=1e-7)])

    def is_confounded(self) -> bool:
        """Tell whether the covariates alone say which group each replicate is in."""
        group, others = self.matrix[:, 0], self.matrix[:, 1:]
        return bool(np.linalg.norm(group - others @ (group @ others)) < 1e-6)

    def degrees_of_freedom(self) -> int:
        """Count the observations that are left to estimate the variance from."""
        n_observations, n_parameters = self.matrix.shape
        return n_observations - n_parameters


def fit(contrast: Contrast, values: np.ndarray, noise: np.ndarray | None = None) -> tuple[float, float]:
    """Return the adjusted difference between the groups and its two-sided p-value, or NaN where there is no test.

    `noise` is the variance that each value has from counting alone. The standard error is never less than it implies.
    """
    from scipy.special import stdtr
    from statsmodels.regression.linear_model import OLS

    contrast = contrast.among(np.isfinite(values))
    if min(len(contrast.tested), len(contrast.baseline)) < MIN_REPLICATES:
        return np.nan, np.nan
    if contrast.degrees_of_freedom() < 1 or contrast.is_confounded():
        return np.nan, np.nan
    result = OLS(contrast.observations(values), contrast.matrix, hasconst=False).fit()
    effect, error = result.params[0], result.bse[0]
    if noise is not None:
        tested, baseline = noise[contrast.tested], noise[contrast.baseline]
        variances = tested + baseline if contrast.paired else np.concatenate([tested, baseline])
        error = max(error, np.sqrt(result.model.pinv_wexog[0] ** 2 @ variances))
    return effect, 2 * stdtr(result.df_resid, -abs(effect) / error) if error > 1e-9 else np.nan


def compare_shares(contrast: Contrast, counts: np.ndarray, totals: np.ndarray) -> tuple[float, float]:
    """Return the log2 fold change of a type's share, and the p-value of the change in its logit."""
    with np.errstate(invalid="ignore"):
        shares = counts / totals
    kept = contrast.among(np.isfinite(shares))
    if not len(rows := np.concatenate([kept.tested, kept.baseline])):
        return np.nan, np.nan
    # One offset for all: with one of its own, a small sample's zero would be larger than a big sample's.
    half_cell = 0.5 / np.median(totals[rows])
    average = shares[rows].mean()
    offset = max(half_cell, _FLOOR * min(average, 1 - average))
    slope = 1 / (average + offset) + 1 / (1 - average + offset)
    noise = slope**2 * average * (1 - average) / np.maximum(totals, 1)
    pvalue = fit(contrast, np.log((shares + offset) / (1 - shares + offset)), noise)[1]
    return fit(contrast, np.log2(shares + half_cell))[0], pvalue


def compare_means(contrast: Contrast, means: np.ndarray) -> tuple[float, float]:
    """Return the log2 fold change of a marker's mean and its p-value, on a scale that is linear near and below zero."""
    kept = contrast.among(np.isfinite(means))
    if not len(rows := np.concatenate([kept.tested, kept.baseline])):
        return np.nan, np.nan
    cofactor = _FLOOR * np.abs(means[rows]).mean() or 1
    return fit(contrast, np.arcsinh(means / cofactor) / np.log(2))


def benjamini_hochberg(pvalues: np.ndarray) -> np.ndarray:
    """Adjust for the number of tests that were made. NaN stays NaN."""
    from scipy.stats import false_discovery_control

    adjusted = np.array(pvalues, float)
    made = ~np.isnan(adjusted)
    adjusted[made] = false_discovery_control(adjusted[made])
    return adjusted
