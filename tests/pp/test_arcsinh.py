import anndata as ad
import numpy as np
import pandas as pd
import pytest

import braque as bq


@pytest.fixture
def adata():
    var = pd.DataFrame({"is_marker": [True, False, True]}, index=["CD3", "DNA", "CD31"])
    return ad.AnnData(np.array([[0, 7, -10], [5, 8, 20]], np.float32), var=var)


@pytest.mark.parametrize("cofactor", [[5, 10], [5, 0, 10], {"CD31": 10, "CD3": 5}, pd.Series({"CD31": 10, "CD3": 5})])
def test_a_cofactor_per_marker(adata, cofactor):
    bq.pp.arcsinh(adata, cofactor=cofactor)
    np.testing.assert_allclose(adata.layers["arcsinh"], [[0, 7, -0.8813736], [0.8813736, 8, 1.4436355]], rtol=1e-6)
    assert list(adata.uns["arcsinh"]["markers"]) == ["CD3", "CD31"]
    assert list(adata.uns["arcsinh"]["cofactors"]) == [5, 10]


def test_one_cofactor_and_a_mask(adata):
    bq.pp.arcsinh(adata, cofactor=5, mask_obs=np.array([False, True]))
    np.testing.assert_allclose(adata.layers["arcsinh"], [[np.nan, 7, np.nan], [0.8813736, 8, 2.0947125]], rtol=1e-6)


def test_automatic_cofactors_follow_the_units_and_are_recorded(node):
    scaled = ad.AnnData(node.X * 1024, var=node.var)
    bq.pp.arcsinh(node)
    bq.pp.arcsinh(scaled)
    np.testing.assert_allclose(scaled.layers["arcsinh"], node.layers["arcsinh"], rtol=1e-4)
    np.testing.assert_allclose(np.sinh(node.layers["arcsinh"]) * node.uns["arcsinh"]["cofactors"], node.X, rtol=1e-4)


@pytest.mark.parametrize(
    ("cofactor", "error", "message"),
    [
        (0, ValueError, "above 0"),
        ([5, np.nan], ValueError, "not for 'CD31'"),
        ([1, 2, 3, 4], ValueError, "4 cofactors for 2"),
        ("five", ValueError, "auto"),
        ({"CD3": 5}, KeyError, "cofactor for 'CD31'"),
    ],
)
def test_bad_cofactors(adata, cofactor, error, message):
    with pytest.raises(error, match=message):
        bq.pp.arcsinh(adata, cofactor=cofactor)
    assert not adata.layers
