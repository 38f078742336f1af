"""The usual staining of a table, and how far each sample is from it.

Samples differ in their cell types as well as in their staining, so like is compared with like: a sample's cells go to
broad clusters, and each marker's level is compared within those.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arcsinh import compress, even_sample
from ..cluster.default.bisection import bisect
from ..cluster.default.components import WeightedCells
from ..cluster.default.space import fit_space
from ..numeric.kmeans import group_sums, kmeans, nearest_centres

_N_CLUSTERS = 20
_CLUSTERED_CELLS = 6000
_ROUNDS = 4
# A cluster shows a sample's level of a marker if it has this many cells that are not 0, and they are most of its cells.
_MIN_CELLS = 5
_MIN_SHARE = 0.7
# How much one cluster's log level differs between samples that are stained alike.
_CLUSTER_DEVIATION = 0.15
_CORRELATED_MARKERS = 64
DIM, BRIGHT = 0, 1
_PROBABILITIES = np.array([0.25, 0.98])
_NOT_BY_MARKER = ("probabilities", "correlations")


class Cells(NamedTuple):
    """Some cells of each sample, with summaries in which a gain shows as a shift or not at all."""

    values: np.ndarray
    samples: np.ndarray
    quantiles: np.ndarray
    """Logs of the sizes of the values other than 0, as samples x (dim, bright) x markers; NaN if all are 0."""
    correlations: np.ndarray
    """Spearman's, as samples x markers x markers."""
    stained_shares: np.ndarray
    """The share of values other than 0, as samples x markers."""
    negative_shares: np.ndarray

    @classmethod
    def of(
        cls,
        parts: list[np.ndarray],
        probabilities: np.ndarray = _PROBABILITIES,
        n_correlated: int = _CORRELATED_MARKERS,
    ) -> Cells:
        """Summarise a matrix of cells for each sample."""
        return cls(
            np.concatenate(parts),
            np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            np.array([_log_quantiles(part, probabilities) for part in parts]),
            np.array([_rank_correlations(part[:, :n_correlated]) for part in parts]),
            np.array([(part != 0).mean(axis=0) for part in parts]),
            np.array([(part < 0).mean(axis=0) for part in parts]),
        )

    def corrected(self, log_gains: np.ndarray) -> np.ndarray:
        """Return the values without the given gains."""
        return self.values * np.exp(-log_gains).astype(np.float32)[self.samples]


class Template(NamedTuple):
    """Broad clusters of the table's cells. `levels`, `variances` and `positive` are clusters x markers."""

    origins: np.ndarray
    cofactors: np.ndarray
    widths: np.ndarray
    centres: np.ndarray
    levels: np.ndarray
    """The log of the usual value; NaN where no sample shows it."""
    variances: np.ndarray
    """The squared coefficient of variation among one sample's cells."""
    positive: np.ndarray
    probabilities: np.ndarray
    quantiles: np.ndarray
    extremes: np.ndarray
    """The lowest dim quantile and the highest bright quantile of any sample."""
    correlations: np.ndarray
    least_stained: np.ndarray
    """For each marker, the least share of values other than 0 in any sample."""
    most_negative: np.ndarray

    def of_markers(self, columns: np.ndarray) -> Template:
        """Keep some of the markers, given by their rising positions."""
        paired = columns[columns < len(self.correlations)]
        by_marker = {name: part[..., columns] for name, part in self._asdict().items() if name not in _NOT_BY_MARKER}
        return self._replace(**by_marker, correlations=self.correlations[np.ix_(paired, paired)])

    def spreads(self) -> np.ndarray:
        """Return each marker's coefficient of variation among the cells of a positive cluster."""
        variances = np.where(self.positive & ~np.isnan(self.levels), self.variances, np.nan)
        return np.sqrt(np.nan_to_num(median_of_known(variances), nan=4))


class Measurement(NamedTuple):
    """Log gains as samples x markers: by the positive clusters, by the others, and by both. NaN where none tell."""

    positive: np.ndarray
    background: np.ndarray
    joint: np.ndarray
    contrast: np.ndarray
    """The log of how much brighter the sample's own positive cells are than its others."""
    stretch: np.ndarray
    """The log of how much more its positive cells vary within their clusters than is usual. No gain changes it."""


def fit_template(cells: Cells) -> Template:
    """Fit the clusters and the samples' gains in turn. The median sample has a gain of 1."""
    log_gains = _first_guess(cells, median_of_known(cells.quantiles))
    for _ in range(2 if len(log_gains) > 1 else 0):
        log_gains = measure(cells, _describe(cells, log_gains), log_gains).joint
        log_gains = np.nan_to_num(log_gains - median_of_known(log_gains))
    return _describe(cells, log_gains)


