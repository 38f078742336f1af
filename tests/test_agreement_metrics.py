import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import braque as bq

LABELS = ["T", "T", "T", "B", "B", "NK", "junk", "junk", None]
CLUSTERS = ["0", "0", "noise", "0", "1", "2", "2", "2", "1"]


def test_hand_computed_scores():
    named = bq.metrics.majority_labels(LABELS, CLUSTERS, ignore=["junk"])
    assert named.add_categories("-").fillna("-").tolist() == ["T", "T", "-", "T", "B", "NK", "NK", "NK", "B"]
    scores = bq.metrics.f1_by_label(LABELS, CLUSTERS, ignore=["junk"])
    assert scores["f1"].to_dict() == pytest.approx({"T": 2 / 3, "B": 2 / 3, "NK": 1})
    assert bq.metrics.macro_f1(LABELS, CLUSTERS, ignore=["junk"]) == pytest.approx(7 / 9)
    assert bq.metrics.rare_f1(LABELS, CLUSTERS, ignore=["junk"], below=0.2) == 1
    assert np.isnan(bq.metrics.rare_f1(LABELS, CLUSTERS))
    assert bq.metrics.ami(["a", "a", "b", "b", "junk"], [1, 1, 0, 0, 0], ignore=["junk"]) == pytest.approx(1)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 7)), min_size=1, max_size=60))
def test_macro_f1_agrees_with_scikit_learn(cells):
    labels, clusters = np.array(cells).T
    named = [np.bincount(labels[clusters == cluster]).argmax() for cluster in clusters]
    assert bq.metrics.macro_f1(labels, clusters) == pytest.approx(f1_score(labels, named, average="macro"))


def test_lengths_must_match():
    with pytest.raises(ValueError, match="9 labels but 2"):
        bq.metrics.macro_f1(LABELS, [0, 1])
