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


def test_a_stored_result_can_be_read_with_fewer_markers(save, tmp_path):
    first = read(save("Image,Cell: CD3 mean,Cell: CD4 mean,Area\na.tif,1,2,3\n"))
    first.write_h5ad(tmp_path / "result.h5ad")
    again = read(tmp_path / "result.h5ad", exclude="CD4")
    assert list(again.var["is_marker"]) == [True, False]
    pd.testing.assert_frame_equal(again.obs.astype(object), first.obs.astype(object))
    assert again.uns["read"]["format"] == "QuPath"


def test_repeated_markers_are_refused(adata, tmp_path):
    adata.var_names = ["CD3", "CD3", "CD4"]
    adata.write_h5ad(tmp_path / "in.h5ad")
    with pytest.raises(ValueError, match="'CD3' more than once"):
        read(tmp_path / "in.h5ad")


@pytest.mark.filterwarnings("ignore")
def test_positions_come_from_the_shapes_and_labels_of_a_spatialdata_store(tmp_path, monkeypatch):
    spatialdata = pytest.importorskip("spatialdata")
    models, transformations = spatialdata.models, spatialdata.transformations
    doubled = {"global": transformations.Scale([2, 2], ("x", "y"))}
    circles = models.ShapesModel.parse(
        np.array([[1.0, 2], [30, 40]]), geometry=0, radius=1, index=np.array([7, 8]), transformations=doubled
    )
    mask = np.zeros((8, 8), np.uint16)
    mask[4:6, 0:2] = 7
    # The rows are in another order than the shapes, and the last has no object.
    obs = {"element": pd.Categorical(["circles", "mask", "circles", "mask"]), "number": [8, 7, 7, 9]}
    table = anndata.AnnData(np.ones((4, 1)), obs=pd.DataFrame(obs, list("abcd")), var=pd.DataFrame(index=["CD3"]))
    spatialdata.SpatialData(
        shapes={"circles": circles},
        tables={"cells": models.TableModel.parse(table, ["circles", "mask"], "element", "number")},
    ).write(tmp_path / "store.zarr")

    def with_mask(*arguments, read_zarr=spatialdata.read_zarr, **options):
        """Add the labels in memory: spatialdata 0.7 cannot write them with every version of ome-zarr."""
        store = read_zarr(*arguments, **options)
        store["mask"] = models.Labels2DModel.parse(mask, dims=("y", "x"))
        return store

    monkeypatch.setattr(spatialdata, "read_zarr", with_mask)
    result = read(tmp_path / "store.zarr")
    np.testing.assert_allclose(result.obsm["spatial"], [[60, 80], [1, 5], [2, 4], [np.nan, np.nan]])
    assert list(result.obs["sample"]) == obs["element"].tolist()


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


def test_regions_stay_apart_within_a_sample(adata, tmp_path):
    adata.obs = pd.DataFrame({"element": ["left", "right"], "number": [5, 5], "sample": "s"}, index=["0", "1"])
    adata.uns["spatialdata_attrs"] = {"region_key": "element", "instance_key": "number"}
    adata.write_h5ad(tmp_path / "in.h5ad")
    obs = read(tmp_path / "in.h5ad").obs
    assert (list(obs["sample"]), list(obs["sample_original"])) == (["s_left", "s_right"], ["s", "s"])


@pytest.mark.filterwarnings("ignore")
def test_positions_come_from_points(tmp_path):
    spatialdata = pytest.importorskip("spatialdata")
    points = spatialdata.models.PointsModel.parse(pd.DataFrame({"x": [1.0, 3], "y": [2.0, 4]}, index=[7, 8]))
    obs = pd.DataFrame({"element": pd.Categorical(["dots"] * 2), "number": [8, 7]}, index=["a", "b"])
    table = anndata.AnnData(np.ones((2, 1)), obs=obs, var=pd.DataFrame(index=["CD3"]))
    tables = {"cells": spatialdata.models.TableModel.parse(table, "dots", "element", "number")}
    spatialdata.SpatialData(points={"dots": points}, tables=tables).write(tmp_path / "store.zarr")
    assert read(tmp_path / "store.zarr").obsm["spatial"].tolist() == [[3, 4], [1, 2]]


def test_the_unit_survives_stacking(save, tmp_path):
    for name in "ab":
        read(save("X µm,Y µm,CD3\n1,2,3\n", f"{name}.csv")).write_h5ad(tmp_path / f"{name}.h5ad")
    assert read([tmp_path / "a.h5ad", tmp_path / "b.h5ad"]).uns["read"]["unit"] == "µm"


def test_repeated_obs_names_give_distinct_identifiers(adata, tmp_path):
    adata.obs["imageid"] = "a"
    adata.write_h5ad(tmp_path / "in.h5ad")
    assert list(read(tmp_path / "in.h5ad").obs["cell_id"]) == ["c", "c-1"]
