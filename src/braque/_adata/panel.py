"""What is known of the markers: from the user's panel table if one was read, else from the shipped one."""

from collections.abc import Iterable

import pandas as pd
from anndata import AnnData

from .._naming.definitions import Definitions
from .._naming.panel_types import PanelTypes
from .._naming.vocabulary import Spellings, shipped_panel
from .labels import as_names, chosen_groups
from .records import is_record, load
from .selection import Markers

KEY, STEP = "panel", "io.read_panel"


def spellings_of(adata: AnnData) -> Spellings:
    """Return the spellings that hold for this AnnData."""
    return Spellings(_own_panel(adata))


def panel_of(adata: AnnData, markers: Iterable[str]) -> pd.DataFrame:
    """Return each marker's `name`, `meaning`, `diagnostic` and `state`. Only the user's panel renames a marker."""
    own, spellings, markers = _own_panel(adata), spellings_of(adata), list(markers)

    def rows_in(panel: pd.DataFrame) -> pd.DataFrame:
        names = spellings.match(markers, panel["name"])
        by_name = panel.drop_duplicates("name").set_index("name", drop=False)
        return by_name.reindex([names.get(marker) for marker in markers]).set_axis(markers)

    known = rows_in(shipped_panel())
    names = known.index.to_series()
    meanings = known["meaning"].fillna("")
    diagnostic = known["diagnostic"].eq(True)
    state = known["state"]
    if own is not None:
        given = rows_in(own)
        official = given["name"].fillna(names)
        names = official.mask(official.duplicated(keep=False), names)
        meanings = given["meaning"].where(given["meaning"].fillna("") != "", meanings)
        diagnostic = given["diagnostic"].eq(True) if own["diagnostic"].any() else diagnostic
        state = given["state"].fillna(state)
    state = state.fillna(False).astype(bool)
    return pd.DataFrame({"name": names, "meaning": meanings, "diagnostic": diagnostic, "state": state})


def panel_types(adata: AnnData, markers: list[str], definitions: Definitions) -> PanelTypes:
    """Return the definitions of types as they stand on some of an AnnData's markers."""
    return PanelTypes(definitions, markers, panel_of(adata, markers)["state"].to_numpy(), spellings_of(adata))


def chosen_markers(adata: AnnData, wanted: Markers, known: Iterable[str], what: str) -> dict[str, str]:
    """Check a user's choice of markers, in any spelling; None chooses all. Returns each one's name in the panel."""
    known = list(known)
    names = known if wanted is None else as_names(wanted)
    own = spellings_of(adata).match(names, known)
    chosen = chosen_groups(pd.Categorical([], known), [own.get(name, name) for name in names], what)
    return panel_of(adata, known)["name"][chosen].to_dict()


def _own_panel(adata: AnnData) -> pd.DataFrame | None:
    if not is_record(adata.uns.get(KEY)):
        return None
    table = load(adata, KEY, STEP)["table"]
    # Format 1 has no states, which leaves them to the shipped panel.
    table = table.assign(state=table.get("state", pd.NA))
    return table.astype({"name": str, "spellings": str, "meaning": str, "state": "boolean"})
