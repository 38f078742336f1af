"""How much of each measured gain to correct, and which markers no gain can match."""

from typing import NamedTuple

import numpy as np

from ..arcsinh import even_sample
from ..numeric.kmeans import positions_by_value
from ..numeric.threads import serial_blas
from .template import BRIGHT, DIM, Cells, Measurement, Template, agreed, fit_template, measure, median_of_known

_TOTAL_CELLS = 50_000
_CELLS_PER_SAMPLE = (500, 2500)
_MIN_CELLS = 50
# How alike a sample's correlations must be to the usual ones: to share in a table's correction, and to get its own.
_COMPARABLE = 0.65
_ALIKE = 0.8
# Samples that are stained alike seem to differ in log gain by this share of the spread among positive cells.
_NOISE_SHARE = 0.25
# However tight its populations, one sample's cells may truly differ by this much, as in an infection.
_LEAST_NOISE = 0.25
# In those units, the typical gain at which staining clearly differs, and the gain at which one marker's does.
_MANY_MARKERS = 1.15
_ONE_MARKER = 5
_LEAST_LONE_GAIN = np.log(2)
_OTHER_UNITS = np.log(2.5)
_OTHER_SCALE = np.log(1.75)
_SIGMAS_PER_MEDIAN = 1.48


class Gains(NamedTuple):
    """Arrays of samples x markers."""

    applied: np.ndarray
    """What to divide the values by."""
    measured: np.ndarray
    """The gain as the cells show it, however weakly; NaN where they do not."""
    unmatched: np.ndarray
    """Where the values differ from the usual ones by more than a gain."""
    deviation: float
    """The standard deviation of log gains among the samples; 0 if their staining does not clearly differ."""


def fit_gains(values: np.ndarray, samples: np.ndarray, is_state: np.ndarray) -> tuple[Gains, Template]:
    """Find the gains of samples against their own median. `samples` numbers them from 0 up, without gaps."""
    with serial_blas():
        cells = Cells.of(_some_cells(values, samples))
        template = fit_template(cells)
        n_samples = len(cells.quantiles)
        if n_samples == 1:
            ones = np.ones((1, values.shape[1]))
            return Gains(ones, ones, np.zeros(ones.shape, bool), 0), template
        others = (cells.correlations.sum(axis=0) - cells.correlations) / (n_samples - 1)
        # Each sample is a part of the median that it is compared with.
        noise_share = _NOISE_SHARE * np.sqrt(1 - 1 / n_samples)
        return _decide(cells, template, others, is_state, noise_share, 0), template


def match_gains(
    values: np.ndarray,
    samples: np.ndarray,
    columns: np.ndarray,
    is_state: np.ndarray,
    template: Template,
    deviation: float,
) -> Gains:
    """Find the gains of new samples against a table's template, whose markers are at `columns` of the values.

    `deviation` is that among the table's own samples. Other markers get a gain of 1.
    """
    shape = (samples.max() + 1, values.shape[1])
    applied, measured, unmatched = np.ones(shape), np.full(shape, np.nan), np.zeros(shape, bool)
    if len(columns):
        with serial_blas():
            parts = [part.take(columns, axis=1) for part in _some_cells(values, samples)]
            cells = Cells.of(parts, template.probabilities, len(template.correlations))
            found = _decide(cells, template, template.correlations, is_state, _NOISE_SHARE, deviation)
        applied[:, columns], measured[:, columns], unmatched[:, columns], deviation = found
    return Gains(applied, measured, unmatched, deviation)


