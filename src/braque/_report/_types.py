"""What the cells are called so far, and the colours of the types."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from .._adata.cell_types import CONFIRMED
from .._adata.colours import type_colours
from .._adata.questions import SURE, Review
from .._naming.definitions import shipped_definitions
from .._naming.names import ARTEFACT
from .._naming.tree import UNCLEAR
from .._utils.palette import GREY, SPARE_COLOURS, USUAL_COLOURS, distinct_colours
from ._packing import MAX_NUMBER, packed_numbers

_STATUSES = ["doubtful", "sure", CONFIRMED]


def type_data(review: Review, rows: np.ndarray, key: str | None) -> dict[str, Any]:
    """Divide the clusters into parts whose cells have one type and status, and pack the part of each cell in `rows`."""
    profiles, types = review.profiles, review.types
    names = types.names.set_categories(list(dict.fromkeys([*types.names.categories, UNCLEAR, ARTEFACT])))
    names = names.fillna(UNCLEAR)
    names[types.artefact] = ARTEFACT
    is_sure = (review.cell_confidence >= SURE) & (names != UNCLEAR)
    statuses = np.where(types.confirmed | types.artefact, _STATUSES.index(CONFIRMED), is_sure)

    shape = (len(profiles.clusters) + 1, len(names.categories), len(_STATUSES))
    # Cells without a cluster wrap round to the last row.
    combinations = np.ravel_multi_index((profiles.groups.codes, names.codes, statuses), shape, mode="wrap")
    part_of_cell, present = pd.factorize(combinations, sort=True)
    if len(present) + len(profiles.clusters) > MAX_NUMBER:
        raise ValueError(f"obs[{profiles.groupby!r}] has too many groups for a report: {len(profiles.clusters):,}.")
    # In a cohort, each cell of the sample stands for several.
    weights = (profiles.sizes / np.maximum(profiles.groups.value_counts().to_numpy(), 1)).tolist()
    parts = [
        {"cluster": None}
        if cluster == len(profiles.clusters)
        else {
            "cluster": int(cluster),
            "type": names.categories[name],
            "status": _STATUSES[status],
            "size": int(size) * weights[cluster],
        }
        for cluster, name, status, size in zip(
            *np.unravel_index(present, shape), np.bincount(part_of_cell), strict=True
        )
    ]
    known = type_colours(profiles.adata, key, types.names.dropna().unique())
    return {
        "parts": parts,
        "partOfCell": packed_numbers(part_of_cell[rows]),
        "typeNames": list(dict.fromkeys(profile.name for profile in shipped_definitions().profiles)),
        "palette": {
            "known": list(known.items()),
            "usual": list(USUAL_COLOURS.items()),
            "spare": SPARE_COLOURS,
            # A cluster can get two new names: its own, and that of a gate.
            "further": list(islice(distinct_colours(), len(known) + 2 * len(profiles.clusters))),
            "grey": GREY,
        },
    }
