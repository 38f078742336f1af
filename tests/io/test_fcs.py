import flowio
import numpy as np
import pytest

from braque.io import read

TRUE = np.array([[100.0, 0.0], [10.0, 50.0]])
SPILLED = TRUE @ [[1, 0.5], [0.25, 1]]


@pytest.fixture
def fcs(tmp_path):
    def write(events, channels, labels=None, **keywords):
        path = tmp_path / "tube.fcs"
        with path.open("wb") as file:
            flowio.create_fcs(file, np.ravel(events).tolist(), channels, labels, keywords)
        return path

    return write


def test_spillover_is_undone_once(fcs, tmp_path):
    path = fcs(SPILLED, ["B-A", "R-A"], ["CD3", "CD4"], spillover="2,R-A,B-A,1,0.25,0.5,1")
    adata = read(path)
    np.testing.assert_allclose(adata.X, TRUE, atol=1e-5)
    assert adata.uns["read"]["compensated"]
    np.testing.assert_array_equal(read(path, compensate=False).X, SPILLED)
    adata.write_h5ad(tmp_path / "tube.h5ad")
    np.testing.assert_array_equal(read(tmp_path / "tube.h5ad").X, adata.X)


def test_channels_exported_as_compensated_are_left_alone(fcs):
    adata = read(fcs(TRUE, ["Comp-B-A", "Comp-R-A"], spillover="2,B-A,R-A,1,0.5,0.25,1"))
    np.testing.assert_array_equal(adata.X, TRUE)
    assert not adata.uns["read"]["compensated"]


@pytest.mark.parametrize("matrix", ["2,B-A,R-A,1,1,1,1", "2,B-A,V-A,1,0.5,0,1", "2,B-A,R-A,1,0.5"])
def test_an_unusable_matrix_is_refused(fcs, matrix):
    with pytest.raises(ValueError, match="compensate=False"):
        read(fcs(TRUE, ["B-A", "R-A"], spillover=matrix))


@pytest.mark.parametrize(
    ("channels", "labels", "markers"),
    [
        (["Time", "FSC-A", "B-A", "R-A"], None, ["B-A", "R-A"]),
        (["B-A", "R-A", "V-A", "Y-A"], ["CD3", "CD3", "CD4", ""], ["B-A", "R-A", "CD4"]),
        (["B-A", "B-H", "B-W", "SSC-A"], ["CD3", "CD3", "CD3", "side"], ["CD3"]),
        (["B-A", "Comp-B-A", "R-A", "Comp-R-A"], ["CD3", "CD3", "CD4", "CD4"], ["CD3", "CD4"]),
        (["Er170Di", "Ir191Di", "Ce140Di", "Pd104Di"], ["170Er_CD3", "191Ir", "140Ce", "104Pd_CD45"], ["CD3", "CD45"]),
    ],
)
def test_markers_are_named_by_label_or_else_by_channel(fcs, channels, labels, markers):
    var = read(fcs(np.ones((2, 4)), channels, labels)).var
    assert (len(var), list(var.index[var["is_marker"]])) == (4, markers)


def test_positions_stored_as_channels(fcs):
    adata = read(fcs([[7, 1, 2, 3]], ["cell_id", "x", "y", "cyc001_ch002"], ["cell_id", "x", "y", "CD3"]))
    assert (list(adata.var_names), adata.obsm["spatial"].tolist(), list(adata.obs["cell_id"])) == (
        ["CD3"],
        [[1, 2]],
        [7],
    )


def test_a_file_cut_short_is_refused(fcs):
    path = fcs(TRUE, ["B-A", "R-A"])
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match="tube.fcs"):
        read(path)
