"""Fitting thresholds: the network's for the whole table, and then those of each sample whose staining differs.

Names show a sample's staining. Cells whose type lacks a marker give its background there, whether they are many or
few, and those whose type always has it give its brightness.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._core.arcsinh import even_sample
from .._core.numeric.kmeans import positions_by_value
from .._core.numeric.threads import map_threads, serial_blas
from .artefacts import likely_artefacts
from .classifier import Classifier
from .profiles import Candidates, Role
from .survey import POOLED_CELLS, survey
from .thresholds import Staining, Thresholds, known_levels, measured_in, own_staining

_CELLS_PER_SAMPLE = 2000
# A cell is known to lack a marker, or to have it, if the types that say so are together this probable.
_KNOWN = 0.7


@dataclass(frozen=True)
class Reference:
    """The usual staining of a table in gain-corrected units, against which each sample is judged."""

    usual: Staining
    classifier: Classifier | None = None
    """Without one, a sample's thresholds follow only its gains."""
    roles: np.ndarray | None = None
    """The classifier's classes x markers."""
    levels: np.ndarray | None = None
    """The table's `known_levels`."""

    @classmethod
    def fit(cls, values: np.ndarray, samples: np.ndarray, gains: np.ndarray, candidates: Candidates) -> Reference:
        """Show the network cells x markers, in samples numbered from 0."""
        rows = usable_rows(values, samples)
        pooled = filled(values[rows] / gains.astype(np.float32)[samples[rows]])
        classifier, roles, staining = survey(pooled, candidates)
        reference = cls(staining, classifier, roles)
        with serial_blas():
            return replace(reference, levels=reference._levels_in(even_sample(pooled, 4 * _CELLS_PER_SAMPLE)))

    def thresholds(self, values: np.ndarray, samples: np.ndarray, gains: np.ndarray) -> Thresholds:
        """Judge each sample of cells x markers, whose gains are known."""
        own = Staining(*(np.broadcast_to(field, gains.shape) for field in self.usual))
        if self.levels is not None:

            def levels_of(sample: int) -> np.ndarray:
                cells = filled(values[even_sample(members[sample], _CELLS_PER_SAMPLE)])
                cells = cells[usable_rows(cells, np.zeros(len(cells), np.intp))]
                return self._levels_in(cells / gains[sample].astype(np.float32))

            members = positions_by_value(samples)
            own = own_staining(self.usual, self.levels, np.array(map_threads(levels_of, range(len(members)))))
        return Thresholds.of(self.usual, own, gains, measured_in(values, samples))

    def of_markers(self, columns: list[int]) -> Reference:
        """Keep some of the markers. The classifier needs them all."""
        if columns == list(range(len(self.usual.threshold))):
            return self
        return Reference(Staining(*(field[columns] for field in self.usual)))

    def _levels_in(self, values: np.ndarray) -> np.ndarray:
        assert self.classifier is not None
        probabilities = self.classifier.probabilities(values).T
        lacks, has = (probabilities @ np.float32(self.roles == role) > _KNOWN for role in (Role.ABSENT, Role.ALWAYS))
        return np.array([known_levels(values, lacks), known_levels(values, has)])


def usable_rows(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Draw as many cells as the network looks at, and leave out the likely artefacts."""
    rows = even_sample(np.arange(len(values)), POOLED_CELLS)
    is_artefact = likely_artefacts(values[rows], samples[rows])
    return rows if is_artefact.all() else rows[~is_artefact]


def filled(values: np.ndarray) -> np.ndarray:
    """Give each missing value one of its marker's dimmer ones."""
    if not (is_missing := np.isnan(values)).any():
        return values
    dim = np.sort(values, axis=0)[(~is_missing).sum(axis=0) // 10, np.arange(values.shape[1])]
    return np.where(is_missing, np.nan_to_num(dim), values)
