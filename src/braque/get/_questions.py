"""`get.questions`."""

import pandas as pd
from anndata import AnnData

from .._adata.profiles import Profiles
from .._adata.questions import Review
from .._utils.docs import shared_docs
from .._utils.messages import require_between


@shared_docs
def questions(
    adata: AnnData,
    n: int = 10,
    *,
    groupby: str | None = None,
    key: str = "rank_markers",
    cell_type_key: str | None = None,
) -> pd.DataFrame:
    """Return the groups of cells whose names would help most.

    A question is on the cells of one cluster that share a suggestion, so an answer leaves the rest of a mixed cluster
    open. It confirms those cells, and revises the suggestions for like ones. Questions are chosen one after another,
    each for the most doubtful cells that it stands for and that no earlier one does.

    Parameters
    ----------
    adata
        A result of :func:`braque.run`, with or without :func:`braque.tl.annotate`.
    n
        How many questions to ask. Confirmed cells are not asked about, so there may be fewer.
    groupby
        The column of `obs` that holds the groups. By default those that were ranked.
    key
        The name of the ranking in `uns`.
    cell_type_key
        The `key_added` of :func:`braque.tl.annotate`, if the cells were named more than once.

    Returns
    -------
    A row per question, the best first. `cluster` is its key for the `names` of :func:`braque.tl.annotate`: `"17"` for a
    whole cluster, or `"17: B cell"` for those of its cells that were first suggested to be B cells. Then come its
    `n_cells`, the commonest `suggestion` among them, their mean `confidence`, the `reason` for asking, and their
    `evidence` and `runner_up`, as in :func:`braque.get.clusters`.

    Examples
    --------
    >>> adata = bq.run(bq.datasets.lymph_node(500, 20), copy=True)
    >>> first = bq.get.questions(adata, n=3)["cluster"][0]
    >>> bq.tl.annotate(adata, names={first: "Reticular cell"})
    >>> first in bq.get.questions(adata)["cluster"].tolist()
    False
    """
    require_between("n", n, 1)
    review = Review(Profiles(adata, key, groupby=groupby), cell_type_key)
    asked = review.questions(n).reset_index(drop=True)
    return asked.join(review.evidence(asked["cluster"])[["evidence", "runner_up"]], on="cluster")


@shared_docs
def question_cells(
    adata: AnnData, *, groupby: str | None = None, key: str = "rank_markers", cell_type_key: str | None = None
) -> pd.Series:
    """Tell for each cell which question it belongs to, so that you can look at the cells before you answer.

    Parameters
    ----------
    adata, groupby, key, cell_type_key
        As for :func:`braque.get.questions`.

    Returns
    -------
    For each cell, a `cluster` of :func:`braque.get.questions`. It is missing for cells that have no cluster.

    Examples
    --------
    >>> adata = bq.run(bq.datasets.lymph_node(500, 20), copy=True)
    >>> first = bq.get.questions(adata).iloc[0]
    >>> bool((bq.get.question_cells(adata) == first["cluster"]).sum() == first["n_cells"])
    True
    """
    keys = Review(Profiles(adata, key, groupby=groupby), cell_type_key).groups.of_cells()
    return pd.Series(keys, adata.obs_names, name="question")
