"""AnnData files, and the tables of SpatialData stores."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..._utils.messages import listed, log, require_known
from .channels import choose_channels
from .columns import MARKER
from .labels import read_columns
from .markers import channel_kinds
from .options import Options

MAX_VALUES = 4_000_000_000
_INSPECTED_CELLS = 20_000


def is_zarr(path: Path) -> bool:
    """Whether a folder is a zarr group."""
    return (path / "zarr.json").exists() or (path / ".zgroup").exists()


def read_store(path: Path, options: Options) -> AnnData:
    """Read an AnnData with all that it holds, and give it a dense float32 X and `is_marker`."""
    location = _find_table(path, options.table) if path.is_dir() else path
    try:
        adata = anndata.read_zarr(location) if path.is_dir() else anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as an AnnData ({error}). Write or copy it again.") from error
    if adata.X is None or 0 in adata.shape:
        raise ValueError(f"{path} has no values in X. Store the intensities there, with a row per cell.")
    if adata.n_obs * adata.n_vars > MAX_VALUES:
        raise ValueError(f"{path} has {adata.shape} values; the limit is {MAX_VALUES:,}. Keep only the markers.")
    if not adata.var_names.is_unique:
        repeats = adata.var_names[adata.var_names.duplicated()].unique()
        raise ValueError(f"{path} has the marker {listed(repeats)} more than once. Rename or drop the repeats.")
    matrix = adata.X.astype(np.float32).toarray() if sparse.issparse(adata.X) else adata.X
    adata.X = np.ascontiguousarray(matrix, np.float32)

    for frame in (adata.obs, adata.var, *([adata.raw.var] if adata.raw else [])):
        _use_plain_strings(frame)
    if "is_marker" not in adata.var:
        adata.var["is_marker"] = _guess_markers(adata)
    if not adata.var["is_marker"].isin([True, False]).all():
        raise ValueError(f"{path} has values other than True and False in var['is_marker']. Correct or delete it.")
    adata.var["is_marker"] = adata.var["is_marker"].astype(bool)
    _normalise_positions(adata, path)
    if location != path and "spatial" not in adata.obsm:
        _add_shape_centres(adata, path)
    return adata


def _guess_markers(adata: AnnData) -> np.ndarray:
    channels, _ = choose_channels(read_columns({name: name for name in adata.var_names}), Options())
    positions = adata.var_names.get_indexer([channel.heading.column for channel in channels])
    kinds = channel_kinds(adata.X[:_INSPECTED_CELLS, positions], channels)
    markers = [(one.heading.column, *one.repeats) for one, kind in zip(channels, kinds, strict=True) if kind == MARKER]
    return adata.var_names.isin([column for columns in markers for column in columns])


def _find_table(path: Path, name: str | None) -> Path:
    if (path / "obs").exists():
        return path
    tables = {table.name: table for table in sorted(path.glob("table*/*")) if is_zarr(table)}
    if name is not None:
        require_known([name], tables, f"table of {path} named")
        return tables[name]
    if len(tables) != 1:
        remedy = f"Choose one of {listed(tables)} with table=." if tables else "Add a table of cells' intensities."
        raise ValueError(f"{path} holds {len(tables)} tables. {remedy}")
    return tables.popitem()[1]


def _use_plain_strings(frame: pd.DataFrame) -> None:
    """Convert the nullable strings that pandas 3 writes, which anndata under pandas 2 reads but will not write."""
    frame.index = frame.index.astype(object)
    for column in frame.select_dtypes("string"):
        frame[column] = frame[column].astype("category" if frame[column].hasnans else object)
    for column in frame.select_dtypes("category"):
        labels = frame[column].cat
        if isinstance(labels.categories.dtype, pd.StringDtype):
            frame[column] = pd.Categorical.from_codes(labels.codes, labels.categories.astype(object), labels.ordered)


def _normalise_positions(adata: AnnData, path: Path) -> None:
    if (stored := adata.obsm.get("spatial", adata.obsm.get("X_spatial"))) is None:
        return
    positions = np.asarray(stored)
    if positions.ndim != 2 or positions.shape[1] < 2 or positions.dtype.kind not in "iuf":
        raise ValueError(f"{path} has no x and y in obsm['spatial']. Store two columns of numbers there, or delete it.")
    if positions.shape[1] > 2:
        adata.obsm["spatial_original"] = stored
    adata.obsm["spatial"] = positions[:, :2].astype(float)


def _add_shape_centres(adata: AnnData, path: Path) -> None:
    """Ask spatialdata, if it is installed, for the centres of the shapes, labels or points that the table annotates."""
    link = adata.uns.get("spatialdata_attrs", {})
    if not link.get("region_key"):
        return
    try:
        import spatialdata
    except ImportError:
        log.warning("%s keeps its positions in shapes, labels or points. Install spatialdata to read them.", path.name)
        return
    # spatialdata annotates `selection` as a tuple of one name, and documents several.
    store = spatialdata.read_zarr(path, selection=("shapes", "labels", "points"))  # type: ignore[arg-type]
    positions = np.full((adata.n_obs, 2), np.nan)
    for region, rows in adata.obs.groupby(link["region_key"], observed=True).indices.items():
        if (element := store.get(region)) is not None:
            systems = spatialdata.transformations.get_transformation(element, get_all=True)
            system = "global" if "global" in systems else min(systems)
            centres: pd.DataFrame = spatialdata.get_centroids(element, coordinate_system=system).compute()
            positions[rows] = centres.reindex(adata.obs[link["instance_key"]].iloc[rows])[["x", "y"]]
    if not np.isnan(positions).all():
        adata.obsm["spatial"] = positions
