"""The thresholds of an AnnData's markers: those that are stored, or else newly fitted ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.gains.fit import fit_gains
from .._core.numeric.kmeans import positions_by_value
from .._core.numeric.threads import map_blocks
from .._naming.definitions import shipped_definitions
from .._naming.positivity import Reference
from .._naming.thresholds import NO_POSITIVE_CELLS, OWN, POOLED, Staining, Thresholds
from . import cell_types
from .gains import corrected_place, gains_at, without_gains
from .labels import samples_of
from .panel import panel_types
from .ranking import STEP as RANKING_STEP
from .records import Record, records_of, text_array
from .selection import Markers, Mask, Selection, select
from .stored_classifier import classifier_fields, stored_classifier
from .witnesses import Witnesses

STEP = "tl.positivity"
KEY = "positive"
ALL_SAMPLES = "(all)"
# With this share of its cells, as after leaving out artefacts, a table is still whole.
_WHOLE_SHARE = 0.9


@dataclass(frozen=True)
class Positivity:
    """Thresholds, with the names of their samples and markers."""

    reference: Reference
    fitted: Thresholds
    source: str
    sample_key: str | None
    samples: list[str]
    markers: list[str]
    manual: dict[tuple[str, str], float]
    """A person's thresholds, by sample and marker. Those for `ALL_SAMPLES` yield to a sample's own."""
    witnesses: Witnesses

    @cached_property
    def thresholds(self) -> Thresholds:
        """The thresholds that hold: the fitted ones, but for a person's."""
        return self.fitted.overridden(self._given) if self.manual else self.fitted

    @property
    def cutoffs(self) -> np.ndarray:
        """The thresholds in the values' own units, as samples x markers."""
        return self.thresholds.staining.threshold

    @property
    def _given(self) -> np.ndarray:
        given = pd.DataFrame(np.nan, self.samples, self.markers)
        for (sample, marker), value in sorted(self.manual.items(), key=lambda item: item[0][0] != ALL_SAMPLES):
            if marker in given.columns and sample in (ALL_SAMPLES, *self.samples):
                given.loc[self.samples if sample == ALL_SAMPLES else sample, marker] = value
        return given.to_numpy()

    def sample_codes(self, adata: AnnData) -> np.ndarray:
        """Return each cell's position in `samples`."""
        return samples_of(adata, self.sample_key).set_categories(self.samples).codes

    def positive(self, values: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Tell which of cells x markers are above their sample's threshold."""
        cutoffs = self.cutoffs.astype(np.float32)
        positive = np.empty(values.shape, bool)
        map_blocks(lambda rows: np.greater(values[rows], cutoffs[samples[rows]], out=positive[rows]), len(values))
        return positive

    def table(self, positive: np.ndarray, samples: np.ndarray) -> pd.DataFrame:
        """Return a row per sample and marker."""
        thresholds = self.thresholds
        shares = np.zeros(thresholds.status.shape)
        for sample, rows in enumerate(positions_by_value(samples)):
            shares[sample] = positive[rows].sum(axis=0) / max(len(rows), 1)
        is_empty = (shares == 0) & np.isin(thresholds.status, [POOLED, OWN])
        columns = {
            "threshold": self.cutoffs,
            "background": thresholds.staining.background,
            "positive_level": thresholds.staining.positive_level,
            "share_positive": shares,
            "status": np.where(is_empty, NO_POSITIVE_CELLS, thresholds.status),
        }
        index = pd.MultiIndex.from_product([self.samples, self.markers], names=["sample", "marker"])
        return pd.DataFrame({name: column.ravel() for name, column in columns.items()}, index).reset_index()

    def of_markers(self, markers: Sequence[str]) -> Positivity:
        """Keep some of the markers, in the given order."""
        columns = [self.markers.index(marker) for marker in markers]
        fitted = self.fitted.take((slice(None), columns))
        return replace(self, reference=self.reference.of_markers(columns), fitted=fitted, markers=list(markers))

    def with_current_names(self, adata: AnnData) -> Positivity:
        """Follow samples that have been renamed since the thresholds were fitted."""
        if (self.sample_key or "sample") not in adata.obs:
            return self
        earlier = self.witnesses.earlier_names(adata, self.source, samples_of(adata, self.sample_key))
        if all(now == then for now, then in earlier.items()):
            return self
        # The parts of a sample that was divided get thresholds of their own.
        n_parts = Counter(earlier.values())
        whole = {now: then for now, then in earlier.items() if then in self.samples and n_parts[then] == 1}
        rows = [self.samples.index(then) for then in whole.values()]
        fitted = self.fitted.take((rows, slice(None)))
        manual = {
            (now, marker): value
            for (sample, marker), value in self.manual.items()
            for now, then in [(ALL_SAMPLES, ALL_SAMPLES), *earlier.items()]
            if then == sample
        }
        witnesses = self.witnesses.renamed(earlier)
        return replace(self, fitted=fitted, samples=list(whole), manual=manual, witnesses=witnesses)

    def was_fitted_to_more(self, adata: AnnData, chosen: Selection) -> bool:
        """Tell whether the chosen cells are only a part of those that the thresholds were fitted to."""
        return 0 < self.witnesses.share_among(adata.obs_names, chosen.cells) < _WHOLE_SHARE

    def for_new_cells(self, adata: AnnData, chosen: Selection, sample_key: str | None) -> Positivity:
        """Judge other samples against this usual staining. The chosen markers stand for these, in this order."""
        return fit_positivity(adata, chosen, sample_key, self.manual, self.reference)

    def fields(self) -> dict[str, Any]:
        """Return the `staining` of a record."""
        reference = self.reference
        by_names = {}
        if reference.classifier is not None:
            by_names = {
                "classifier": classifier_fields(reference.classifier),
                "roles": reference.roles,
                "known_levels": reference.levels,
            }
        return {
            "source": self.source,
            "sample_key": self.sample_key or "",
            "samples": text_array(self.samples),
            "markers": text_array(self.markers),
            **{f"usual_{name}": field for name, field in reference.usual._asdict().items()},
            **by_names,
            **self.fitted.staining._asdict(),
            "gains": self.fitted.gains,
            "status": text_array(self.fitted.status.ravel()),
            "manual_samples": text_array(sample for sample, _ in self.manual),
            "manual_markers": text_array(marker for _, marker in self.manual),
            "manual_thresholds": np.array(list(self.manual.values()), np.float64),
            "witnesses": self.witnesses.fields(),
        }

    @classmethod
    def from_fields(cls, fields: Record) -> Positivity:
        """Undo `fields`."""
        reference = Reference(Staining(*(fields[f"usual_{name}"] for name in Staining._fields)))
        if "classifier" in fields:
            classifier = stored_classifier(fields["classifier"])
            reference = Reference(reference.usual, classifier, fields["roles"], fields["known_levels"])
        staining = Staining(*(fields[name] for name in Staining._fields))
        status = text_array(fields["status"]).reshape(staining.threshold.shape)
        cells = zip(map(str, fields["manual_samples"]), map(str, fields["manual_markers"]), strict=True)
        return cls(
            reference,
            Thresholds(staining, status, fields["gains"]),
            str(fields["source"]),
            str(fields["sample_key"]) or None,
            list(map(str, fields["samples"])),
            list(map(str, fields["markers"])),
            dict(zip(cells, map(float, fields["manual_thresholds"]), strict=True)),
            Witnesses.from_fields(fields.get("witnesses", {})),
        )

    @classmethod
    def of_record(cls, adata: AnnData, record: Record) -> Positivity | None:
        """Return a record's thresholds, if it has any, under the samples' present names."""
        return cls.from_fields(record["staining"]).with_current_names(adata) if "staining" in record else None


def read_values(adata: AnnData, source: str, markers: Markers = None, mask_obs: Mask = None) -> Selection:
    """Read values for thresholds. These treat each marker alone, so a missing or constant one costs no cell."""
    options: dict[str, Any] = {"keep_incomplete": True, "keep_constant": True, "max_missing": 1, "quiet": True}
    return select(adata, source, markers=markers, mask_obs=mask_obs, **options)


def fit_positivity(
    adata: AnnData,
    chosen: Selection,
    sample_key: str | None,
    manual: dict[tuple[str, str], float],
    reference: Reference | None = None,
) -> Positivity:
    """Fit thresholds to the chosen cells. If their samples have gains, those go into the thresholds."""
    corrected = corrected_place(adata, chosen.place)
    correction = gains_at(adata, corrected)
    corrected_by = correction["params"].get("sample_key") if correction else None
    if sample_key is None and corrected_by in adata.obs:
        sample_key = corrected_by
    samples = samples_of(adata, sample_key)[chosen.cells].remove_unused_categories()
    types = panel_types(adata, chosen.markers, shipped_definitions())
    gains = np.ones((len(samples.categories), len(chosen.markers)), np.float32)
    if correction and (corrected_by or "sample") == (sample_key or "sample"):
        first_cells = np.flatnonzero(chosen.cells)[np.unique(samples.codes, return_index=True)[1]]
        gains = 1 / without_gains(adata, corrected, gains, first_cells, chosen.markers, in_place=False)
    elif len(gains) > 1:
        # Thresholds follow each sample's staining, also where the values are left as they are.
        gains = fit_gains(chosen.values, samples.codes.astype(np.int32), types.is_state)[0].applied
    reference = reference or Reference.fit(chosen.values, samples.codes, gains, types.candidates)
    fitted = reference.thresholds(chosen.values, samples.codes, gains)
    witnesses = Witnesses.draw(adata, chosen.place, chosen.markers, samples_of(adata, sample_key), chosen.cells)
    names = list(samples.categories)
    return Positivity(reference, fitted, chosen.place, sample_key, names, chosen.markers, manual, witnesses)


def stored_positivity(adata: AnnData, naming: Record | None = None) -> Positivity | None:
    """Return the thresholds of `tl.positivity`, or else those in a record of `tl.annotate`, by default any."""
    namings = records_of(adata, cell_types.STEP).values() if naming is None else [naming]
    records = [*records_of(adata, STEP).values(), *namings]
    return next(filter(None, (Positivity.of_record(adata, record) for record in records)), None)


def positivity_for(adata: AnnData, chosen: Selection, stored: Positivity | None) -> Positivity:
    """Return thresholds for the chosen cells and markers: the stored ones, as far as they hold for those."""
    if stored is None or stored.source != chosen.place:
        return fit_positivity(adata, chosen, None, {})
    sample_key = stored.sample_key if stored.sample_key in adata.obs else None
    if not set(chosen.markers) <= set(stored.markers) or stored.witnesses.saw_other_values(adata, chosen.place):
        return fit_positivity(adata, chosen, sample_key, stored.manual)
    stored = replace(stored.of_markers(chosen.markers), sample_key=sample_key)
    samples = samples_of(adata, sample_key)[chosen.cells]
    if set(samples.unique()) <= set(stored.samples):
        return stored
    return stored.for_new_cells(adata, chosen, sample_key)


def current_positivity(adata: AnnData, with_markers: Sequence[str] = ()) -> tuple[Positivity, Selection]:
    """Return the thresholds that hold for an AnnData, and the values that they are for. Nothing is written."""
    stored = stored_positivity(adata)
    if stored is None:
        chosen = read_values(adata, default_source(adata))
        markers = chosen.markers
    else:
        markers = [marker for marker in stored.markers if marker in adata.var_names]
    if stored is not None or not set(with_markers) <= set(markers):
        chosen = read_values(adata, default_source(adata), [*markers, *with_markers])
    return positivity_for(adata, chosen, stored), chosen


def ranked_source(adata: AnnData) -> str:
    """Return the place of the values that markers were ranked on, or else `X`."""
    return str(records_of(adata, RANKING_STEP).get("rank_markers", {}).get("source", "X"))


def uncorrected(adata: AnnData, place: str) -> str:
    """Go back from gain-corrected values to the user's own, in whose units all thresholds are given."""
    return str((gains_at(adata, place) or {}).get("source", place))


def default_source(adata: AnnData) -> str:
    """Return the place of the values that thresholds are for."""
    stored = stored_positivity(adata)
    return stored.source if stored else uncorrected(adata, ranked_source(adata))


def positive_cells(adata: AnnData) -> tuple[np.ndarray, pd.DataFrame]:
    """Return what `tl.positivity` would put in its layer, and the table of thresholds. Nothing is written."""
    return layer_and_table(adata, *current_positivity(adata))


def thresholds_table(adata: AnnData) -> pd.DataFrame:
    """Return a row per sample and marker."""
    return positive_cells(adata)[1]


def layer_and_table(adata: AnnData, positivity: Positivity, chosen: Selection) -> tuple[np.ndarray, pd.DataFrame]:
    """Return whether each cell is positive for each variable, and the table of thresholds."""
    samples = positivity.sample_codes(adata)[chosen.cells]
    positive = positivity.positive(chosen.values, samples)
    table = positivity.table(positive, samples)
    table = table[table["sample"].isin(np.array(positivity.samples)[np.unique(samples)])].reset_index(drop=True)
    if len(chosen.markers) == adata.n_vars:
        return chosen.for_all_cells(positive, False), table
    layer = np.zeros(adata.shape, bool)
    layer[:, adata.var_names.isin(chosen.markers)] = chosen.for_all_cells(positive, False)
    return layer, table
