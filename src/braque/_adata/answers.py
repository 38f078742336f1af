"""From a person's names for groups to the cells that they are meant for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData

from .._naming.names import ARTEFACT, Answers, Gate, as_labelled
from .._utils.messages import listed, require_known
from .cell_types import CellTypes
from .labels import clustering_id, groups_of, label_cells
from .positivity import ranked_source
from .records import records_of


def column_meant(adata: AnnData, answers: Answers, groupby: str | None, default: str, types_key: str) -> str:
    """Return the column of `obs` whose groups the answers name.

    That is `groupby`; or the clustering that the table says it is for; or `default`, unless the labels are those of
    subclusters or of types.
    """
    if answers.clusterings:
        columns = [groupby] if groupby else _label_columns(adata, default)
        if found := next((name for name in columns if answers.clusterings == {clustering_id(adata, name)}), None):
            return found
        own = clustering_id(adata, groupby or default)
        raise ValueError(
            f"{answers.origin} was written for another clustering ({min(answers.clusterings - {own})}) than this one "
            f"({own}). Apply it to the result that its report was made from, or write a new report and name the "
            "clusters there."
        )
    if groupby is not None:
        return groupby
    subclusters = [key for key in records_of(adata, "tl.subcluster") if key in adata.obs]
    for columns in ([default], subclusters, [types_key]):
        fitting = [name for name in columns if name in adata.obs and set(answers.listed) <= set(_labels(adata, name))]
        if len(fitting) > 1:
            raise ValueError(f"These labels are in each of the columns {listed(fitting)}. Choose one with groupby=.")
        if fitting:
            return fitting[0]
    # A label such as 50.0 must not be read as cluster 50 when it could be a part of it.
    clusters = set(_labels(adata, default))
    unknown = [label for label in answers.listed if label not in clusters]
    for name in subclusters:
        if parts := set(as_labelled(unknown, _labels(adata, name))) & (set(_labels(adata, name)) - clusters):
            raise ValueError(f"{listed(sorted(parts))} is a part in obs[{name!r}]. Say with groupby= what is named.")
    return default


def labelled_answers(adata: AnnData, answers: Answers, groupby: str) -> pd.DataFrame:
    """Return the answers by the labels in `obs[groupby]`, refusing unknown groups and contradictions."""
    return answers_by_label(answers, _labels(adata, groupby))


def answers_by_label(answers: Answers, labels: list[str]) -> pd.DataFrame:
    """Index the answers by these labels, as they are spelt here."""
    require_known(as_labelled(answers.listed, labels), labels, "cluster")
    table = answers.table.assign(cluster=as_labelled(list(answers.table["cluster"]), labels))
    table = table.drop_duplicates(["cluster", "name", ARTEFACT])
    if len(twice := table["cluster"][table["cluster"].duplicated()]):
        raise ValueError(
            f"{answers.origin}, row {twice.index[0]}, names cluster {twice.iloc[0]} a second time, differently."
        )
    return table.set_index("cluster")


def with_answers(types: CellTypes, groups: pd.Categorical, answers: pd.DataFrame, keep_marks: bool) -> CellTypes:
    """Confirm, or take back, the names of the answered groups' cells. With `keep_marks`, no artefact is unmarked."""
    withdrawn = np.asarray(groups.isin(answers.index[answers["name"] == ""]))
    given = answers[answers["name"] != ""]
    cells = np.asarray(groups.isin(given.index))
    names = label_cells(_respelt(given["name"], types.names[~cells & ~withdrawn]), groups)
    # A name that was only repeated is no new word on cells that have another.
    has_other = types.confirmed & (types.names.set_categories(names.categories).codes != names.codes)
    repeated = np.asarray(groups.isin(given.index[given["repeats"]]))
    marks = np.asarray(groups.isin(given.index[given[ARTEFACT]]))
    # Marks on a few of a group's cells were set on those cells. Only a marked group is unmarked by naming it.
    mostly_marked = 2 * groups[types.artefact].value_counts() > groups.value_counts()
    unmarked = np.asarray(groups.isin(mostly_marked.index[mostly_marked])) & (not keep_marks)
    named = cells & ~(repeated & has_other)
    return types.withdraw(withdrawn).confirm(named, names, marks | (types.artefact & ~unmarked))


def labelled_gates(adata: AnnData, answers: Answers, groupby: str, types_key: str) -> list[Gate]:
    """Return the answers' gates, within the groups of `obs[groupby]`."""
    labels = _labels(adata, groupby)
    # The report shows the values that were ranked.
    placed = {"groupby": "" if groupby == types_key else groupby, "source": ranked_source(adata)}
    return [
        Gate(gate.name, gate.conditions, tuple(as_labelled(gate.within, labels)), **placed) for gate in answers.gates
    ]


def respelt(name: str, types: CellTypes) -> str:
    """Spell a name like a type in use that differs from it only in case."""
    return ARTEFACT if name.casefold() in (ARTEFACT, "artifact") else _respelt(pd.Series([name]), types.names)[0]


def _respelt(names: pd.Series, in_use: pd.Categorical) -> pd.Series:
    """Spell each name like a type in use that differs from it only in case."""
    counts = in_use.value_counts()
    spellings = {name.casefold(): name for name in counts.index[counts > 0]}
    return names.map(lambda name: spellings.setdefault(name.casefold(), name))


def _labels(adata: AnnData, key: str) -> list[str]:
    """List a column's labels. A slide that took its clusters from a reference may have no cells in some."""
    present = groups_of(adata, key).categories
    return list(dict.fromkeys([*present, *map(str, pd.Categorical(adata.obs[key]).categories)]))


def _label_columns(adata: AnnData, first: str) -> Iterator[str]:
    if first in adata.obs:
        yield first
    yield from (name for name, column in adata.obs.items() if column.dtype == "category" and name != first)
