"""A few cells of each sample, kept with their values, which later show whether samples were renamed or values edited.

What is stored by a sample's name would otherwise be lost when it is renamed, or go to another when names are swapped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .records import Record, text_array
from .selection import in_memory, matrix_at

_FEWEST_CELLS = 256
_FEWEST_PER_SAMPLE = 16


@dataclass(frozen=True)
class Witnesses:
    """An entry per cell in each field but `markers`."""

    cells: np.ndarray
    """Their `obs_names`."""
    rows: np.ndarray
    """Where they were, which spares a search for them."""
    samples: np.ndarray
    markers: np.ndarray
    values: np.ndarray

    @classmethod
    def draw(
        cls, adata: AnnData, place: str, markers: Sequence[str], samples: pd.Categorical, among: np.ndarray
    ) -> Witnesses:
        """Take cells that are evenly spread over each sample, within a mask. `samples` describes all cells."""
        eligible = np.flatnonzero(among)
        members = pd.Series(eligible).groupby(samples.codes[eligible]).indices.values()
        quota = max(_FEWEST_PER_SAMPLE, _FEWEST_CELLS // len(members))
        drawn = [own[np.linspace(0, len(own) - 1, quota).astype(int)] for own in members]
        rows = eligible[np.unique(np.concatenate(drawn))]
        is_kept = adata.var_names.isin(markers) & ~adata.var_names.duplicated(keep=False)
        values = _values(adata, place, rows)[:, is_kept]
        names = text_array(adata.obs_names[rows])
        return cls(names, rows, text_array(samples[rows]), text_array(adata.var_names[is_kept]), values)

    def fields(self) -> dict[str, Any]:
        """Return what is stored."""
        return {
            "cells": self.cells,
            "rows": self.rows,
            "samples": self.samples,
            "markers": self.markers,
            "values": self.values,
        }

    @classmethod
    def from_fields(cls, fields: Record) -> Witnesses:
        """Undo `fields`. With any of them missing, as after `anndata.concat`, there are no witnesses."""
        if not {"cells", "rows", "samples", "markers", "values"} <= fields.keys():
            none = text_array([])
            return cls(none, np.empty(0, np.int64), none, none, np.empty((0, 0), np.float32))
        cells, samples, markers = (text_array(fields[name]) for name in ("cells", "samples", "markers"))
        return cls(cells, fields["rows"], samples, markers, fields["values"])

    def saw_other_values(self, adata: AnnData, place: str) -> bool:
        """Tell whether any of these cells is still there, and has other values now."""
        return not self._found(adata, place)["is_unchanged"].all()

    def share_among(self, obs_names: pd.Index, chosen: np.ndarray) -> float:
        """Return the share of these cells that are still there, and in a mask."""
        return np.count_nonzero(chosen[self._locate(obs_names)[1]]) / max(len(self.cells), 1)

    def earlier_names(self, adata: AnnData, place: str, samples: pd.Categorical) -> dict[str, str]:
        """Return the name that each of today's samples had. One that was merged from several has none.

        A sample with no witness keeps its name, unless that has gone to another.
        """
        found = self._found(adata, place).query("is_unchanged")
        seen = pd.DataFrame({"now": np.asarray(samples[found["row"].to_numpy()]), "then": found["sample"].to_numpy()})
        seen = seen.drop_duplicates()
        unseen = samples.categories.difference([*seen["now"], *seen["then"]], sort=False)
        return {name: name for name in unseen} | dict(seen.drop_duplicates("now", keep=False).to_numpy())

    def renamed(self, earlier_names: Mapping[str, str]) -> Witnesses:
        """Give these cells their samples' present names. Those of a sample that has none stay, under no name."""
        present = {then: now for now, then in earlier_names.items()}
        return replace(self, samples=text_array(present.get(sample, "") for sample in self.samples))

    def _found(self, adata: AnnData, place: str) -> pd.DataFrame:
        """Return, for each witness that is there, its `row`, its earlier `sample`, and whether it `is_unchanged`."""
        witnesses, rows = self._locate(adata.obs_names if _has_values(adata, place) else adata.obs_names[:0])
        columns = pd.Index(self.markers).get_indexer(adata.var_names)
        now = _values(adata, place, rows)[:, columns >= 0] if len(rows) else np.empty((0, np.sum(columns >= 0)))
        then = self.values[np.ix_(witnesses, columns[columns >= 0])]
        is_unchanged = np.isclose(now, then, rtol=1e-5, atol=0, equal_nan=True).all(axis=1)
        return pd.DataFrame({"row": rows, "sample": self.samples[witnesses], "is_unchanged": is_unchanged})

    def _locate(self, obs_names: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the witnesses that are among these cells, and their rows there."""
        if (self.rows < len(obs_names)).all() and (obs_names[self.rows] == self.cells).all():
            return np.arange(len(self.rows)), self.rows
        # A name that several cells share identifies none of them.
        positions = pd.Series(np.arange(len(self.cells)), self.cells)
        positions = positions[~positions.index.duplicated(keep=False)]
        rows = np.flatnonzero(obs_names.isin(positions.index))
        rows = rows[~obs_names[rows].duplicated(keep=False)]
        return positions.loc[obs_names[rows]].to_numpy(), rows


def _has_values(adata: AnnData, place: str) -> bool:
    return adata.X is not None if place == "X" else place.removeprefix("layers/") in adata.layers


def _values(adata: AnnData, place: str, rows: np.ndarray) -> np.ndarray:
    block = in_memory(matrix_at(adata, place)[rows])
    return np.asarray(block.toarray() if sparse.issparse(block) else block, np.float32)