def measure(cells: Cells, template: Template, start: np.ndarray | None = None) -> Measurement:
    """Assign the cells to the template's clusters and update their sample's gains, in turn."""
    log_gains = _first_guess(cells, template.quantiles) if start is None else start
    for _ in range(_ROUNDS):
        values = cells.corrected(log_gains)
        clusters = nearest_centres(
            _points(values, template.origins, template.cofactors, template.widths), template.centres
        )[:, 0]
        levels, counts, variances = _levels(values, cells.samples, clusters, len(template.centres))
        differences = levels - template.levels
        weights = np.where(np.isnan(differences), 0, _precisions(counts, template.variances))
        sides = (weights * template.positive, weights * ~template.positive)
        positive, background = (log_gains + _weighted_mean(differences, side, axis=1) for side in sides)
        # However many cells show it, the background counts half as much as the positive cells.
        trust = np.array(
            [share * side.sum(axis=1) / (side.sum(axis=1) + 20) for share, side in zip((1, 0.5), sides, strict=True)]
        )
        joint = _weighted_mean(np.array([positive, background]), trust, axis=0)
        log_gains = np.where(np.isnan(joint), log_gains, joint)
    bright, dim = (_weighted_mean(levels, counts * side, axis=1) for side in (template.positive, ~template.positive))
    stretches = np.log((variances + 1e-4) / (template.variances + 1e-4)) / 2
    # An arcsinh leaves the background as it is, so that counts only in a sample without positive cells.
    stretch = _weighted_mean(stretches, weights * np.where(template.positive, counts, 1e-6), axis=1)
    return Measurement(positive, background, joint, bright - dim, stretch)


def agreed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return what two estimates agree on: the one nearer to 0 if they have one sign, else 0."""
    return np.where(first * second > 0, np.where(np.abs(first) < np.abs(second), first, second), 0)


def median_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Return the median of the values that are not NaN; NaN if there are none."""
    return np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=axis), np.nan)


def _first_guess(cells: Cells, usual_quantiles: np.ndarray) -> np.ndarray:
    """A gain moves a marker's dim and bright quantiles alike, and a change in cell types mostly moves one of them."""
    shifts = cells.quantiles - usual_quantiles
    overall = np.nan_to_num(median_of_known(shifts.reshape(len(shifts), -1), axis=1))[:, None]
    return overall + agreed(shifts[:, DIM] - overall, shifts[:, BRIGHT] - overall)


def _describe(cells: Cells, log_gains: np.ndarray) -> Template:
    values = cells.corrected(log_gains)
    few = even_sample(values, _CLUSTERED_CELLS)
    space = fit_space(few)
    assert space.cofactors is not None
    pieces = bisect(WeightedCells(space.of(few), np.ones(len(few))), np.zeros(len(few), np.int32), _N_CLUSTERS)
    # The clusters keep a coordinate for each marker, so that a query may lack some.
    points = _points(values, space.origins, space.cofactors, space.widths)
    pilot = even_sample(points, _CLUSTERED_CELLS)
    sums, sizes = group_sums(pilot, pieces, pieces.max() + 1)
    centres = kmeans(pilot, sums / sizes[:, None], 3)
    clusters = nearest_centres(points, centres)[:, 0]
    levels, counts, variances = _levels(values, cells.samples, clusters, len(centres))
    variances = np.nan_to_num(_weighted_mean(variances, counts, axis=0), nan=1)
    sizes = np.bincount(clusters, minlength=len(centres))
    # The few cells of a cluster of debris do not say what is bright.
    common = centres[sizes >= min(4 * _MIN_CELLS, int(sizes.max()))]
    quantiles = cells.quantiles - log_gains[:, None]
    return Template(
        space.origins,
        space.cofactors,
        space.widths,
        centres,
        _weighted_mean(levels, _precisions(counts, variances), axis=0),
        variances,
        centres > (common.min(axis=0) + common.max(axis=0)) / 2,
        _PROBABILITIES,
        median_of_known(quantiles),
        np.array([np.fmin.reduce(quantiles[:, DIM]), np.fmax.reduce(quantiles[:, BRIGHT])]),
        cells.correlations.mean(axis=0),
        cells.stained_shares.min(axis=0),
        cells.negative_shares.max(axis=0),
    )


def _points(values: np.ndarray, origins: np.ndarray, cofactors: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return compress(values - origins, cofactors) / widths


def _levels(
    values: np.ndarray, samples: np.ndarray, clusters: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return log levels, counts of cells and squared coefficients of variation, as samples x clusters x markers.

    Means are of square roots, which neither a few bright cells nor values near 0 can sway. Taking sizes lets the width
    of a background around 0, as in flow cytometry, show the gain.
    """
    shape = (samples[-1] + 1, n_clusters, -1)
    groups = samples * n_clusters + clusters
    sizes = np.abs(values)
    roots, totals, counts = (
        group_sums(part, groups, shape[0] * n_clusters)[0].reshape(shape)
        for part in (np.sqrt(sizes), sizes, np.sign(sizes))
    )
    n_cells = np.bincount(groups, minlength=shape[0] * n_clusters).reshape(shape)
    roots[(counts < _MIN_CELLS) | (counts < _MIN_SHARE * n_cells)] = np.nan
    return 2 * np.log(roots / np.maximum(counts, 1)), counts, 4 * np.maximum(totals * n_cells / roots**2 - 1, 0)


def _precisions(counts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return 1 / (variances / np.maximum(counts, 1) + _CLUSTER_DEVIATION**2)


def _weighted_mean(values: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    weights = np.where(np.isnan(values), 0, weights)
    totals = weights.sum(axis=axis)
    return (weights * np.nan_to_num(values)).sum(axis=axis) / np.where(totals > 0, totals, np.nan)


def _log_quantiles(values: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.abs(values), axis=0)
    n_zeros = (ordered == 0).sum(axis=0)
    rows = n_zeros + np.outer(probabilities, len(values) - 1 - n_zeros).round().astype(int)
    quantiles = np.take_along_axis(ordered, np.minimum(rows, len(values) - 1), axis=0)
    return np.log(np.where(quantiles > 0, quantiles, np.nan))


def _rank_correlations(values: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(values).rank().to_numpy() - (len(values) + 1) / 2
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
    return ranks.T @ ranks
