"""What each cell is: the columns of `obs` that hold its type, its status and its artefact mark.

Beside them, `obs["cell_type_assigned"]` keeps the name that braque last gave each cell. A cell whose type differs from
it was named by a person, so an edit in pandas is noticed even after subsetting, concatenating or saving.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._naming.names import ARTEFACT
from .._utils.messages import listed
from .labels import clustering_id, groups_of, label_cells
from .records import COMMON_FIELDS, Record, claim, records_of, store
from .selection import obs_column

STEP = "tl.annotate"
DEFAULT_KEY = "cell_type"
SUGGESTED = "suggested"
CONFIRMED = "confirmed"
LIKELY_ARTEFACT = "likely_artefact"


@dataclass(frozen=True)
class CellTypes:
    """An entry per cell in each field. Methods return a changed copy."""

    names: pd.Categorical
    confirmed: np.ndarray
    own: np.ndarray
    """Whether a person named this very cell. Other confirmed cells took a person's name from a reference."""
    artefact: np.ndarray

    @classmethod
    def read(cls, adata: AnnData, key: str) -> CellTypes:
        """Read the types in `obs[key]`. If braque never wrote that column, all of its names are a person's."""
        names = _text(obs_column(adata, key))
        has_name = names.codes >= 0
        marked_confirmed = np.zeros(adata.n_obs, bool)
        if f"{key}_status" in adata.obs:
            marked_confirmed = adata.obs[f"{key}_status"].isin([CONFIRMED]).to_numpy()
        if f"{key}_assigned" in adata.obs:
            own = has_name & ~_equal(names, _text(adata.obs[f"{key}_assigned"]))
        else:
            own = has_name & (marked_confirmed | _edited(adata, names, records_of(adata, STEP).get(key)))
        return cls(names, own | (has_name & marked_confirmed), own, artefacts_of(adata))

    @classmethod
    def unnamed(cls, adata: AnnData) -> CellTypes:
        """Start with no names, and with the artefact marks that there are."""
        nobody = np.zeros(adata.n_obs, bool)
        return cls(_repeated(None, adata.n_obs), nobody, nobody, artefacts_of(adata))

    @property
    def status(self) -> pd.Categorical:
        """Whether each name is suggested or confirmed."""
        return pd.Categorical.from_codes(np.where(self.names.codes < 0, -1, self.confirmed), [SUGGESTED, CONFIRMED])

    def has_words_of(self, other: CellTypes) -> bool:
        """Tell whether the confirmed names and the marks are those of another state of the same cells."""
        same_cells = np.array_equal(self.confirmed, other.confirmed) and np.array_equal(self.artefact, other.artefact)
        return same_cells and bool(_equal(self.names, other.names)[self.confirmed].all())

    def take(self, rows: np.ndarray) -> CellTypes:
        """Return the entries of these rows. A row of -1 gives a cell without a name."""
        found = rows >= 0
        names = self.names.take(rows, allow_fill=True)
        return CellTypes(names, self.confirmed[rows] & found, self.own[rows] & found, self.artefact[rows] & found)

    def confirm(self, cells: np.ndarray, names: str | pd.Categorical, artefact: bool | np.ndarray = False) -> CellTypes:
        """Give the cells in a mask a person's name, or names, and mark or unmark them as artefacts."""
        names = _repeated(names, len(cells)) if isinstance(names, str) else names
        return CellTypes(
            _where(cells, names, self.names),
            self.confirmed | cells,
            self.own | cells,
            np.where(cells, artefact, self.artefact),
        )

    def withdraw(self, cells: np.ndarray) -> CellTypes:
        """Take back the names and marks of the cells in a mask."""
        names = _where(cells, _repeated(None, len(cells)), self.names)
        return CellTypes(names, self.confirmed & ~cells, self.own & ~cells, self.artefact & ~cells)

    def adopt(self, other: CellTypes, cells: np.ndarray) -> CellTypes:
        """Within a mask, take the confirmed names and the marks of the same cells in another result."""
        adopted = self.confirm(cells & other.confirmed, other.names, other.artefact)
        return replace(adopted, artefact=adopted.artefact | (cells & other.artefact))

    def suggest(self, names: pd.Categorical) -> CellTypes:
        """Give suggestions to the cells that are not confirmed."""
        return replace(self, names=_where(self.confirmed, self.names, names))

    def inherit(self, names: pd.Categorical, confirmed: np.ndarray, artefact: np.ndarray) -> CellTypes:
        """Take a reference's names. They yield to these cells' own, and its suggestions to any confirmed name."""
        renamed = confirmed & ~self.own
        return replace(
            self,
            names=_where(renamed | ~self.confirmed, names, self.names),
            confirmed=self.confirmed | confirmed,
            # An inherited mark goes with the inherited name. Any other was set by a person, here.
            artefact=np.where(renamed & self.confirmed, artefact, self.artefact | (artefact & ~self.own)),
        )

    def outputs(
        self, adata: AnnData, key: str, first: Sequence[str] = (), confidence: np.ndarray | None = None
    ) -> dict[str, Any]:
        """Return the columns to store. Types are ordered from the commonest down, after those in `first`.

        `confidence` is that of the suggestions.
        """
        counts = self.names.value_counts().sort_values(ascending=False, kind="stable")
        names = self.names.set_categories(list(dict.fromkeys([*first, *counts.index[counts > 0]])))
        assigned = pd.Categorical.from_codes(np.where(self.own, -1, names.codes), names.categories)
        columns = {f"obs/{key}": names, f"obs/{key}_status": self.status, f"obs/{key}_assigned": assigned}
        if confidence is not None:
            unconfirmed = np.where(names.codes < 0, np.nan, confidence)
            columns[f"obs/{key}_confidence"] = np.where(self.confirmed, 1, unconfirmed).astype(np.float32)
        if ARTEFACT not in adata.obs or _holds_marks(adata.obs[ARTEFACT]):
            return columns | {f"obs/{ARTEFACT}": self.artefact}
        if self.artefact.any():
            raise ValueError(f"obs[{ARTEFACT!r}] holds something other than True and False. Rename it to mark cells.")
        return columns


