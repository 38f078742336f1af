"""The layer of gain-corrected values. Only the gains are stored, and the values are computed when they are read.

The column `obs["gain_corrected_row"]` gives each cell's row in the table of gains, so that the table still holds after
samples are renamed or cells are dropped. It is absent if nothing was corrected.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils.messages import listed, log
from .records import Record, describe, record_of, store, text_array

if TYPE_CHECKING:
    from .._core.gains.fit import Gains

STEP = "pp.correct_gains"
KEY = "gain_corrected"
PLACE = f"layers/{KEY}"
ROW = f"{KEY}_row"
_BLOCK_CELLS = 8192


@dataclass(frozen=True)
class SampleGains:
    """Gains, with the names of their rows and columns."""

    gains: Gains
    samples: pd.Categorical
    """The sample of each cell that they were found for."""
    markers: list[str]

    def unmatched(self) -> str:
        """Name the markers that no gain can match, with their samples; empty if there are none."""
        markers, found = np.array(self.markers), self.gains.unmatched
        samples = self.samples.categories[found.any(axis=1)]
        where = f" in {listed(samples)}" if len(self.samples.categories) > 1 else ""
        return listed(markers[found.any(axis=0)], 100) + where if found.any() else ""

    def store(self, adata: AnnData, source: str, cells: np.ndarray, params: Mapping[str, Any], **fields: Any) -> None:
        """Make the layer readable, and log what is corrected. `cells` marks those that `samples` describes."""
        applied = self.gains.applied
        outputs = {}
        if (applied != 1).any():
            rows = np.full(adata.n_obs, -1, np.int32)
            rows[cells] = self.samples.codes
            outputs[f"obs/{ROW}"] = rows
            log.info(
                "Corrected the staining of %d of %d samples, by gains from %.3g to %.3g. See braque.get.gains.",
                *((applied != 1).any(axis=1).sum(), len(applied), applied.min(), applied.max()),
            )
        fields |= {
            "source": source,
            "markers": text_array(self.markers),
            "samples": text_array(self.samples.categories),
            "n_cells": np.bincount(self.samples.codes, minlength=len(applied)),
            "gains": applied,
            "measured": self.gains.measured,
        }
        computed = {PLACE: applied if outputs else None}
        store(adata, KEY, step=STEP, params=params, fields=fields, outputs=outputs, computed=computed)


def gains_at(adata: AnnData, place: str) -> Record | None:
    """Return the record of the gains, if `place` is a layer that is computed from them."""
    record = record_of(adata, place)
    return record if record is not None and record["step"] == STEP and place.startswith("layers/") else None


def corrected_place(adata: AnnData, place: str = "X") -> str:
    """Return where the values of `place` are read without their gains; `place` itself if none were fitted to it."""
    record = gains_at(adata, PLACE)
    return PLACE if record is not None and record["source"] == place else place


def gain_table(record: Record, field: str = "gains") -> pd.DataFrame:
    """Return a record's gains as samples x markers."""
    samples = pd.Index(map(str, record["samples"]), name="sample")
    return pd.DataFrame(np.array(record[field]), samples, pd.Index(map(str, record["markers"]), name="marker"))


def without_gains(
    adata: AnnData, place: str, values: np.ndarray, cells: np.ndarray, markers: Sequence[str], in_place: bool
) -> np.ndarray:
    """Divide some cells' uncorrected values by the gains of the layer at `place`."""
    record = record_of(adata, place) or {}
    gains = gain_table(record).reindex(columns=markers, fill_value=1).to_numpy()
    if (gains == 1).all():
        return values
    if ROW not in adata.obs:
        raise KeyError(f"There is no obs[{ROW!r}], which {describe(place)} needs. Rerun braque.{STEP}.")
    rows = adata.obs[ROW].to_numpy(np.int64, na_value=len(gains))
    # `anndata.concat` may keep one table's gains beside the rows of another's.
    sizes = np.bincount(rows + 1, minlength=len(gains) + 1)[1:]
    if len(sizes) > len(gains) or (sizes > record["n_cells"]).any():
        raise ValueError(f"Cells have been added since the gains were fitted. Rerun braque.{STEP}, or braque.run.")
    return divided(values, gains, rows[cells], in_place)


def divided(values: np.ndarray, gains: np.ndarray, rows: np.ndarray, in_place: bool = False) -> np.ndarray:
    """Divide each cell by its row of gains. Row -1 leaves a cell as it is."""
    if (gains == 1).all():
        return values
    divisors = np.vstack([gains, np.ones(gains.shape[1])]).astype(np.float32)
    corrected = values if in_place else np.empty_like(values)
    for start in range(0, len(values), _BLOCK_CELLS):
        block = slice(start, start + _BLOCK_CELLS)
        np.divide(values[block], divisors[rows[block]], out=corrected[block])
    return corrected


def forget_gains(adata: AnnData) -> None:
    """Remove the stored gains, so that later steps read uncorrected values."""
    if gains_at(adata, PLACE) is not None:
        del adata.uns[KEY]
        adata.obs = adata.obs.drop(columns=ROW, errors="ignore")
