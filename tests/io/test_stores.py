import anndata
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse

from braque.io import read

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr v2", "ignore:.*names are not unique")


@pytest.fixture
def adata():
    return anndata.AnnData(
        sparse.csc_matrix(np.array([[1, 2, 3], [4, 5, 6]], np.uint16)),
        obs=pd.DataFrame({"imageid": ["a", "b"], "X_centroid": [1, 2], "Y_centroid": [3, 4]}, index=["c", "c"]),
        var=pd.DataFrame(index=["CD3", "DAPI", "area"]),
    )


def test_what_an_anndata_lacks_is_guessed(adata, tmp_path):
    adata.write_h5ad(tmp_path / "in.h5ad")
    result = read(tmp_path / "in.h5ad")
    assert (result.X.dtype, result.X.flags.c_contiguous, result.X.tolist()) == (
        np.float32,
        True,
        [[1, 2, 3], [4, 5, 6]],
    )
    assert list(result.var["is_marker"]) == [True, False, False]
    assert result.obsm["spatial"].tolist() == [[1, 3], [2, 4]]
    assert (list(result.obs["sample"]), list(result.obs["cell_id"])) == (["a", "b"], ["c", "c"])
    assert result.obs_names.is_unique


def test_what_an_anndata_has_is_kept(adata, tmp_path):
    adata.var["is_marker"] = [False, True, True]
    adata.obs["sample"] = pd.array(["s", "s"], "string")
    adata.obs_names = pd.Index(["p", "q"], dtype="string")
    adata.obsm["spatial"] = np.array([[7, 8, 1], [9, 10, 1]])
    adata.layers["lns"], adata.uns["read"] = adata.X, {"unit": "µm"}
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(tmp_path / "in.h5ad")
    result = read(tmp_path / "in.h5ad")
    result.write_h5ad(tmp_path / "out.h5ad")
    assert (list(result.var["is_marker"]), list(result.obs["sample"])) == ([False, True, True], ["s", "s"])
    assert (result.obsm["spatial"].tolist(), result.obsm["spatial_original"].shape) == ([[7, 8], [9, 10]], (2, 3))
    assert (list(filter(None, result.layers)), result.uns["read"]) == (["lns"], {"unit": "µm"})


def test_repeated_markers_are_refused(adata, tmp_path):
    adata.var_names = ["CD3", "CD3", "CD4"]
    adata.write_h5ad(tmp_path / "in.h5ad")
    with pytest.raises(ValueError, match="'CD3' more than once"):
        read(tmp_path / "in.h5ad")


def test_a_table_of_a_spatialdata_store(adata, tmp_path):
    adata.obs = pd.DataFrame({"element": ["left", "right"], "number": [5, 6]}, index=["0", "1"])
    adata.obsm["spatial"] = np.ones((2, 2))
    adata.uns["spatialdata_attrs"] = {"region_key": "element", "instance_key": "number"}
    store = tmp_path / "store.zarr"
    tables = zarr.open_group(store, mode="w").create_group("tables")
    for name in ("cells", "nuclei"):
        anndata.io.write_elem(tables, name, adata)
    with pytest.raises(ValueError, match="Choose one of 'cells', 'nuclei'"):
        read(store)
    obs = read(store, table="cells").obs
    assert (list(obs["sample"]), list(obs["cell_id"])) == (["left", "right"], [5, 6])
