"""Thresholds by sample and marker, and the levels that they give to cells."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core.numeric.kmeans import positions_by_value

POOLED = "pooled"
OWN = "own"
MANUAL = "manual"
NO_POSITIVE_CELLS = "no positive cells"
NO_POPULATION = "no positive population"
NOT_MEASURED = "not measured"

# A median is taken of at least this many cells.
_FEWEST_CELLS = 25
# A sample keeps the usual threshold while its own is within this factor of it.
_SAME_STAINING = 1.4
# Positive cells that are this many times dimmer than usual show a failed stain, whose threshold would lie in noise.
_DIMMEST = 5.0


class Staining(NamedTuple):
    """Values by marker, or by sample and marker. Where nothing is positive, the threshold is infinite."""

    background: np.ndarray
    threshold: np.ndarray
    positive_level: np.ndarray


def usual_staining(values: np.ndarray, weights: np.ndarray, positive: np.ndarray) -> Staining:
    """Cut each marker where the fewest cells are expected on the wrong side, given their chances to be `positive`."""
    order = np.argsort(-values, axis=0, kind="stable")
    ordered, shares = np.take_along_axis(values, order, axis=0), weights[order]
    gains = np.cumsum(shares * (np.take_along_axis(positive, order, axis=0) - 0.5), axis=0)
    below = np.vstack([ordered[1:], ordered[-1] - (ordered[0] - ordered[-1]) / 100])
    gains[ordered == below] = 0
    cuts, markers = gains.argmax(axis=0), np.arange(values.shape[1])
    threshold = np.where(gains[cuts, markers] > 0, (ordered[cuts, markers] + below[cuts, markers]) / 2, np.inf)

    reached = np.cumsum(shares, axis=0)
    share = np.where(np.isfinite(threshold), reached[cuts, markers], 0)
    level, background = (
        ordered[(reached[:-1] < middle).sum(axis=0), markers] for middle in (share / 2, (1 + share) / 2)
    )
    level = np.where(np.isfinite(threshold), level, np.nan)
    return Staining(np.where(background < threshold, background, 2 * threshold - level), threshold, level)


def known_levels(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Return each marker's median over the cells that a mask of cells x markers chooses; NaN if they are few."""
    counts = is_known.sum(axis=0)
    ordered = np.sort(np.where(is_known, values, np.inf).T, axis=1)
    return np.where(counts >= _FEWEST_CELLS, ordered[np.arange(len(counts)), counts // 2], np.nan)


def own_staining(usual: Staining, usual_levels: np.ndarray, levels: np.ndarray) -> Staining:
    """Move and stretch the usual staining as each sample's levels are.

    `levels` are samples x (known negative cells, known positive ones) x markers.
    """
    shift = np.nan_to_num(levels[:, 0] - usual_levels[0])
    with np.errstate(invalid="ignore", divide="ignore"):
        stretch = (levels[:, 1] - levels[:, 0]) / (usual_levels[1] - usual_levels[0])
        stretch = np.where((stretch > 1 / _DIMMEST) & (usual_levels[1] > usual.threshold), stretch, 1)
        own = [usual.background + shift + (field - usual.background) * stretch for field in usual]
        change = (own[1] - usual.background) / (usual.threshold - usual.background)
    differs = (change < 1 / _SAME_STAINING) | (change > _SAME_STAINING)
    return Staining(*(np.where(differs, field, pooled) for field, pooled in zip(own, usual, strict=True)))


def measured_in(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Tell, as samples x markers, where a marker has two different values. A tiny sample needs only one."""
    measured = []
    for rows in positions_by_value(samples):
        first = values[rows[:2000]]
        varies = np.fmin.reduce(first, initial=np.inf) < np.fmax.reduce(first, initial=-np.inf)
        for marker in np.flatnonzero(~varies):
            column = values[rows, marker]
            column = column[~np.isnan(column)]
            varies[marker] = len(column) and (len(rows) < _FEWEST_CELLS or np.ptp(column) > 0)
        measured.append(varies)
    return np.array(measured)


@dataclass(frozen=True)
class Thresholds:
    """The staining of each sample in its own units, as samples x markers."""

    staining: Staining
    status: np.ndarray
    gains: np.ndarray
    """What each sample's values are divided by, to bring them to the table's usual units."""

    @classmethod
    def of(cls, usual: Staining, own: Staining, gains: np.ndarray, measured: np.ndarray) -> Thresholds:
        """Put the samples' gain-corrected staining into their own units, and say where each threshold is from."""
        causes = [~measured, np.isinf(own.threshold), (own.threshold != usual.threshold) | (gains != 1)]
        status = np.select(causes, [NOT_MEASURED, NO_POPULATION, OWN], POOLED).astype(object)
        threshold, level = np.where(measured, own.threshold, np.inf), np.where(measured, own.positive_level, np.nan)
        return cls(Staining(own.background * gains, threshold * gains, level * gains), status, gains)

    def take(self, index: tuple[slice | list[int], slice | list[int]]) -> Thresholds:
        """Keep some samples, or some markers."""
        return Thresholds(Staining(*(field[index] for field in self.staining)), self.status[index], self.gains[index])

    def overridden(self, manual: np.ndarray) -> Thresholds:
        """Put in a person's thresholds, given as samples x markers with NaN elsewhere."""
        threshold = np.where(np.isnan(manual), self.staining.threshold, manual)
        finite = np.where(np.isfinite(threshold), threshold, 0)
        margin = np.maximum(np.abs(finite), 1e-6) / 2
        background = np.where(self.staining.background < threshold, self.staining.background, finite - margin)
        level = np.where(self.staining.positive_level > threshold, self.staining.positive_level, finite + margin)
        staining = Staining(background, threshold, np.where(np.isfinite(threshold), level, np.nan))
        return replace(self, staining=staining, status=np.where(np.isnan(manual), self.status, MANUAL))

    def levels(self, values: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Put cells x markers on a scale with the background at -1, the threshold at 0 and the positive cells at 1."""
        background, threshold, level = (field.astype(np.float32)[samples] for field in self.staining)
        with np.errstate(invalid="ignore", divide="ignore"):
            excess = values - threshold
            levels = excess / np.where(excess > 0, level - threshold, threshold - background)
        return np.nan_to_num(levels, copy=False, nan=-1).clip(-1, 2)

    def corrected(self, values: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return the values that cells are named by: in the usual units, and parted widely at a person's thresholds."""
        if len(manual := np.flatnonzero((self.status == MANUAL).any(axis=0))):
            values = values.copy()
            background, threshold, _ = (field[:, manual][samples] for field in self.staining)
            own = values[:, manual]
            lowered = np.minimum(own, background + (own - background) / 4)
            values[:, manual] = np.where(own > threshold, own + 3 * (threshold - background), lowered)
        return values if (self.gains == 1).all() else values / self.gains.astype(np.float32)[samples]