def write_types(adata: AnnData, key: str, types: CellTypes, **changed_fields: Any) -> None:
    """Replace the columns under `key`, keeping the order of its types and what its record says of the clusters."""
    record = records_of(adata, STEP)[key]
    fields = {name: record[name] for name in record.keys() - COMMON_FIELDS} | changed_fields
    before = _text(adata.obs[key])
    emptied = set(before.unique()) - set(types.names.unique())
    order = [name for name in before.categories if name not in emptied]
    outputs = types.outputs(adata, key, order, adata.obs.get(f"{key}_confidence"))
    if f"obs/{LIKELY_ARTEFACT}" in record["outputs"] and LIKELY_ARTEFACT in adata.obs:
        outputs[f"obs/{LIKELY_ARTEFACT}"] = adata.obs[LIKELY_ARTEFACT].to_numpy()
    store(adata, key, step=STEP, params=record["params"], fields=fields, outputs=outputs)


def type_keys(adata: AnnData) -> list[str]:
    """List the columns of `obs` that hold braque's types. `anndata.concat` keeps those, though not their records."""
    recorded = records_of(adata, STEP)
    return [
        key
        for key in adata.obs.columns
        if key in recorded or (f"{key}_status" in adata.obs and f"{key}_assigned" in adata.obs)
    ]


def types_key(adata: AnnData, cell_type_key: str | None) -> str | None:
    """Return the column of types to show or export: the one asked for, or else braque's. None if there is none."""
    if cell_type_key is not None:
        return str(obs_column(adata, cell_type_key).name)
    keys = type_keys(adata)
    if len(keys) > 1 and DEFAULT_KEY not in keys:
        raise ValueError(f"There are several sets of names: {listed(keys)}. Choose with cell_type_key=.")
    return DEFAULT_KEY if DEFAULT_KEY in keys else next(iter(keys), None)


def claim_types(adata: AnnData, key_added: str | None, default: str = DEFAULT_KEY) -> tuple[str, CellTypes]:
    """Return the key to write types under, and what is known of the cells there so far."""
    key = default if key_added is None else key_added
    if key in type_keys(adata):
        return key, CellTypes.read(adata, key)
    claim(adata, key_added, default, "obs/{}", "obs/{}_status", "obs/{}_assigned", "obs/{}_confidence")
    if key in adata.uns and key not in records_of(adata, STEP):
        raise ValueError(f"uns[{key!r}] holds something other than cell types. Pass another key_added.")
    return key, CellTypes.unnamed(adata)


def artefacts_of(adata: AnnData) -> np.ndarray:
    """Tell which cells are marked as artefacts. Without a column of marks, those are the cells of that name."""
    if ARTEFACT not in adata.obs:
        return adata.obs[type_keys(adata)].isin([ARTEFACT]).to_numpy().any(axis=1)
    if not _holds_marks(adata.obs[ARTEFACT]):
        return np.zeros(adata.n_obs, bool)
    return adata.obs[ARTEFACT].to_numpy(bool, na_value=False)


def described_groups(adata: AnnData, key: str) -> pd.Categorical:
    """Return the groups that a ranking describes. A type leaves out its artefacts, unless it has no other cells."""
    groups = groups_of(adata, key)
    if key not in type_keys(adata) or not (marked := artefacts_of(adata)).any():
        return groups
    has_others = np.isin(groups.codes, np.unique(groups.codes[~marked]))
    return pd.Categorical.from_codes(np.where(marked & has_others, -1, groups.codes), groups.categories)


def _holds_marks(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) == "boolean"


def _edited(adata: AnnData, names: pd.Categorical, record: Record | None) -> np.ndarray:
    """Tell which names braque did not write, where there is no column of those that it did."""
    if record is None:
        return np.ones(adata.n_obs, bool)
    groupby = record["params"]["groupby"]
    if record.get("names_follow_table") and groupby in adata.obs:
        clustering = records_of(adata).get(groupby, {})
        same_clusters = {clustering_id(adata, groupby), clustering.get("origin", clustering.get("labels_fingerprint"))}
        if record["clustering"] in same_clusters:
            table = record["table"].astype({"cluster": str, "cell_type": str}).set_index("cluster")
            return ~_equal(names, label_cells(table["cell_type"], groups_of(adata, groupby)))
    return ~names.isin(list(record["labels"]))


def _text(column: pd.Series) -> pd.Categorical:
    """Read a column as text categories, in which empty text is no name."""
    values = pd.Categorical(column)
    texts = pd.Series(values.categories.map(str), values.categories, dtype=object)
    return label_cells(texts[texts != ""], values)


def _repeated(name: str | None, n_cells: int) -> pd.Categorical:
    if name is None:
        return pd.Categorical.from_codes(np.full(n_cells, -1, np.int8), pd.Index([], object))
    return pd.Categorical.from_codes(np.zeros(n_cells, np.int8), [name])


def _where(mask: np.ndarray, chosen: pd.Categorical, other: pd.Categorical) -> pd.Categorical:
    categories = pd.Index(list(dict.fromkeys([*other.categories, *chosen.categories])), object)
    codes = np.where(mask, chosen.set_categories(categories).codes, other.set_categories(categories).codes)
    return pd.Categorical.from_codes(codes, categories)


def _equal(names: pd.Categorical, others: pd.Categorical) -> np.ndarray:
    return names.codes == others.set_categories(names.categories).codes
