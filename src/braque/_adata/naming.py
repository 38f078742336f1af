"""From an AnnData's values, clusters and confirmed names to a suggested type for each cell."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.numeric.cross_counts import cross_counts
from .._core.numeric.kmeans import positions_by_value
from .._core.numeric.sampling import stratified_rows
from .._core.numeric.threads import map_blocks, serial_blas
from .._naming.artefacts import likely_artefacts
from .._naming.classifier import Classifier, one_hot
from .._naming.definitions import Definitions, shipped_definitions
from .._naming.evidence import SUGGESTION_COLUMNS, Evidence, Readings
from .._naming.gating import Gating
from .._naming.panel_types import PanelTypes
from .._naming.positivity import usable_rows
from .._naming.regression import Ranges
from .._naming.survey import survey
from .._naming.thresholds import MANUAL, Thresholds
from .._naming.tree import UNCLEAR, Prediction
from .cell_types import LIKELY_ARTEFACT, CellTypes
from .panel import panel_of, panel_types
from .positivity import Positivity, positivity_for, stored_positivity, uncorrected
from .records import Record, is_users
from .selection import select
from .stored_classifier import stored_classifier
from .stored_rules import stored_definitions

_DESCRIBED_CELLS = 30_000
TRAINING_CELLS = 6_000


class Suggested(NamedTuple):
    """An entry per cell in each field."""

    names: pd.Categorical
    confidence: np.ndarray
    likely_artefact: np.ndarray

    def spread(self, cells: np.ndarray) -> Suggested:
        """Spread over all cells of the AnnData, given a mask of those that have entries. The others get no name."""
        rows = np.where(cells, np.cumsum(cells) - 1, -1)
        return Suggested(
            self.names.take(rows, allow_fill=True), self.confidence[rows], self.likely_artefact[rows] & cells
        )

    def outputs(self, adata: AnnData, key: str, types: CellTypes, first: Sequence[str] = ()) -> dict[str, Any]:
        """Return the columns to store for types that hold these suggestions."""
        outputs = types.outputs(adata, key, first, self.confidence)
        place = f"obs/{LIKELY_ARTEFACT}"
        is_taken = is_users(adata, place) and f"{key}_assigned" not in adata.obs
        return outputs if is_taken else outputs | {place: self.likely_artefact}


@dataclass(frozen=True)
class Cells:
    """Cells x markers, with what it takes to name them."""

    values: np.ndarray
    samples: np.ndarray
    thresholds: Thresholds
    types: PanelTypes

    @cached_property
    def likely_artefact(self) -> np.ndarray:
        """Whether each cell is blank, or bright in most markers."""
        return likely_artefacts(self.values, self.samples)

    @cached_property
    def checks(self) -> Gating:
        """A person's rules and thresholds, which every name must meet."""
        markers = np.array(self.types.markers)
        unstained = markers[np.isinf(self.thresholds.staining.threshold).all(axis=0)]
        return self.types.checks(set(markers[(self.thresholds.status == MANUAL).any(axis=0)]), set(unstained))

    def corrected(self, rows: np.ndarray | slice) -> np.ndarray:
        """Return some cells' values as a classifier takes them."""
        return self.thresholds.corrected(self.values[rows], self.samples[rows])

    def levels(self, rows: np.ndarray | slice) -> np.ndarray:
        """Return how present each marker is in some cells: -1 at the background, and over 0 where it is positive."""
        return self.thresholds.levels(self.values[rows], self.samples[rows])

    def suggested(self, classifier: Classifier) -> Suggested:
        """Name every cell. Likely artefacts are unclear."""
        checks = self.checks

        def predict(rows: slice) -> Prediction:
            return classifier.predict(self.corrected(rows), checks, self.levels(rows) if checks.rules else None)

        codes, confidence = map(np.concatenate, zip(*map_blocks(predict, len(self.values)), strict=True))
        codes[self.likely_artefact] = confidence[self.likely_artefact] = 0
        return Suggested(pd.Categorical.from_codes(codes, classifier.tree.names), confidence, self.likely_artefact)

    def learnt(
        self, classes: Sequence[tuple[str, ...]], rows: np.ndarray, codes: np.ndarray, weights: np.ndarray
    ) -> Classifier:
        """Fit a classifier to some cells, given their positions in `classes`."""
        values = self.corrected(rows)
        return Classifier.fit(Ranges.of(values), values, classes, one_hot(codes, len(classes)), weights)


