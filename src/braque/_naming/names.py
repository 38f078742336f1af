"""A person's names for groups of cells, from a dict or a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from .._tables.spreadsheet import Table, find_columns, text_cells, yes_or_no

ARTEFACT = "artefact"
AUTO = "auto"
type Names = Table | Mapping[Any, str] | pd.Series

_HEADINGS = {
    "cluster": "clusters?|clusterid|group|braque|braquesub|subcluster|braquefamily|family",
    "name": "names?|celltype|type|label|annotation|population",
    ARTEFACT: "(is)?art[ei]fact",
    "was": "was",
    "clustering": "clustering",
    "marker": "marker",
    "side": "side",
    "threshold": "threshold",
}


class Condition(NamedTuple):
    """A demand that a marker be above a threshold, or else at or below it."""

    marker: str
    above: bool
    threshold: float
    """NaN stands for the marker's own threshold in each sample."""


class Gate(NamedTuple):
    """A name for the cells of some groups that meet all conditions."""

    name: str
    conditions: tuple[Condition, ...]
    within: tuple[str, ...] = ()
    """No groups stand for all cells."""
    groupby: str = ""
    """The column of the groups; empty for the types themselves."""
    source: str = "X"
    """The place of the values that its numbers are for."""


class Answers(NamedTuple):
    """What a person said, with a row per group that they said something of."""

    table: pd.DataFrame
    """`cluster`, as it was written; `name`, which is empty to take a name back; `artefact`; and `repeats`, which is
    true where the name is only the one that the person was shown. It is indexed by row number."""
    listed: list[str]
    """Every group that has a row, with or without an answer."""
    clusterings: set[str]
    """The clusterings that the rows say they are for."""
    origin: str
    """What to call the source in messages."""
    gates: list[Gate]
    """Names for parts of groups. They apply after the others, and their groups are as they were written."""


def parse_names(source: Names) -> Answers:
    """Read names. A blank name in a table says nothing, unless the column `was` shows that a name was deleted."""
    is_dict = isinstance(source, Mapping | pd.Series)
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["cluster", "name"], dtype=object)
    cells, origin = text_cells(source, "table of names")
    table = find_columns(cells, origin, _HEADINGS, required=["cluster", "name"])
    listed, clusterings = list(table["cluster"]), set(table["clustering"].str.lower()) - {""}
    is_gate = table["side"].ne("") | table["threshold"].ne("")
    gates = _gates(table[is_gate], origin)
    table = table[~is_gate]
    ticked = yes_or_no(table[ARTEFACT], origin)
    is_called_artefact = table["name"].str.fullmatch("art[ei]fact", case=False)
    # The report leaves this column blank for clusters that nobody marked, and is known by its column `was`.
    unticked = ~ticked & (table[ARTEFACT] != "") & ("was" in cells.columns.str.lower())
    names = table["name"].mask(is_called_artefact | (ticked & (table["name"] == "")), ARTEFACT)
    names = names.mask(is_called_artefact & unticked, "")
    answers = pd.DataFrame(
        {
            "cluster": table["cluster"],
            "name": names,
            ARTEFACT: ticked | (names == ARTEFACT),
            "repeats": (names != "") & (names == table["was"]),
        }
    )
    says_something = (names != "") | (table["was"] != "") | unticked | is_dict
    return Answers(answers[says_something], listed, clusterings, origin, gates)


def _gates(rows: pd.DataFrame, origin: str) -> list[Gate]:
    """Read a gate from the rows that share a cluster and a name."""
    is_artefact = rows["name"].str.fullmatch("art[ei]fact", case=False) | yes_or_no(rows[ARTEFACT], origin)
    conditions: dict[tuple[str, str], list[Condition]] = {}
    for row, entry in rows.assign(name=rows["name"].mask(is_artefact, ARTEFACT)).iterrows():
        side = entry["side"].lower()
        if not (entry["name"] and entry["marker"] and side in ("above", "below")):
            raise ValueError(f"{origin}, row {row}: a gate needs a name, a marker, and the side 'above' or 'below'.")
        threshold = parse_threshold(entry["threshold"], f"{origin}, row {row}")
        condition = Condition(entry["marker"], side == "above", threshold)
        conditions.setdefault((entry["cluster"], entry["name"]), []).append(condition)
    return [Gate(name, tuple(own), (cluster,)) for (cluster, name), own in conditions.items()]


def parse_threshold(text: str, where: str) -> float:
    """Read a number; or "auto", as NaN."""
    threshold = float(_as_numbers([text]).iloc[0])
    if pd.isna(threshold) and text.lower() != AUTO:
        raise ValueError(f"{where}: a threshold must be a number or {AUTO!r}, not {text!r}.")
    return threshold


def as_labelled(written: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Undo a spreadsheet's turning the label 3.0 into 3, or 3 into 3.0, where only one label can be meant."""
    by_number = pd.Series(labels, _as_numbers(labels), dtype=object)
    by_number = by_number[by_number.index.notna() & ~by_number.index.duplicated(keep=False)]
    exact = set(labels)
    return [
        text if text in exact else by_number.get(number, text)
        for text, number in zip(written, _as_numbers(written), strict=True)
    ]


def _as_numbers(texts: Sequence[str]) -> pd.Series:
    return pd.to_numeric(pd.Series(texts, dtype=str).str.replace(",", "."), errors="coerce").astype(float)
