"""An axis for one marker, on which both its background and its positive cells can be seen."""

from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from .._adata.positivity import Positivity

_CLIPPED_SHARE = 0.0005
_COFACTOR_SHARE = 0.25
_LINEAR_SHARE = 0.25
# Ticks are at least this share of the axis apart.
_TICK_GAP = 0.16


class MarkerAxis(NamedTuple):
    """An arcsinh scale; or, with a cofactor of 0, a linear one for values that were compressed before."""

    origin: float
    cofactor: float
    low: float
    high: float

    @classmethod
    def of(cls, positivity: Positivity, marker: str, values: np.ndarray) -> MarkerAxis:
        """Span nearly all values, and the marker's thresholds."""
        column, thresholds = positivity.markers.index(marker), positivity.thresholds
        known = values[~np.isnan(values)]
        low, high = np.quantile(known, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]) if len(known) else (0, 1)
        cutoffs = positivity.cutoffs[:, column]
        cutoffs = cutoffs[np.isfinite(cutoffs)]
        origin, cofactor = min(float(np.median(thresholds.staining.background[:, column])), 0), 0.0
        # On a compressed scale, the threshold lies well up the axis.
        if len(cutoffs) and np.median(cutoffs) - low < _LINEAR_SHARE * (high - low):
            cofactor = max(_COFACTOR_SHARE * float(np.median(cutoffs) - origin), 0)
        axis = cls(origin, cofactor, 0, 0)
        low, high = axis.place(np.array([cutoffs.min(initial=low), cutoffs.max(initial=high)]))
        margin = 0.02 * (high - low) or 1
        return axis._replace(low=low - margin, high=high + margin)

    def place(self, values: np.ndarray) -> np.ndarray:
        """Return where values lie on the axis."""
        return np.arcsinh((values - self.origin) / self.cofactor) if self.cofactor else values

    def within(self, values: np.ndarray) -> np.ndarray:
        """Place values, with those beyond the axis at its ends."""
        return np.clip(self.place(values), self.low, self.high)

    def label(self, axis: Axis) -> None:
        """Put ticks at round values, in the marker's own units."""
        if not self.cofactor:
            axis.set_major_locator(MaxNLocator(4))
            return
        powers = 10.0 ** np.arange(-6, 10)
        ticks: list[float] = []
        for value in (0, *powers[::-1], *-powers[::-1], *3 * powers[::-1]):
            position = self.place(np.array(value))
            is_apart = (np.abs(self.place(np.array(ticks)) - position) > _TICK_GAP * (self.high - self.low)).all()
            if self.low <= position <= self.high and is_apart:
                ticks.append(value)
        labels = [f"{value / 1000:g}k" if abs(value) >= 1000 else f"{value:g}" for value in ticks]
        axis.set_ticks(self.place(np.array(ticks)), labels)
