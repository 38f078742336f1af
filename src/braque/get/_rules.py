"""`get.rules`."""

import pandas as pd

from .._naming.definitions import SHIPPED_PROFILES
from .._utils.docs import shared_docs


@shared_docs
def rules() -> pd.DataFrame:
    """Return the shipped rules, as a start for your own.

    They cover human and mouse, blood and tissue. They were written by a language model, and no pathologist has checked
    them.

    Returns
    -------
    A row per definition of a `type`: its `parent`; its `positive`, `negative` and `supporting` markers; the markers
    that it stands in for, `unless_measured`; and, in its first row, its `cell_ontology` ID.

    Examples
    --------
    >>> rules = bq.get.rules()
    >>> rules.loc[rules["type"] == "CD8 T cell", ["parent", "positive", "negative"]].iloc[0].tolist()
    ['T cell', 'CD8', 'CD4']
    >>> rules.to_csv("types.csv", index=False)
    """
    return pd.read_csv(SHIPPED_PROFILES, keep_default_na=False)
