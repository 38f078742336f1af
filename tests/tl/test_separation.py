import numpy as np
import pytest
from scipy import sparse

import braque as bq

VALUES = np.array([[0.0], [2], [10], [12], [500], [600], [np.nan]])
CLUSTERS = ["0", "0", "1", "1", "noise", None, "0"]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
def test_scores_leave_out_noise_and_missing_cells(convert):
    assert bq.metrics.calinski_harabasz(convert(VALUES), CLUSTERS) == pytest.approx((100 / 1) / (4 / 2))
    assert bq.metrics.davies_bouldin(convert(VALUES), CLUSTERS) == pytest.approx((1 + 1) / 10)


@pytest.mark.parametrize(("clusters", "message"), [(["0"] * 6 + ["noise"], "two clusters"), (["0", "1"], "a row for")])
def test_bad_clusters(clusters, message):
    with pytest.raises(ValueError, match=message):
        bq.metrics.davies_bouldin(VALUES, clusters)
