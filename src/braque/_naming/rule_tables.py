"""Tables of rules, in braque's, scimap's or Scyan's format."""

import re

import numpy as np
import pandas as pd

from .._tables.spreadsheet import as_text, find_columns
from .._tables.text_layout import SUMMARY_LABEL
from .._utils.messages import listed, log
from .rules import Rule, Term
from .tree import ROOT
from .vocabulary import Spellings, shipped_panel

WORDS = {"pos": 1.0, "allpos": 1.0, "anypos": 1.0, "neg": -1.0, "allneg": -1.0, "anyneg": -1.0}
_SIGNS = {"+": 1.0, "-": -1.0}
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_REMARKS = re.compile(r"(notes?|comments?|remarks?|description|source|reference|colou?r)", re.IGNORECASE)
_PARENTS = re.compile(r"parents?(.?(type|population))?", re.IGNORECASE)
_TYPES = re.compile(r"(cell.?)?(population|type|name)s?", re.IGNORECASE)
_REST = "-rest"

_HEADINGS = {
    "type": "type|celltype|name|population",
    "parent": "parent",
    "positive": "positive",
    "negative": "negative",
    "supporting": "supporting",
    "unless_measured": "unlessmeasured",
}
_OTHER_LINEAGES = "other lineages"
_REQUIRED = re.compile(r"\s*\(required\)$", re.IGNORECASE)


def parents_of(table: pd.DataFrame, origin: str) -> pd.Series:
    """Return the column `parent`, after checking that it makes a tree of the column `type`."""
    parents = table["parent"].mask(table["parent"].str.lower() == "all", ROOT)
    _require_tree(_orphans(parents, table["type"], parents == ROOT), origin, "empty")
    return parents


def listed_rules(cells: pd.DataFrame, origin: str, parents: pd.Series | None = None) -> list[Rule]:
    """Read braque's format, in which commas mean "and". `parents` are given if the rows are part of a larger table."""
    table = find_columns(cells, origin, _HEADINGS, required=["type", "positive"])
    parents = parents_of(table, origin) if parents is None else parents
    rules = []
    for row, entry in table.iterrows():
        wanted = [Term(markers, 1.0) for markers in items(entry["positive"])]
        negative = _items(entry["negative"])
        unwanted = [
            Term((marker,), -1.0, required=bool(_REQUIRED.search(item)))
            for item in negative
            if item.lower() != _OTHER_LINEAGES
            for marker in _alternatives(_REQUIRED.sub("", item))
        ]
        is_last_resort = _OTHER_LINEAGES in map(str.lower, negative)
        if not entry["type"] or not wanted + unwanted:
            raise ValueError(f"{origin}, row {row}, needs both the name of a type and at least one marker.")
        rules.append(
            Rule(
                parents[row],
                entry["type"],
                (*wanted, *unwanted),
                supporting=tuple(Term(markers, 1.0) for markers in items(entry["supporting"])),
                unless_measured=tuple(name for markers in items(entry["unless_measured"]) for name in markers),
                last_resort=is_last_resort,
                strict=is_last_resort,
            )
        )
    return rules


def items(text: str) -> list[tuple[str, ...]]:
    """Split a list of markers into its items, each with its alternatives."""
    return list(map(_alternatives, _items(text)))


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,;]| and ", text) if item.strip()]


def _alternatives(text: str) -> tuple[str, ...]:
    return tuple(re.split(r"\s+or\s+", text, flags=re.IGNORECASE))


def grid_rules(table: pd.DataFrame, origin: str) -> list[Rule]:
    """Read scimap's format (parent, type, then words such as pos) or Scyan's (type, its groups, then -1 to 1)."""
    cells = table.map(_plain)
    is_total = _totals(table, cells, origin)
    table, cells = table[~is_total], cells[~is_total]
    levels, filled = cells.map(_level), ~cells.isin(_BLANKS)
    # Columns of words name the types, unless they are headed by a marker: then the words are mistakes.
    is_text = (filled & levels.isna() & ~cells.map(str.isdigit)).mean().gt(0.5)
    known = Spellings().match(table.columns, shipped_panel()["name"])
    labels = [name for name in table if is_text[name] and name not in known and not _REMARKS.fullmatch(name)]
    markers = [name for name in table if name not in labels and not _REMARKS.fullmatch(name) and "Unnamed" not in name]
    if not labels or levels[markers].isna().all(axis=None):
        raise ValueError(f"{origin} holds no rule. It needs a row per type, and pos and neg (or 1 and -1) by marker.")
    for (row, marker), wrong in (filled & levels.isna())[markers].stack().items():
        if wrong:
            raise ValueError(
                f"{origin}, row {row}, has {table.at[row, marker]!r} under {marker!r}. "
                f"Use {listed(WORDS)}, a number from -1 to 1, or nothing."
            )

    roots = [name for name in labels if cells[name].eq("all").any()]
    if len(labels) > 1 and (roots or cells[markers].isin(WORDS.keys()).any(axis=None)):
        parents, names = _tree(table[labels].map(as_text), roots, origin)
    else:
        names = table[next(filter(_TYPES.fullmatch, labels), labels[0])].map(as_text)
        parents = [ROOT] * len(names)
    rules = []
    for row, parent, name in zip(table.index, parents, names, strict=True):
        terms = _terms(cells.loc[row, markers], levels.loc[row, markers].dropna())
        if name in ("", "all") or not terms:
            raise ValueError(f"{origin}, row {row}, needs both the name of a type and at least one marker.")
        whole = parent.removesuffix(_REST) if parent not in set(names) else parent
        is_under_all = whole != parent and whole not in set(names)
        rules.append(Rule(ROOT if is_under_all else whole, name, terms, last_resort=whole != parent, strict=True))
    return rules


