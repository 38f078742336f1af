import subprocess
import sys

import anndata
import numpy as np
import pytest

from braque.io import read


def markers(adata):
    return list(adata.var_names[adata.var["is_marker"]])


@pytest.mark.parametrize(
    "style",
    ["{part}: {marker} {lower}", "{marker}: {part}: {statistic}", "{part}: {marker}: {statistic}"],
)
def test_qupath_in_each_naming(save, style):
    columns = {"Image": ["a.tif"], "Centroid X µm": [3], "Centroid Y µm": [4], "Nucleus/Cell area ratio": [0.5]}
    for marker, base in (("DAPI", 100), ("HLA-A/B/C", 200)):
        for part, offset in (("Nucleus", 10), ("Cell", 20)):
            for statistic, value in (("Max", 1), ("Mean", 2), ("Median", 3)):
                name = style.format(part=part, marker=marker, statistic=statistic, lower=statistic.lower())
                columns[name] = [base + offset + value]
    columns["Smoothed: 25 µm: Cell: DAPI mean"] = [0]
    path = save(columns)
    adata = read(path)
    assert adata.X.tolist() == [[122, 222]]
    assert markers(adata) == ["HLA-A/B/C"]
    assert (adata.uns["read"]["format"], adata.uns["read"]["unit"]) == ("QuPath", "µm")
    assert not adata.obs.columns.str.contains("DAPI").any()
    assert read(path, compartment="nucleus").X.tolist() == [[112, 212]]
    maximum = style.format(part="Nucleus", marker="DAPI", statistic="Max", lower="max")
    chosen = read(path, markers=[maximum])
    assert (chosen.X.tolist(), markers(chosen)) == ([[111, 222]], ["DAPI"])
    with pytest.raises(ValueError, match="no membrane intensities"):
        read(path, compartment="membrane")


def test_qupath_in_a_windows_encoding_keeps_its_unit(save):
    adata = read(save("Centroid X µm\tCentroid Y µm\tCell: CD3 mean\n1\t2\t3\n".encode("cp1252")))
    assert (adata.obsm["spatial"].tolist(), adata.uns["read"]["unit"]) == ([[1, 2]], "µm")


def test_a_missing_compartment_is_reported(save, caplog):
    adata = read(save({"Cell: CD3 mean": [1], "Nucleus: Ki67 mean": [2]}))
    assert list(adata.var["compartment"]) == ["cell", "nucleus"]
    assert "no cell mean of 'Ki67'" in caplog.text


def test_halo_cells_are_the_area_weighted_mean_of_their_parts(save):
    adata = read(
        save(
            "Image Location,Analysis Inputs,Object Id,XMin,XMax,YMin,YMax,Dye 1 Positive,Dye 1 Nucleus Intensity,"
            "Dye 1 Cytoplasm Intensity,CD8 Cell Intensity,CD8 Nucleus Intensity,Nucleus Area,Cytoplasm Area\n"
            "D:\\scans\\a.tif,Dye 1:CD3 (Opal 520);Dye 1 Mask:no,0,0,10,20,40,1,2,6,7,9,30,10\n"
            "D:\\scans\\b.tif,Dye 1:CD3 (Opal 520);Dye 1 Mask:no,0,2,4,6,8,0,5,,8,9,30,0\n"
        )
    )
    assert adata.to_df().to_dict("list") == {"CD3": [3, 5], "CD8": [7, 8]}
    assert adata.obsm["spatial"].tolist() == [[5, 30], [3, 7]]
    assert list(adata.obs["sample"]) == ["a.tif", "b.tif"]


def test_inform_fields_of_one_slide(save):
    unit = " (Normalized Counts, Total Weighting)"
    columns = {
        "Sample Name": ["slide", "slide"],
        "Annotation ID": ["f1", "f2"],
        "Cell ID": [1, 1],
        "Cell X Position": [1, 2],
        "Cell Y Position": [3, 4],
        "Entire Cell Area (square microns)": [50, 60],
        f"Entire Cell CD8 (Opal 520) Total{unit}": [9, 9],
        f"Entire Cell CD8 (Opal 520) Mean{unit}": [1, 2],
        f"Entire Cell Autofluorescence Mean{unit}": [3, 4],
    }
    adata = read(save(columns))
    assert (markers(adata), adata.X.tolist()) == (["CD8"], [[1, 3], [2, 4]])
    assert list(adata.obs["sample"]) == ["slide_f1", "slide_f2"]
    assert adata.uns["read"]["unit"] == "µm"
    with pytest.raises(ValueError, match="is a summary"):
        read(save(columns | {"Cell ID": ["all", "all"]}))


@pytest.mark.parametrize("style", ["cyc00{cycle}_ch002:{marker}", "{marker} - a note:Cyc_{cycle}_ch_2"])
def test_codex_regions_and_repeated_blanks(save, style):
    def table(*names):
        channels = {style.format(cycle=cycle, marker=name): [1.5, 2.5] for cycle, name in enumerate(names)}
        return save({"region:region": [1.0, 2.0], "x:x": [5, 5], "y:y": [6, 6], "size:size": [9, 9], **channels})

    adata = read(table("Blank", "CD3", "Blank"))
    assert (adata.n_vars, markers(adata), list(adata.obs["sample"])) == (3, ["CD3"], ["1", "2"])
    with pytest.raises(ValueError, match="marker 'CD3' more than once"):
        read(table("CD3", "CD3"))
    assert markers(read(table("CD3", "CD3"), exclude=style.format(cycle=1, marker="CD3"))) == ["CD3"]


