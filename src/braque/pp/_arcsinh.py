"""`pp.arcsinh`."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._adata.labels import as_names
from .._adata.records import claim, store
from .._adata.selection import Markers, Mask, place_of, select
from .._adata.steps import default_source
from .._core.arcsinh import choose_cofactors, compress
from .._utils.docs import shared_docs
from .._utils.messages import listed, require_choice, require_known

type Cofactor = float | Mapping[str, float] | pd.Series | Sequence[float] | np.ndarray | Literal["auto"]


@shared_docs
def arcsinh(
    adata: AnnData,
    *,
    cofactor: Cofactor = "auto",
    layer: str | None = None,
    markers: Markers = None,
    mask_obs: Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Transform values with `arcsinh(x / cofactor)`, which is linear near 0 and logarithmic far from it.

    Parameters
    ----------
    {adata}
    cofactor
        One number (5 is usual for mass cytometry, 150 for flow); a dict by marker; a list, in the order of `markers` if
        that is given, else of `var_names`; or `"auto"`, which chooses from the values and leaves out constant markers.
    layer
        The layer to read; by default `X`, without any gains that were fitted.
    markers
        The markers to use. By default `var["is_marker"]` if present, else all.
    {mask_obs}
    key_added
        The name of the layer and of the record; by default `"arcsinh"`.
    {copy}

    Returns
    -------
    The new AnnData if `copy`, else None. Sets:

    `layers["arcsinh"]`
        Transformed values. Other markers keep their input values; cells that were not chosen are NaN.
    `uns["arcsinh"]`
        `markers`, and their `cofactors` in the same order.

    Examples
    --------
    >>> adata = bq.datasets.lymph_node(500, 20)
    >>> bq.pp.arcsinh(adata, markers=["CD8", "CD3"], cofactor=[5, 150])
    >>> adata.uns["arcsinh"]["markers"].tolist(), adata.uns["arcsinh"]["cofactors"].tolist()
    (['CD3', 'CD8'], [150.0, 5.0])
    """
    if automatic := isinstance(cofactor, str):
        require_choice("cofactor, if it is text,", cofactor, ["auto"])
    key = claim(adata, key_added, "arcsinh", "layers/{}")
    chosen = select(
        adata,
        place_of(layer, default=default_source(adata, "pp.arcsinh")),
        markers=markers,
        mask_obs=mask_obs,
        keep_incomplete=True,
        keep_constant=not automatic,
    )
    if automatic:
        cofactors = choose_cofactors(chosen.values)
    else:
        list_orders = [chosen.markers if markers is None else as_names(markers), list(adata.var_names)]
        cofactors = _per_marker(cofactor, chosen.markers, list_orders)
    return store(
        adata,
        key,
        step="pp.arcsinh",
        params={"automatic": automatic},
        fields={**chosen.fields, "cofactors": cofactors},
        outputs={f"layers/{key}": chosen.as_layer(adata, compress(chosen.values, cofactors))},
        copy=copy,
    )


def _per_marker(cofactor: Cofactor, markers: list[str], list_orders: list[list[str]]) -> np.ndarray:
    """Return the cofactors of `markers`. A list follows the first of `list_orders` that has its length."""
    if isinstance(cofactor, Mapping | pd.Series):
        by_name = {str(name): value for name, value in cofactor.items()}
    elif not np.ndim(cofactor):
        by_name = dict.fromkeys(markers, cofactor)
    elif order := next((names for names in list_orders if np.shape(cofactor) == (len(names),)), None):
        by_name = dict(zip(order, np.asarray(cofactor), strict=True))
    else:
        raise ValueError(f"There are {np.size(cofactor)} cofactors for {len(markers)} markers.")
    require_known(markers, by_name, "cofactor for")
    cofactors = np.array([by_name[marker] for marker in markers], np.float64)
    if (bad := ~(np.isfinite(cofactors) & (cofactors > 0))).any():
        raise ValueError(
            f"A cofactor must be a finite number above 0, and is not for {listed(np.array(markers)[bad])}."
        )
    return cofactors
