"""The one place that turns an AnnData and a choice of values, markers and cells into a checked matrix."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._utils.messages import listed, log, require_known
from .gains import gains_at, without_gains
from .records import describe, record_of, text_array
from .steps import require_fresh, require_one_scale, step_that_writes

MAX_FEATURES = 5000
_MAX_MISSING_SHARE = 0.2

type Markers = Sequence[str] | str | None
type Mask = np.ndarray | pd.Series | str | None


@dataclass(frozen=True)
class Selection:
    """Checked float32 values of the chosen cells and markers. They may be the user's own array: never write to them."""

    values: np.ndarray
    cells: np.ndarray
    """A boolean for each cell of the AnnData: whether it has a row in `values`."""
    markers: list[str]
    """The columns' names; their positions as text, for an array in `obsm`."""
    place: str

    @property
    def fields(self) -> dict[str, Any]:
        """What a record keeps, so that later steps can follow this choice."""
        return {"source": self.place, "markers": text_array(self.markers)}

    def for_all_cells(self, rows: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Spread a row per chosen cell over all cells of the AnnData."""
        if self.cells.all():
            return rows
        full = np.full((len(self.cells), *rows.shape[1:]), fill, rows.dtype)
        full[self.cells] = rows
        return full

    def as_layer(self, adata: AnnData, values: np.ndarray) -> np.ndarray:
        """Make a layer of new values: other markers keep their input values, and other cells are NaN."""
        if self.markers == list(adata.var_names):
            return self.for_all_cells(values)
        source = (gains_at(adata, self.place) or {}).get("source", self.place)
        layer = _dense(matrix_at(adata, str(source)), copy=True)
        layer[:, _positions(adata.var_names, self.markers)] = self.for_all_cells(values)
        return layer

    def within(self, cells: np.ndarray) -> Selection:
        """Keep only those chosen cells that are also in a mask over the AnnData."""
        keep = cells[self.cells]
        return self if keep.all() else replace(self, values=self.values[keep], cells=self.cells & cells)


def place_of(layer: str | None, use_rep: str | None = None, default: str = "X") -> str:
    """Turn `layer=` and `use_rep=` into a place. For either, `"X"` means `adata.X`."""
    if layer is not None and use_rep is not None:
        raise ValueError("Pass layer or use_rep, not both.")
    if "X" in (layer, use_rep):
        return "X"
    return f"layers/{layer}" if layer is not None else f"obsm/{use_rep}" if use_rep is not None else default


def select(
    adata: AnnData,
    place: str,
    *,
    markers: Markers = None,
    mask_obs: Mask = None,
    keep_incomplete: bool = False,
    keep_constant: bool = False,
    any_scale: bool = False,
    quiet: bool = False,
    max_missing: float = _MAX_MISSING_SHARE,
) -> Selection:
    """Read and check the values at a place.

    Without `markers`, take those recorded by the step that wrote the place, else `var["is_marker"]`, else all. Constant
    markers and cells with a missing value are left out, unless a step that treats each marker alone keeps them.
    What only shows values can allow a greater share of such cells, `max_missing`. Values that are out of date are an
    error, and so is a mix of transformed and untransformed markers, unless `any_scale` or `keep_constant` is set.
    With `quiet`, what is left out goes unmentioned.
    """
    require_fresh(adata, place)
    corrected = place
    if gains := gains_at(adata, place):
        place = str(gains["source"])
    matrix = matrix_at(adata, place)
    names = _column_names(adata, place, markers)
    cells = cell_mask(adata, mask_obs)
    require_cells(adata)
    if not cells.any():
        raise ValueError("There are no cells: mask_obs chooses none.")
    columns = np.arange(len(names)) if place.startswith("obsm/") else _positions(adata.var_names, names)
    values = _dense(_subset(matrix, cells, columns))
    if gains:
        is_copy = not (isinstance(matrix, np.ndarray) and np.may_share_memory(matrix, values))
        values = without_gains(adata, corrected, values, cells, names, in_place=is_copy)
    selection = Selection(values, cells, names, corrected)

    lowest, highest = _column_ranges(values)
    if (infinite := np.isinf(lowest) | np.isinf(highest)).any():
        raise ValueError(
            f"{describe(place)} has infinite values (or beyond float32) in {listed(np.array(names)[infinite])}. "
            "Replace them with NaN, or leave those markers out with markers=."
        )
    if np.isnan(values.max()):
        reported = record_of(adata, place) is not None
        selection = _without_missing(selection, keep_incomplete, max_missing, reported, quiet)
        lowest, highest = _column_ranges(selection.values)
    if keep_constant:
        return selection
    selection = _without_constant(selection, lowest == highest, quiet)
    if not any_scale and not place.startswith("obsm/"):
        require_one_scale(adata, place, selection.markers)
    return selection


def require_cells(adata: AnnData) -> None:
    """Raise a ValueError if the table has no rows."""
    if not adata.n_obs:
        raise ValueError("There are no cells: the table is empty.")


def matrix_at(adata: AnnData, place: str) -> Any:
    """Return the matrix at a place, or say which step makes it."""
    slot, _, name = place.partition("/")
    if slot == "X":
        if adata.X is None:
            raise ValueError("The AnnData has no X. Name the values to use with layer=.")
        return adata.X
    if gains := gains_at(adata, place):
        values = _dense(matrix_at(adata, str(gains["source"])))
        return without_gains(adata, place, values, np.ones(adata.n_obs, bool), list(adata.var_names), in_place=False)
    if name not in getattr(adata, slot) and (record := record_of(adata, place)):
        raise KeyError(
            f"There is no {describe(place)}: it was deleted, or this is a cohort's sample, which keeps no layers. "
            f"To make it again, rerun braque.{record['step']} and the steps before it, on a copy."
        )
    if name not in getattr(adata, slot) and (maker := step_that_writes(place)):
        raise KeyError(f"There is no {describe(place)}. Run braque.{maker} first.")
    require_known([name], getattr(adata, slot), f"{slot} entry")
    return getattr(adata, slot)[name]


def cell_mask(adata: AnnData, mask_obs: Mask) -> np.ndarray:
    """Turn `mask_obs`, a boolean array or the name of such a column, into an array."""
    if mask_obs is None:
        return np.ones(adata.n_obs, bool)
    if isinstance(mask_obs, str):
        mask_obs = obs_column(adata, mask_obs)
    if isinstance(mask_obs, pd.Series) and _is_reordering(mask_obs.index, adata.obs_names):
        mask_obs = mask_obs.loc[adata.obs_names]
    mask = np.array(mask_obs)
    if mask.dtype != bool or mask.shape != (adata.n_obs,):
        raise ValueError(
            f"mask_obs must be {adata.n_obs} booleans, one per cell, not {mask.dtype} of shape {mask.shape}."
        )
    return mask


def obs_column(adata: AnnData, key: str) -> pd.Series:
    """Return a column of `obs`, or list close matches."""
    require_known([key], adata.obs.columns, "obs column")
    return adata.obs[key]


def is_marker(adata: AnnData) -> np.ndarray:
    """Return `var["is_marker"]`, which is true for all where it is absent."""
    flags = np.array(adata.var.get("is_marker", np.ones(adata.n_vars, bool)).tolist())
    if flags.dtype.kind not in "biuf" or not np.isin(flags, (0, 1)).all():
        raise ValueError("var['is_marker'] must be True or False for every marker.")
    return flags.astype(bool)


def _is_reordering(index: pd.Index, names: pd.Index) -> bool:
    return not index.equals(names) and index.sort_values().equals(names.sort_values())


def _column_names(adata: AnnData, place: str, markers: Markers) -> list[str]:
    if place.startswith("obsm/"):
        if markers is not None:
            raise ValueError(f"markers= cannot choose among the columns of {describe(place)}.")
        names = [str(column) for column in range(matrix_at(adata, place).shape[1])]
    else:
        if markers is not None:
            wanted = [markers] if isinstance(markers, str) else [str(marker) for marker in markers]
        elif record := record_of(adata, place):
            wanted = [marker for marker in record["markers"] if marker in adata.var_names]
        else:
            wanted = list(adata.var_names[is_marker(adata)])
        require_known(wanted, adata.var_names, "marker")
        chosen = adata.var_names[adata.var_names.isin(wanted)]
        if chosen.has_duplicates:
            raise ValueError(
                f"Duplicate marker names: {listed(chosen[chosen.duplicated()].unique())}. Rename them, for instance "
                "with adata.var_names_make_unique()."
            )
        names = list(chosen)
    if not names:
        raise ValueError("There are no markers: pass at least one in markers=, or set var['is_marker'].")
    if len(names) > MAX_FEATURES:
        raise ValueError(f"{len(names):,} markers is over the limit of {MAX_FEATURES:,}. Choose some with markers=.")
    return names


def _positions(var_names: pd.Index, markers: list[str]) -> np.ndarray:
    return np.flatnonzero(var_names.isin(markers))


def in_memory(matrix: Any) -> Any:
    """Load the dense or sparse matrix of a backed file."""
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    return matrix if sparse.issparse(matrix) else np.asarray(matrix)


def _subset(matrix: Any, cells: np.ndarray, columns: np.ndarray) -> Any:
    matrix = in_memory(matrix)
    if len(columns) < matrix.shape[1]:
        matrix = matrix[:, columns] if sparse.issparse(matrix) else matrix.take(columns, axis=1)
    return matrix if cells.all() else matrix[cells]


def _dense(matrix: Any, copy: bool = False) -> np.ndarray:
    matrix = in_memory(matrix)
    with np.errstate(over="ignore"):
        if sparse.issparse(matrix):
            return matrix.astype(np.float32).toarray(order="C")
        # Kernels would be compiled a second time for a read-only array.
        return np.array(matrix, np.float32, order="C", copy=copy or not matrix.flags.writeable or None)


def _column_ranges(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)


def _without_missing(
    selection: Selection, keep_incomplete: bool, max_missing: float, reported: bool, quiet: bool
) -> Selection:
    """Drop cells with missing values. In braque's own outputs, an earlier step has already reported them."""
    missing = np.isnan(selection.values)
    incomplete, empty = missing.any(axis=1), missing.all(axis=1)
    if not reported or incomplete.all():
        counts = pd.Series(missing.sum(axis=0), selection.markers).sort_values(ascending=False, kind="stable")
        by_marker = ", ".join(f"{marker}: {count:,}" for marker, count in counts[counts > 0].items())
        problem = f"{incomplete.sum():,} of {len(missing):,} cells have missing values ({by_marker})"
        if incomplete.mean() > max_missing or incomplete.all():
            # Leaving out the n worst markers spares every cell whose gaps are all among them.
            rank = counts.index.get_indexer(selection.markers)
            last_gap = np.where(missing[incomplete], rank, 0).max(axis=1)
            n_worst = np.sort(last_gap)[-1 - int(_MAX_MISSING_SHARE * len(missing))] + 1
            raise ValueError(
                f"{problem}, which is over a fifth. Leave out {listed(counts.index[:n_worst], 100)} with markers=, "
                "or those cells with mask_obs=."
            )
        if not quiet:
            warnings.warn(f"{problem}. They stay in the table, without a label.", stacklevel=4)
    return selection.within(selection.for_all_cells(~(empty if keep_incomplete else incomplete), False))


def _without_constant(selection: Selection, constant: np.ndarray, quiet: bool) -> Selection:
    if constant.all():
        raise ValueError(
            f"Every marker is constant over the {len(selection.values):,} chosen cell(s) of "
            f"{describe(selection.place)}. At least two cells that differ are needed."
        )
    if not constant.any() or selection.place.startswith("obsm/"):
        return selection
    names = np.array(selection.markers, dtype=object)
    if not quiet:
        log.warning("Left out, because constant: %s", listed(names[constant], 100))
    return replace(selection, values=selection.values.compress(~constant, axis=1), markers=list(names[~constant]))


def shows_embedding(adata: AnnData, basis: str) -> bool:
    """Tell whether to draw an embedding. Only the default may be absent: a mistyped name must be an error."""
    return basis in adata.obsm or basis != "X_braque"


def positions_of(adata: AnnData, key: str = "spatial") -> np.ndarray:
    """Return the first two columns of `obsm[key]`. Cells without a position are NaN."""
    require_cells(adata)
    if key == "spatial" and key not in adata.obsm:
        raise KeyError("There is no obsm['spatial']: this needs each cell's x and y on the tissue.")
    positions = np.asarray(matrix_at(adata, f"obsm/{key}"), dtype=np.float64)
    if positions.ndim != 2 or positions.shape[1] < 2:
        raise ValueError(f"obsm[{key!r}] must have two columns, x and y, but its shape is {positions.shape}.")
    return np.where(np.isfinite(positions[:, :2]).all(axis=1, keepdims=True), positions[:, :2], np.nan)