def _some_cells(values: np.ndarray, samples: np.ndarray) -> list[np.ndarray]:
    rows = positions_by_value(samples)
    size = int(np.clip(_TOTAL_CELLS // len(rows), *_CELLS_PER_SAMPLE))
    return [np.nan_to_num(values[even_sample(own, size)]) for own in rows]


def _decide(
    cells: Cells, template: Template, usual: np.ndarray, is_state: np.ndarray, noise_share: float, deviation: float
) -> Gains:
    found = measure(cells, template)
    is_type = is_state if is_state.all() else ~is_state
    has_types = (~is_state).sum() >= 3
    has_enough = np.bincount(cells.samples) >= _MIN_CELLS
    similarity = np.where(has_enough, _similarity(cells.correlations, usual), 0)[:, None]
    # Other cells, or inflamed ones, may well be twice as bright in most markers, and a few cells or markers far more.
    least = np.log(np.where(has_enough & has_types, 2, 8))
    overall = _overall(cells, template, found, is_type, least)
    own, deviation = _by_marker(found, overall, template.spreads(), noise_share, similarity, is_type, deviation)
    # A marker of state that kept what all markers of type lose would seem to have changed.
    shared = _shared(own[:, is_type], 0) if has_types else 0
    # Where each channel has units of its own, the level of such a marker says nothing, and would only make cells novel.
    has_own_units = has_types & (_scatter(found, overall, is_type) > _OTHER_UNITS)
    log_gains = overall + np.where(is_state & ~has_own_units, shared, own)
    unmatched = _unmatched(cells, template, log_gains, found.stretch) & is_type & has_enough[:, None]
    return Gains(np.exp(log_gains), np.exp(found.joint), unmatched, deviation)


def _by_marker(
    found: Measurement,
    overall: np.ndarray,
    spreads: np.ndarray,
    noise_share: float,
    similarity: np.ndarray,
    is_type: np.ndarray,
    deviation: float,
) -> tuple[np.ndarray, float]:
    """Return the log gains to correct beyond the overall ones, and their deviation, which is at least that given."""
    is_comparable = similarity > _COMPARABLE
    is_alike = similarity > _ALIKE
    noise = np.maximum(noise_share * spreads, 0.02)
    positive = found.positive - overall
    background = found.background - overall
    joint = np.nan_to_num(found.joint - overall)
    # A gain moves the background too, and a change in the cells does not. A background of zeros cannot tell.
    evident = np.where(np.isnan(background), np.nan_to_num(positive), agreed(positive, background))
    evident = np.where(is_comparable, evident, 0)

    def deviation_if_clear(axis: int | None, least_noise: float) -> np.ndarray:
        is_clear = _deviation((evident / np.maximum(noise, least_noise))[:, is_type], axis) > _MANY_MARKERS
        return np.where(is_clear, _deviation(joint[:, is_type], axis), 0)

    if len(joint) > 1:
        deviation = max(deviation, float(deviation_if_clear(None, _LEAST_NOISE / 2).item()))
    # Gains this far apart come from units that differ by marker, as when each channel is scaled to 8 bits.
    wide = _scatter(found, overall, is_type)
    own_deviation = np.where(wide > _OTHER_UNITS, wide, np.where(is_alike, deviation_if_clear(1, _LEAST_NOISE), 0))
    variance = np.where(is_comparable, np.maximum(deviation, own_deviation) ** 2, 0)
    shrunk = joint * variance / (variance + noise**2)

    # Where staining is otherwise alike, one marker is corrected only if the sample has cells with and without it.
    stands_out = np.abs(evident) > np.maximum(_ONE_MARKER * noise, _LEAST_LONE_GAIN)
    has_both = found.contrast > np.maximum(np.abs(evident), 2.5 * spreads)
    # Or if it lacks the gain that the others share, which would make its background look positive.
    lacks_shared = np.abs(overall + evident) < np.abs(overall) / 2
    return np.where((variance == 0) & is_alike & stands_out & (has_both | lacks_shared), evident, shrunk), deviation


def _scatter(found: Measurement, overall: np.ndarray, is_type: np.ndarray) -> np.ndarray:
    """Return a column of each sample's standard deviation of log gains among the markers of type."""
    return _SIGMAS_PER_MEDIAN * median_of_known(np.abs(found.joint - overall)[:, is_type], axis=1)[:, None]


def _overall(
    cells: Cells, template: Template, found: Measurement, is_type: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """Return a column of the log gain that a sample's markers share, such as its units; 0 where that is in doubt."""
    by_quantiles = median_of_known(cells.quantiles - template.quantiles, axis=1)
    is_measured = ~np.isnan(found.joint[:, is_type]).all(axis=1, keepdims=True)
    return _shared(np.where(is_measured, found.joint, by_quantiles)[:, is_type], least)


def _shared(log_gains: np.ndarray, least: np.ndarray | float) -> np.ndarray:
    """Return a column of each sample's median log gain, where that is over `least` and four standard errors."""
    median = median_of_known(log_gains, axis=1)
    scatter = _SIGMAS_PER_MEDIAN * median_of_known(np.abs(log_gains - median[:, None]), axis=1)
    standard_error = scatter / np.sqrt(np.maximum((~np.isnan(log_gains)).sum(axis=1), 1))
    return np.where(np.abs(median) > np.maximum(4 * standard_error, least), median, 0)[:, None]


def _deviation(values: np.ndarray, axis: int | None) -> np.ndarray:
    """Estimate a standard deviation around 0, ignoring the few markers that differ for reasons of their own."""
    return _SIGMAS_PER_MEDIAN * np.median(np.abs(values), axis=axis, keepdims=True)


def _similarity(correlations: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Correlate each sample's correlations with the usual ones. No gain can change them, and other cell types do."""
    first, second = np.triu_indices(usual.shape[-1], 1)
    if len(first) < 2:
        return np.zeros(len(correlations))
    pairs = (correlations[..., first, second], usual[..., first, second])
    own, others = (part - part.mean(axis=-1, keepdims=True) for part in pairs)
    norms = np.linalg.norm(own, axis=-1) * np.linalg.norm(others, axis=-1)
    return (own * others).sum(axis=-1) / np.maximum(norms, 1e-9)


def _unmatched(cells: Cells, template: Template, log_gains: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Find markers that are blank, that lie wholly outside the usual values, or that are on another kind of scale."""
    own = cells.quantiles - log_gains[:, None]
    lowest, highest = template.extremes
    is_blank = np.isnan(own[:, BRIGHT]) & (template.least_stained > 0.5)
    is_outside = (own[:, DIM] > highest + np.log(10)) | (own[:, BRIGHT] < lowest - np.log(10))
    is_centred = (cells.negative_shares > 0.25) & (template.most_negative == 0)
    # A logarithm, or the lack of one, changes the spread of the positive cells in most markers at once.
    is_stretched = np.abs(stretch) > _OTHER_SCALE
    is_other_scale = np.abs(median_of_known(stretch, axis=1))[:, None] > _OTHER_SCALE
    return is_blank | is_outside | is_centred | (is_other_scale & is_stretched)
