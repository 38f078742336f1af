"""`pp.lognormal_shrinkage`."""

import warnings

import numpy as np
import pandas as pd
from anndata import AnnData

from .._adata.labels import samples_of
from .._adata.records import claim, store
from .._adata.selection import Markers, Mask, Selection, place_of, select
from .._adata.shrinkage import shrinkage_tables
from .._core.messages import listed, log, require_between
from .._core.shrinkage import Shrinkage, fit_shrinkage, shrink
from .._core.threads import map_threads

# In a smaller sample, a sparse marker is often constant by chance.
_MIN_SAMPLE_CELLS = 50
_MAX_SHARE_AT_CAP = 0.05


def lognormal_shrinkage(
    adata: AnnData,
    *,
    layer: str | None = None,
    markers: Markers = None,
    mask_obs: Mask = None,
    sample_key: str | None = None,
    max_components: int = 15,
    gamma: float = 5.0,
    tol: float = 1e-2,
    max_iter: int = 20_000,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cut each marker into pieces with gaps between them, for the embedding to use.

    Each marker gets a Gaussian mixture on a log scale, and each value is pulled towards the mean of its component
    (Dall'Olio et al. 2023). Values keep their order, and no marker changes another's result.

    Parameters
    ----------
    adata
        Cells x markers.
    layer
        The layer to read, in place of `X`.
    markers
        The markers to use. By default `var["is_marker"]` if present, else all. Constant markers are left out.
    mask_obs
        The cells to use: booleans, or the name of such a column of `obs`.
    sample_key
        The column that names each cell's image or file; by default `"sample"` if present. Samples are fitted together,
        but one in which a marker is constant is left out of that marker's fit.
    max_components
        The most components that a marker may use. 10 to 30 is sensible; the log says when it is too low.
    gamma
        What each value's distance from its component's mean is divided by. 2 to 10 is sensible.
    tol
        A fit stops when its lower bound rises by less than this. Past 60,000 cells it is per 60,000 cells.
    max_iter
        A fit stops after this many iterations, with a warning.
    key_added
        The name of the layer and of the record; by default `"lns"`.
    copy
        Return a new AnnData and leave `adata` as it is.

    Returns
    -------
    The new AnnData if `copy`, else None. Sets:

    `layers["lns"]`
        Shrunk values. Other markers keep their input values; cells that were not chosen are NaN.
    `uns["lns"]`
        The tables `fits`, with a row per marker, and `components`, with a row per component in use; and `cap_too_low`.
    """
    require_between("max_components", max_components, 1, 100)
    require_between("gamma", gamma, 1, 1000)
    require_between("tol", tol, 0)
    require_between("max_iter", max_iter, 1)
    key = claim(adata, key_added, "lns", "layers/{}")
    chosen = select(adata, place_of(layer), markers=markers, mask_obs=mask_obs, keep_incomplete=True)
    samples = samples_of(adata, sample_key)[chosen.cells]
    flat = _flat_in_samples(chosen, samples)

    def fit_marker(column: int) -> tuple[Shrinkage, dict[str, float]]:
        values = chosen.values[:, column]
        ordered = np.sort(values[~flat[samples.codes, column]] if flat[:, column].any() else values)
        ordered = ordered[: np.searchsorted(ordered, np.float32(np.inf))]
        fit, n_iter, converged = fit_shrinkage(
            ordered, max_components=max_components, gamma=gamma, tol=tol, max_iter=max_iter
        )
        return fit, {"n_iter": n_iter, "converged": converged, "n_saturated": _count_saturated(ordered)}

    fits, notes = zip(*map_threads(fit_marker, range(len(chosen.markers))), strict=True)
    tables = shrinkage_tables(dict(zip(chosen.markers, fits, strict=True)))
    tables["fits"] = tables["fits"].join(pd.DataFrame(notes))
    cap_too_low = _report(tables["fits"].set_index("marker"), max_components)
    return store(
        adata,
        key,
        step="pp.lognormal_shrinkage",
        params={"max_components": max_components, "gamma": gamma, "tol": tol, "max_iter": max_iter},
        fields={**chosen.fields, **tables, "cap_too_low": cap_too_low},
        outputs={f"layers/{key}": chosen.as_layer(adata, shrink(chosen.values, fits))},
        copy=copy,
    )


def _flat_in_samples(chosen: Selection, samples: pd.Categorical) -> np.ndarray:
    """Tell, as samples x markers, where a marker is constant though it varies in another sample."""
    flat = np.zeros((len(samples.categories), len(chosen.markers)), bool)
    if len(flat) > 1:
        varies = np.zeros(len(chosen.markers), bool)
        for sample, rows in pd.Series(samples.codes).groupby(samples.codes).indices.items():
            values = chosen.values[rows]
            constant = ~(np.fmin.reduce(values) < np.fmax.reduce(values))
            flat[sample] = constant & (len(rows) >= _MIN_SAMPLE_CELLS)
            varies |= ~constant
        flat &= varies
    if flat.any():
        where = zip(chosen.markers, flat.T, strict=True)
        named = (f"{marker} in {listed(samples.categories[there], 3)}" for marker, there in where if there.any())
        log.warning("Left out of the fit where constant: %s", "; ".join(named))
    return flat


def _count_saturated(ordered: np.ndarray) -> int:
    """Count the cells at the maximum, if they are a pile: many, and far more than at the level below."""
    top = np.searchsorted(ordered, ordered[-1])
    at_top, below = len(ordered) - top, top - np.searchsorted(ordered, ordered[top - 1])
    return int(at_top) if at_top >= max(10, len(ordered) / 1000, 5 * below) else 0


def _report(fits: pd.DataFrame, max_components: int) -> bool:
    """Say what the user should know of the fits, and return whether the cap on components is too low."""
    if len(saturated := fits["n_saturated"][fits["n_saturated"] > 0]):
        log.warning("Saturated cells, by marker: %s", ", ".join(f"{name}: {n:,}" for name, n in saturated.items()))
    if not fits["converged"].all():
        warnings.warn(f"Not converged: {listed(fits.index[~fits['converged']])}. Raise max_iter.", stacklevel=3)
    at_cap = fits["n_components"] >= max_components
    if too_low := bool(at_cap.mean() > _MAX_SHARE_AT_CAP):
        log.warning(
            "The cap of %d components is too low: %d of %d markers use them all (%s). Raise max_components.",
            *(max_components, at_cap.sum(), len(fits), listed(fits.index[at_cap], 5)),
        )
    return too_low