def test_mcmicro_masks_and_statistics(save):
    path = save(
        "CellID,CD3_nucleiMask,CD3_cellMask,CD3_intensity_median,DNA_1_cellMask,X_centroid,Y_centroid,MajorAxisLength\n"
        "1,2,3,4,5,6,7,8\n"
    )
    assert read(path).to_df().to_dict("list") == {"CD3": [3], "DNA_1": [5]}
    assert read(path, compartment="nucleus").X[0, 0] == 2


def test_ark_takes_the_channels_between_size_and_label_of_one_mask(save):
    path = save(
        "cell_size,CD3,Au,label,lintype,centroid-0,centroid-1,fov,mask_type\n"
        "9,0.5,1,4,2,10,20,fov0,whole_cell\n3,0.25,1,4,2,11,21,fov0,nuclear\n"
    )
    adata = read(path)
    assert (adata.X.tolist(), adata.obsm["spatial"].tolist()) == ([[0.5, 1]], [[20, 10]])
    assert read(path, compartment="nucleus").X.tolist() == [[0.25, 1]]


def test_steinbock_folder_joins_regionprops_by_object(save, tmp_path):
    for image in "ab":
        save("Object,CD3,Ir191\n1,0.5,9\n2,1.5,9\n", f"intensities/{image}.csv")
        save("Object,area,centroid-0,centroid-1\n2,7,30,40\n1,8,10,20\n", f"regionprops/{image}.csv")
    adata = read(tmp_path)
    assert adata.obsm["spatial"].tolist() == [[20, 10], [40, 30]] * 2
    assert (list(adata.obs["sample"]), list(adata.obs["area"]), markers(adata)) == (list("aabb"), [8, 7] * 2, ["CD3"])


def test_a_plain_table_is_clustered_only_on_markers(save):
    real = ["CD3", "CD31", "ID2", "IDO", "FSCN1", "AR_647", "HLA Class 1", "H2A.X", "TCRγδ", "Total_ERK", "Cd115"]
    spare = ["DAPI-02", "Hoechst1", "Blank 3", "191Ir_DNA1", "Time", "FSC-A", "BC1", "Live/Dead", "Au", "Ce140Di"]
    facts = ["Unnamed: 0", "PatientID", "cell_area", "centroid_x", "centroid_y", "Eccentricity", "leiden", "UMAP1"]
    rng = np.random.default_rng(0)
    columns = {name: rng.random(20) for name in [*facts, *real, "170Er_CD4", *spare]} | {"n": range(20)}
    adata = read(save(columns))
    assert markers(adata) == [*real, "CD4"]
    assert set(facts) < set(adata.obs)
    assert adata.n_vars == len(real) + len(spare) + 2


def test_a_plain_table_of_several_statistics_and_a_flag(save):
    adata = read(
        save("Intensity_IntegratedIntensity_CD3,Intensity_MeanIntensity_CD3,CD4_max,CD4_mean,ok\n1,2,3,4,TRUE\n")
    )
    assert adata.to_df().to_dict("list") == {"CD3": [2], "CD4": [4]}
    assert adata.obs["ok"].dtype == bool


def test_each_guess_has_an_override(save):
    path = save("u,v,w,tag,area,DAPI,CD3,CD4\n1,2,5,a,3,4,5,6\n7,8,6,b,9,10,11,12\n")
    adata = read(path, xy=["v", "u"], sample_key="w", id_key="tag", markers=["area", "DAPI", "CD3"], exclude="CD3")
    assert (list(adata.var_names), markers(adata)) == (["area", "DAPI", "CD3", "CD4"], ["area", "DAPI"])
    assert adata.obsm["spatial"].tolist() == [[2, 1], [8, 7]]
    assert (list(adata.obs["sample"]), list(adata.obs["cell_id"])) == (["5", "6"], ["a", "b"])
    for keyword, value in {"markers": "cd3", "exclude": "cd3", "sample_key": "tags", "xy": ["tags", "u"]}.items():
        with pytest.raises(KeyError, match="close: '(CD3|tag)'"):
            read(path, **{keyword: value})


@pytest.mark.filterwarnings("ignore:Writing zarr v2")
def test_the_result_survives_h5ad_and_zarr(save, tmp_path):
    columns = {"Sample": ["a", None], "area/size": [1, 2], "_index": ["p", "q"], "HLA-A/B": [1, 2], "CD3": [3, 4]}
    adata = read([save(columns), save(columns | {"cell_id": ["u", "v"]}, "more.csv")])
    assert adata.X.dtype == np.float32
    assert adata.X.flags.c_contiguous
    adata.write_h5ad(tmp_path / "out.h5ad")
    adata.write_zarr(tmp_path / "out.zarr")
    for back in (anndata.read_h5ad(tmp_path / "out.h5ad"), anndata.read_zarr(tmp_path / "out.zarr")):
        assert back.obs.equals(adata.obs)
        assert back.uns["read"]["format_version"] == 1


def test_the_reader_imports_no_heavy_package():
    code = "from braque.io import read; import sys; print({'numba', 'scanpy', 'spatialdata'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
