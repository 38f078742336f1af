"""`get.clusters`."""

import pandas as pd
from anndata import AnnData

from .._adata.profiles import Profiles
from .._utils.docs import shared_docs


@shared_docs
def clusters(
    adata: AnnData,
    *,
    groupby: str | None = None,
    key: str = "rank_markers",
    cell_type_key: str | None = None,
    sample_key: str | None = None,
) -> pd.DataFrame:
    """Return a row per cluster: its name, the evidence for it, and the reasons to doubt it.

    Parameters
    ----------
    adata
        A result of :func:`braque.tl.rank_markers_effect_size`. If :func:`braque.tl.annotate` has not been run, the
        names are those that it would suggest.
    groupby
        The column of `obs` that holds the groups, such as `"braque_sub"` or `"braque_family"`. By default those that
        were ranked.
    key
        The name of the ranking in `uns`.
    cell_type_key
        The `key_added` of :func:`braque.tl.annotate`, if the clusters were named more than once.
    {sample_key}

    Returns
    -------
    A table indexed by cluster. `cell_type` is the commonest name among its `n_cells`, and `n_confirmed` of them are
    confirmed under it. `status` is `"confirmed"` once every cell is, `confirmed` lists all confirmed names that it
    holds, and `artefact` says whether most cells are marked. Then come braque's `suggestion`, `evidence`,
    `runner_up` and `runner_up_evidence`, the `family`, and `flags`, which are joined by `"; "`.

    Examples
    --------
    >>> adata = bq.run(bq.datasets.lymph_node(500, 20), copy=True)
    >>> set(bq.get.clusters(adata)["status"])
    {'suggested'}
    """
    profiles = Profiles(adata, key, sample_key, groupby)
    flags = pd.Series(profiles.flags()).map("; ".join)
    return profiles.names(cell_type_key).assign(family=profiles.families, flags=flags)
