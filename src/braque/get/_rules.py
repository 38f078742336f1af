"""`get.rules`."""

import pandas as pd

from .._naming.definitions import SHIPPED_PROFILES
from .._utils.docs import shared_docs


@shared_docs
def rules() -> pd.DataFrame:
    """Return the shipped profiles of types, as a start for your own.

    They cover human and mouse, blood and tissue. They were written by a language model, and no pathologist has checked
    them.

    Returns
    -------
    A row per profile of a `type`: its `parent`; its `species`, if it holds for only one; the markers that it has
    `always`, `often`, `sometimes` or `never`; how common it is `in_tissue` and `in_suspension`; and, in its first row,
    its `cell_ontology` ID.

    Examples
    --------
    >>> rules = bq.get.rules()
    >>> rules.loc[rules["type"] == "CD8 T cell", ["parent", "always", "never"]].iloc[0].tolist()
    ['T cell', 'CD8, CD8b', 'CD4']
    >>> rules.to_csv("types.csv", index=False)
    """
    return pd.read_csv(SHIPPED_PROFILES, keep_default_na=False)
