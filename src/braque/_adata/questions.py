"""What a person should be asked, and how far their answers reach."""

from functools import cached_property

import numpy as np
import pandas as pd

from .._naming.questions import best_questions
from .._naming.tree import UNCLEAR
from .cell_types import STEP, CellTypes, types_key
from .groups import Groups
from .profiles import Profiles
from .records import records_of

# A suggestion of at least this confidence counts as sure.
SURE = 0.8


class Review:
    """The state of naming of some ranked clusters. It works before `tl.annotate` too, and writes nothing."""

    def __init__(self, profiles: Profiles, cell_type_key: str | None = None) -> None:
        self.profiles = profiles
        self._key = types_key(profiles.adata, cell_type_key)
        self._naming = profiles.naming(self._key)

    @cached_property
    def _cells(self) -> tuple[CellTypes, np.ndarray]:
        adata = self.profiles.adata
        types = CellTypes.unnamed(adata) if self._key is None else CellTypes.read(adata, self._key)
        if self._key in records_of(adata, STEP) and f"{self._key}_confidence" in adata.obs:
            confidence = adata.obs[f"{self._key}_confidence"].to_numpy()
        else:
            suggested = self._naming.suggested(self._naming.classifier)
            confidence = suggested.confidence
            types = types.suggest(suggested.names) if self._key is None else types
        return types, np.where(types.confirmed, 1, np.nan_to_num(confidence))

    @property
    def types(self) -> CellTypes:
        """Each cell's name: the stored one, or else what would be suggested."""
        return self._cells[0]

    @property
    def cell_confidence(self) -> np.ndarray:
        """Each cell's confidence: 1 if it is confirmed, and 0 if it is unclear or has no name."""
        return self._cells[1]

    @cached_property
    def confidence(self) -> pd.Series:
        """The mean confidence of each cluster's cells. Confirmed ones count 1, and unclear ones 0."""
        means = pd.Series(self.cell_confidence).groupby(self.profiles.groups, observed=False).mean()
        return means.fillna(0).set_axis(self.profiles.clusters)

    @cached_property
    def groups(self) -> Groups:
        """The groups that can be asked about."""
        return Groups(self._naming)

    @cached_property
    def followers(self) -> dict[str, dict[str, float]]:
        """For each cluster, the others that its answer passes to, with the similarity of their largest groups."""
        groups, clusters = self.groups, np.array(self.profiles.clusters)
        largest = pd.Series(groups.sizes).groupby(groups.clusters).idxmax().to_numpy()
        labels, weights = clusters[groups.clusters[largest]].tolist(), groups.reach[largest][:, largest].toarray()
        return {cluster: {} for cluster in self.profiles.clusters} | {
            cluster: {labels[other]: float(row[other]) for other in np.flatnonzero(row)}
            for cluster, row in zip(labels, weights, strict=True)
        }

    def questions(self, n: int) -> pd.DataFrame:
        """Return the `n` unconfirmed groups whose answers would help most, the best first, indexed by cluster."""
        groups, types, cells = self.groups, self.types, self._naming.chosen.cells
        # In a cohort, each cell of the sample stands for several.
        scales = self.profiles.sizes.to_numpy() / np.maximum(self.profiles.groups.value_counts().to_numpy(), 1)
        sizes = np.round(groups.sizes * scales[groups.clusters]).astype(np.int64)
        confidence = np.bincount(groups.codes, self.cell_confidence[cells]) / groups.sizes
        answered = np.bincount(groups.codes, types.confirmed[cells]) == groups.sizes
        order = best_questions(groups.reach, groups.suggestions, confidence, sizes, answered, n)
        names = self._names.categories[groups.counts(self._names).argmax(axis=1)]
        rows, followers = [], (groups.reach > 0) @ sizes
        for group in order:
            is_part = groups.keys[group] == groups.full_keys[group]
            whose = f"{sizes[group]:,} of the cluster's cells" if is_part else "its cells"
            reason = _reason(whose, names[group], confidence[group], followers[group])
            rows.append((groups.keys[group], sizes[group], names[group], confidence[group], reason))
        clusters = [self.profiles.clusters[groups.clusters[group]] for group in order]
        return pd.DataFrame(rows, clusters, ["cluster", "n_cells", "suggestion", "confidence", "reason"])

    def evidence(self, keys: pd.Series) -> pd.DataFrame:
        """Explain the suggestions of some groups."""
        groups = self.groups
        rows = groups.described[np.isin(groups.codes[groups.described], pd.Index(groups.keys).get_indexer(keys))]
        return self._naming.explained(groups.codes, self._names[self._naming.chosen.cells], groups.keys, rows).loc[keys]

    @cached_property
    def _names(self) -> pd.Categorical:
        names = self.types.names
        return names.set_categories(list(dict.fromkeys([UNCLEAR, *names.categories]))).fillna(UNCLEAR)


def _reason(cells: str, suggestion: str, confidence: float, n_followers: int) -> str:
    """Say why a group is asked about, given how many other cells its answer passes to."""
    if suggestion == UNCLEAR:
        reason = f"no type fits {cells}"
    elif confidence < SURE:
        reason = f"the suggestion for {cells} is doubtful"
    else:
        reason = f"{cells} are typical of many"
    return f"{reason}; stands for {n_followers:,} similar cells" if n_followers else reason