def _plain(text: str) -> str:
    return text.lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")


def _number(text: str) -> float:
    return float(pd.to_numeric(text.replace(",", "."), errors="coerce"))


def _level(text: str) -> float:
    return number if abs(number := _number(text)) <= 1 else (WORDS | _SIGNS).get(text, float("nan"))


def _totals(table: pd.DataFrame, cells: pd.DataFrame, origin: str) -> pd.Series:
    """Tell which rows add up the others. Sums of 1 and -1 can look just like a rule."""
    # A word that several rows share, or that stands beside pos or neg, names a parent or a group.
    is_label = cells.map(SUMMARY_LABEL.fullmatch).notna() & cells.apply(lambda column: ~column.duplicated(keep=False))
    is_summary = is_label.any(axis=1) & ~cells.isin(WORDS.keys()).any(axis=1)
    for row in table.index[is_summary]:
        numbers, label = cells.map(_number), table.loc[row][is_label.loc[row]].iloc[0]
        given = numbers.loc[row].dropna()
        if is_summary.all() or not np.allclose(given, numbers.loc[~is_summary, given.index].sum()):
            raise ValueError(
                f"{origin}, row {row}, is called {label!r}, but is not the sum of the others. Delete it, or if it is "
                "a type, rename it."
            )
        log.info("%s: passed over row %d, %r.", origin, row, label)
    return is_summary


def _terms(words: pd.Series, levels: pd.Series) -> tuple[Term, ...]:
    each = [Term((marker,), level) for marker, level in levels.items() if not words[marker].startswith("any")]
    either = [Term(tuple(words.index[words == word]), WORDS[word]) for word in ("anypos", "anyneg")]
    return tuple(sorted((term for term in each + either if term.markers), key=lambda term: -term.level))


def _tree(labels: pd.DataFrame, roots: list[str], origin: str) -> tuple[list[str], pd.Series]:
    """Return each row's parent and name. Their columns are told by headings, else by which two make a tree."""
    columns = list(labels)
    pairs = []
    for parent in list(filter(_PARENTS.fullmatch, columns)) or roots or columns:
        others = [name for name in columns if name != parent]
        # scimap leaves the headings of both columns blank.
        headed = list(filter(_TYPES.fullmatch, others)) or [name for name in others if "Unnamed" in name]
        pairs += [(parent, name) for name in headed or others]
    orphans = {
        (parent, name): _orphans(_whole(labels[parent]), labels[name], _is_root(_whole(labels[parent]), labels[name]))
        for parent, name in pairs
    }
    _require_tree(min(orphans.values(), key=len), origin, "'all'")
    trees = [pair for pair in pairs if orphans[pair].empty]
    if len(trees) > 1 and trees[0] != tuple(columns[:2]):
        raise ValueError(
            f"{origin}: which of the columns {listed(columns)} names the types is unclear. Head that one 'type', and "
            "that of their parents 'parent'."
        )
    parents, names = (labels[column] for column in trees[0])
    return list(parents.mask(_is_root(parents, names), ROOT)), names


def _is_root(parents: pd.Series, names: pd.Series) -> pd.Series:
    """Tell which parents stand for all cells. As in scimap, the first row's does."""
    return parents.str.lower().eq("all") | parents.eq(parents.iloc[0]) & ~parents.isin(names)


def _whole(parents: pd.Series) -> pd.Series:
    """Drop scimap's ending for the cells of a type that none of its subtypes fits."""
    return parents.str.removesuffix(_REST)


def _orphans(parents: pd.Series, names: pd.Series, is_root: pd.Series) -> pd.Series:
    """Return the parents that do not lead back to all cells."""
    reached = is_root
    while (wider := reached | parents.isin(names[reached])).sum() > reached.sum():
        reached = wider
    return parents[~reached]


def _require_tree(orphans: pd.Series, origin: str, root: str) -> None:
    if len(orphans):
        raise ValueError(
            f"{origin}, row {orphans.index[0]}: the parent {orphans.iloc[0]!r} must be {root} or a type under it."
        )