class Naming:
    """The cells that have a cluster and all ranked markers, and what is suggested for them before any answer."""

    def __init__(
        self,
        adata: AnnData,
        ranking: Record,
        groups: pd.Categorical,
        definitions: Definitions,
        earlier: Record,
        artefacts: np.ndarray,
        refit: bool = False,
    ) -> None:
        """Use the thresholds of `tl.positivity`, or else those in `earlier`, a record of `tl.annotate`, or fit them.

        With `refit`, what is in `earlier` stays only if these cells are a part of the ones that it was fitted to. One
        type alone shows less of its markers than the whole table did.
        """
        self.adata = adata
        self.groups = groups
        markers = [marker for marker in ranking["markers"] if marker in adata.var_names]
        self.chosen = select(
            adata,
            uncorrected(adata, str(ranking["source"])),
            markers=markers,
            mask_obs=groups.codes >= 0,
            keep_constant=True,
            max_missing=1,
        )
        before = Positivity.of_record(adata, earlier)
        is_kept = before is not None and (not refit or before.was_fitted_to_more(adata, self.chosen))
        self._earlier, self._before = (earlier, before) if is_kept else ({}, None)
        stored = stored_positivity(adata, self._earlier)
        self.positivity = positivity_for(adata, self.chosen, stored)
        self._is_newly_fitted = stored is None
        samples = self.positivity.sample_codes(adata)[self.chosen.cells]
        types = panel_types(adata, self.chosen.markers, definitions)
        self.cells = Cells(self.chosen.values, samples, self.positivity.thresholds, types)
        self.clusters = groups.codes[self.chosen.cells]
        self._artefacts = artefacts[self.chosen.cells]

    @cached_property
    def classifier(self) -> Classifier:
        """The classifier before any answer: the stored one while it holds, or else the network's or the rules'."""
        cells, definitions = self.cells, self.cells.types.definitions
        if self._stored_one_holds():
            return stored_classifier(self._earlier["classifier"])
        if not definitions.profiles:
            rows, weights = self.drawn(self.clusters, TRAINING_CELLS)
            classes, codes = cells.checks.best_types(cells.levels(rows).T)
            return cells.learnt(classes, rows, codes, weights)
        beside_thresholds = self.positivity.reference.classifier
        if self._is_newly_fitted and definitions == shipped_definitions() and beside_thresholds is not None:
            return beside_thresholds
        values = cells.corrected(usable_rows(cells.values, cells.samples))
        return survey(values, cells.types.candidates).classifier

    def _stored_one_holds(self) -> bool:
        before, now = self._before, self.positivity
        if before is None or "classifier" not in self._earlier:
            return False
        return (
            (before.source, before.markers, repr(before.manual)) == (now.source, now.markers, repr(now.manual))
            and stored_definitions(self._earlier) == self.cells.types.definitions
            and not before.witnesses.saw_other_values(self.adata, now.source)
        )

    @cached_property
    def first(self) -> Suggested:
        """What the chosen cells are called before any answer."""
        return self.cells.suggested(self.classifier)

    def suggested(self, classifier: Classifier) -> Suggested:
        """Name every cell of the AnnData that can be named."""
        named = self.first if classifier is self.classifier else self.cells.suggested(classifier)
        return named.spread(self.chosen.cells)

    def drawn(self, strata: np.ndarray, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a stratified subsample of the cells that are no artefacts, with weights for fitting."""
        is_usable = ~(self._artefacts | self.cells.likely_artefact)
        usable = np.flatnonzero(is_usable if is_usable.any() else ~is_usable)
        rows, stands_for = stratified_rows(strata[usable], n_cells)
        return usable[rows], np.sqrt(stands_for)

    @cached_property
    def _described(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of some cells of each cluster, and their levels."""
        rows = stratified_rows(self.clusters, _DESCRIBED_CELLS)[0]
        return rows, self.cells.levels(rows)

    @cached_property
    def cluster_levels(self) -> pd.DataFrame:
        """The mean level of each marker in each cluster; NaN for one without cells."""
        rows, levels = self._described
        means = pd.DataFrame(levels, columns=self.chosen.markers).groupby(self.clusters[rows]).mean()
        return means.reindex(range(len(self.groups.categories))).set_axis(list(self.groups.categories))

    def summary(self, types: CellTypes | None = None) -> pd.DataFrame:
        """Return each cluster's suggestion and runner-up, with evidence. Confirmed cells count as first suggested."""
        names = self.first.names
        if types is not None and types.confirmed.any():
            own = types.take(np.flatnonzero(self.chosen.cells))
            names = replace(own, confirmed=~own.confirmed).suggest(names).names
        return self.explained(self.clusters, names, self.groups.categories, self._described[0])

    def explained(
        self, codes: np.ndarray, names: pd.Categorical, index: Collection[str], rows: np.ndarray
    ) -> pd.DataFrame:
        """Explain the commonest of `names` in each group of `codes`, by the values of its cells among `rows`."""
        types, tree = self.cells.types, self.classifier.tree
        evidence = Evidence(Gating(types.as_rules(), types.markers), types.definitions.lineages())
        shown = list(panel_of(self.adata, self.chosen.markers)["name"])
        named = pd.Categorical.from_codes(codes, range(len(index)))
        counts = cross_counts(named, names)
        table = [(UNCLEAR, "", "", "")] * len(index)
        with serial_blas():
            for code, own in enumerate(positions_by_value(codes[rows])):
                if len(own):
                    levels, values = self.cells.levels(rows[own]), self.cells.values[rows[own]]
                    readings = Readings(
                        shown, levels.mean(axis=0), (levels > 0).mean(axis=0), np.median(values, axis=0)
                    )
                    chances = tree.members @ self.classifier.probabilities(self.cells.corrected(rows[own])).mean(axis=1)
                    shares = dict(zip(names.categories, counts[code] / counts[code].sum(), strict=True))
                    table[code] = evidence.explain(readings, shares, dict(zip(tree.names, chances, strict=True)))
        return pd.DataFrame(table, list(index), SUGGESTION_COLUMNS)
