"""`io.read_panel`."""

from anndata import AnnData

from ..._adata.panel import KEY, STEP
from ..._adata.records import is_users, store
from ..._adata.selection import is_marker
from ..._naming.vocabulary import Spellings, parse_panel
from ..._tables.spreadsheet import Table
from ..._utils.docs import shared_docs
from ..._utils.messages import listed, log


@shared_docs
def read_panel(adata: AnnData, path: Table, *, copy: bool = False) -> AnnData | None:
    """Give markers their official names, meanings and diagnostic flags, for naming, the plots and the report.

    Case, spaces and punctuation do not count in a marker's name, and common synonyms are known, so that `PD-1`, `pd1`
    and `CD279` meet. `var_names` stay as they are.

    Parameters
    ----------
    {adata}
    path
        A file or DataFrame with the column `marker`, and any of `name` (the official one), `spellings` (separated by
        `;`), `meaning`, `diagnostic` (yes or no) and `state` (yes for a marker of a cell's state rather than its type;
        if blank, as in the shipped table).
    {copy}

    Returns
    -------
    The new AnnData if `copy`, else None. Sets:

    `uns["panel"]`
        The `table`, which :func:`braque.get.panel` shows by marker.

    Examples
    --------
    >>> adata = bq.datasets.lymph_node(500, 20)
    >>> bq.io.read_panel(adata, pd.DataFrame({"marker": ["MKI67"], "meaning": ["proliferation"]}))
    >>> bq.get.panel(adata).loc["Ki67", "meaning"]
    'proliferation'
    """
    if is_users(adata, f"uns/{KEY}"):
        raise ValueError(f"uns[{KEY!r}] exists, and braque did not write it. Rename it first.")
    table = parse_panel(path)
    found = Spellings(table).match(adata.var_names, table["name"])
    if not found:
        raise ValueError(f"The panel lists {listed(table['name'])}, but the data has {listed(adata.var_names)}.")
    if unlisted := [marker for marker in adata.var_names[is_marker(adata)] if marker not in found]:
        log.warning("Not in the panel: %s", listed(unlisted, 100))
    return store(adata, KEY, step=STEP, params={}, fields={"table": table}, copy=copy)
