"""Everything that describes the ranked clusters, worked out once for the rules, flags, plots and report."""

from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.cluster import hierarchy

from .._naming.evidence import SUGGESTION_COLUMNS
from .._naming.flags import flag_clusters
from .annotation import by_cluster, names_table
from .cell_types import DEFAULT_KEY, STEP, CellTypes, artefacts_of, described_groups, type_keys, types_key
from .counts import cell_counts
from .labels import clustering_id, groups_of
from .naming import Naming
from .panel import panel_of, spellings_of
from .ranking import STEP as RANKING_STEP
from .ranking import current_ranking, ranking_of, tier_markers
from .records import record_of, records_of
from .selection import select
from .stored_rules import stored_definitions

# This many cells of a cluster give its means and the shapes of its distributions.
_CELLS_PER_CLUSTER = 1000


class Profiles:
    """Ranked clusters. Tables have a row per cluster, in the order of `clusters`."""

    def __init__(self, adata: AnnData, key: str, sample_key: str | None = None, groupby: str | None = None) -> None:
        """Take the groups of the ranking in `uns[key]`; or those of `groupby`, which need no stored ranking."""
        self.adata = adata
        self.ranking = current_ranking(adata, key) if groupby is None else ranking_of(adata, groupby, key)
        self.groupby: str = self.ranking["params"]["groupby"]
        self.markers = [str(marker) for marker in self.ranking["markers"] if marker in adata.var_names]
        if not self.markers:
            raise ValueError(f"None of the ranked markers is in var_names. Rerun braque.{RANKING_STEP}.")
        self.counts = cell_counts(adata, self.groupby, sample_key)
        self.clusters = list(self.counts.index)
        self.sizes = self.counts.sum(axis=1)
        self.groups = described_groups(adata, self.groupby).set_categories(self.clusters)
        self._namings: dict[str, Naming] = {}

    def statistic(self, name: str) -> pd.DataFrame:
        """Return a column of the ranking as clusters x markers."""
        table = self.ranking["table"].astype({"group": str, "marker": str})
        return table.pivot(index="group", columns="marker", values=name).reindex(self.clusters)[self.markers]

    @cached_property
    def panel(self) -> pd.DataFrame:
        """Each marker's name, meaning and whether it is diagnostic."""
        return panel_of(self.adata, self.markers)

    def tier_names(self, tier: int) -> dict[str, list[str]]:
        """Return each cluster's markers of one tier by the panel's names, from the largest effect down."""
        names, markers = self.panel["name"].to_dict(), tier_markers(self.ranking, tier)
        return {
            cluster: [names[marker] for marker in markers.get(cluster, []) if marker in names]
            for cluster in self.clusters
        }

    @cached_property
    def families(self) -> pd.Series:
        """Each cluster's family; empty text where it has none."""
        column = f"{self.groupby}_family"
        if column not in self.adata.obs or record_of(self.adata, f"obs/{column}") is None:
            return pd.Series("", self.clusters)
        of_cells = pd.Series(groups_of(self.adata, column))
        return of_cells.groupby(self.groups, observed=False).first().astype(object).fillna("").set_axis(self.clusters)

    @cached_property
    def tree(self) -> np.ndarray | None:
        """A linkage whose leaves are positions in `clusters`: the clustering's own, or else one by AUROC."""
        if len(self.clusters) < 2:
            return None
        own = (record_of(self.adata, f"obs/{self.groupby}") or {}).get("linkage")
        is_own = own is not None and self.clusters == [str(leaf) for leaf in range(len(own) + 1)]
        tree = np.array(own, np.float64) if is_own else hierarchy.linkage(self.statistic("auroc").fillna(0.5), "ward")
        # The branch with more cells goes first, so that a reader starts with what matters most.
        cells = list(self.sizes)
        for link in tree:
            link[:2] = sorted(link[:2], key=lambda node: -cells[int(node)])
            cells.append(cells[int(link[0])] + cells[int(link[1])])
        return tree

    @property
    def tree_order(self) -> list[str]:
        """The clusters, with like ones together."""
        return self.clusters if self.tree is None else [self.clusters[i] for i in hierarchy.leaves_list(self.tree)]

    @cached_property
    def sampling_order(self) -> np.ndarray:
        """The cells, ordered so that any first part is a fair sample of each cluster. Unlabelled cells come last."""
        shuffled = np.random.default_rng(0).permutation(len(self.groups))
        codes = self.groups.codes[shuffled]
        by_cluster = pd.Series(codes).groupby(codes)
        place, size = by_cluster.cumcount().to_numpy(), by_cluster.transform("size").to_numpy()
        priority = np.where(place < _CELLS_PER_CLUSTER, place / _CELLS_PER_CLUSTER - 1, place / size)
        return shuffled[np.argsort(np.where(codes < 0, 1, priority), kind="stable")]

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return some cells' values of the ranked markers. A cell with a missing value gets the lowest ones."""
        return self._read(rows)[0]

    def _read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `values`, and whether each of the cells has all of its own."""
        mask = np.zeros(len(self.groups), bool)
        mask[rows] = True
        source = self.ranking["source"]
        chosen = select(self.adata, source, markers=self.markers, mask_obs=mask, keep_constant=True, max_missing=1)
        values = chosen.values[np.cumsum(chosen.cells)[rows] - 1]
        values[~chosen.cells[rows]] = chosen.values.min(axis=0)
        return values[:, pd.Index(chosen.markers).get_indexer(self.markers)], chosen.cells[rows]

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The values of some complete cells of each cluster, indexed by cluster."""
        present = np.bincount(self.groups.codes[self.groups.codes >= 0])
        rows = self.sampling_order[: np.minimum(present, _CELLS_PER_CLUSTER).sum()]
        values, complete = self._read(rows)
        return pd.DataFrame(values, pd.CategoricalIndex(self.groups[rows]), self.markers)[complete]

    @cached_property
    def levels(self) -> pd.DataFrame:
        """How present each marker is in each cluster: -1 at the background, 0 at its threshold, NaN without cells."""
        return self.naming().cluster_levels

    def naming(self, key: str | None = None) -> Naming:
        """Return these clusters under the rules and thresholds that `obs[key]` was, or would be, named by."""
        if key is None:
            key = next(iter(sorted(type_keys(self.adata), key=lambda name: name != DEFAULT_KEY)), DEFAULT_KEY)
        if key not in self._namings:
            record = records_of(self.adata, STEP).get(key, {})
            self._namings[key] = Naming(
                self.adata, self.ranking, self.groups, stored_definitions(record), record, artefacts_of(self.adata)
            )
        return self._namings[key]

    def flags(self) -> dict[str, list[str]]:
        """List the reasons to doubt each cluster."""
        return flag_clusters(self.levels, self.statistic("auroc"), self.counts, spellings_of(self.adata))

    def names(self, cell_type_key: str | None) -> pd.DataFrame:
        """Return what each cluster's cells are called, and why. Before any naming, that is what the rules suggest."""
        key = types_key(self.adata, cell_type_key)
        types = CellTypes.unnamed(self.adata) if key is None else CellTypes.read(self.adata, key)
        record = records_of(self.adata, STEP).get(key or "")
        if record is not None and record["clustering"] == clustering_id(self.adata, self.groupby):
            suggestions = by_cluster(record["table"]).loc[self.clusters, SUGGESTION_COLUMNS]
        else:
            suggestions = self.naming(key).summary()
        return names_table(types, self.groups, self.sizes, suggestions)
