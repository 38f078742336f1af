"""The groups that a person is asked about: the cells of a cluster that had one suggestion before any answer.

So a group stays the same cells however many others are answered first.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.numeric.cross_counts import cross_counts
from .._core.numeric.sampling import stratified_rows
from .._core.numeric.threads import serial_blas
from .._naming.classifier import Classifier
from .._naming.names import Answers
from .._naming.questions import reach_of_answers
from .._naming.revision import revised
from .._naming.tree import UNCLEAR
from .._utils.palette import NOISE
from .answers import answers_by_label, with_answers
from .cell_types import CellTypes
from .labels import groups_of
from .naming import TRAINING_CELLS, Naming

SEPARATOR = ": "
_DESCRIBED_CELLS = 20_000
_FEWEST_TEACHERS = 3


class Groups:
    """Arrays have an entry per group, but `codes` has one per chosen cell."""

    def __init__(self, naming: Naming) -> None:
        self.naming = naming
        first = naming.first.names
        pairs = naming.clusters.astype(np.intp) * len(first.categories) + first.codes
        sizes = np.bincount(pairs)
        self.codes = (np.cumsum(sizes > 0) - 1)[pairs]
        self.sizes = sizes[sizes > 0]
        self.clusters, suggestions = np.divmod(np.flatnonzero(sizes), len(first.categories))
        self.suggestions = [naming.classifier.tree.lineages[name] for name in first.categories[suggestions]]
        labels = naming.groups.categories[self.clusters]
        self.full_keys = list(labels + SEPARATOR + first.categories[suggestions])
        self.keys = np.where(np.bincount(self.clusters)[self.clusters] == 1, labels, self.full_keys).tolist()

    def of_cells(self) -> pd.Categorical:
        """Return the key of each cell of the AnnData."""
        return pd.Categorical.from_codes(self.naming.chosen.for_all_cells(self.codes, -1), self.keys)

    @cached_property
    def described(self) -> np.ndarray:
        """Rows of some cells of each group."""
        return stratified_rows(self.codes, _DESCRIBED_CELLS)[0]

    @cached_property
    def reach(self) -> sparse.csr_array:
        """How strongly an answer to each group passes to each other. Cells of noise have nothing in common."""
        features = self.naming.classifier.ranges.features(self.naming.cells.corrected(self.described))
        means = pd.DataFrame(features).groupby(self.codes[self.described]).mean().to_numpy()
        is_cluster = np.asarray(self.naming.groups.categories != NOISE)[self.clusters]
        with serial_blas():
            return reach_of_answers(means, self.sizes, self.suggestions, is_cluster)

    def counts(self, names: pd.Categorical, among: np.ndarray | None = None) -> np.ndarray:
        """Count groups x names, given the names of all the AnnData's cells, and a mask of those that count."""
        cells = self.of_cells()
        return cross_counts(cells, names) if among is None else cross_counts(cells[among], names[among])


def apart_from_questions(adata: AnnData, answers: Answers, groupby: str) -> tuple[Answers, Answers]:
    """Part the answers for whole groups of a column from those for a question's share of a cluster."""
    labels = set(groups_of(adata, groupby).categories) if groupby in adata.obs else set()
    prefixes = tuple(label + SEPARATOR for label in labels)
    keys = [key for key in answers.listed if key not in labels and key.startswith(prefixes)]
    is_question = answers.table["cluster"].isin(keys)
    others = answers._replace(
        table=answers.table[~is_question], listed=[key for key in answers.listed if key not in keys]
    )
    return others, answers._replace(table=answers.table[is_question], listed=keys, gates=[])


def with_answers_to_questions(naming: Naming, types: CellTypes, answers: Answers) -> CellTypes:
    """Confirm the cells that questions stood for."""
    groups = Groups(naming)
    # A subset may hold nothing else of a cluster than a question's cells.
    cells = groups.of_cells().rename_categories(groups.full_keys)
    return with_answers(types, cells, answers_by_label(answers, groups.full_keys), keep_marks=False)


def taught_classifier(naming: Naming, types: CellTypes, gated: Collection[str]) -> Classifier:
    """Revise the classifier by the confirmed cells, and by the groups that follow those which are mostly confirmed.

    A gate's name is defined by its thresholds, so like cells on their other side must not get it.
    """
    teaches = types.confirmed & ~types.artefact & ~types.names.isin([UNCLEAR, *gated])
    own = np.where(teaches, types.names.codes, -1)[naming.chosen.cells]
    if np.count_nonzero(own >= 0) < _FEWEST_TEACHERS:
        return naming.classifier
    groups = Groups(naming)
    counts = groups.counts(types.names, teaches)
    is_answered = 2 * counts.max(axis=1) > groups.sizes
    claims = sparse.diags_array(is_answered, dtype=float) @ (groups.reach + sparse.eye_array(len(counts)))
    strongest = claims.max(axis=0).toarray()
    passed = np.where(strongest > 0, counts.argmax(axis=1)[claims.argmax(axis=0)], -1)

    rows, weights = naming.drawn(groups.codes * (len(types.names.categories) + 1) + own + 1, TRAINING_CELLS)
    is_own, in_group = own[rows] >= 0, groups.codes[rows]
    answers = np.where(is_own, own[rows], passed[in_group])
    trust = np.where(is_own, 1, strongest[in_group]).astype(np.float32)
    known = naming.cells.types.definitions.lineages()
    with serial_blas():
        values = naming.cells.corrected(rows)
        return revised(naming.classifier, values, weights, answers, trust, list(types.names.categories), known)
