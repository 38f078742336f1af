"""Tables of cell types x markers, in scimap's or Scyan's format."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..messages import listed
from ..spreadsheet import Table, as_text, text_cells
from .panel import Spellings, shipped_panel

SHIPPED_RULES = Path(__file__).with_name("rules.csv")
ROOT = ""

_WORDS = {"pos": 1.0, "allpos": 1.0, "anypos": 1.0, "neg": -1.0, "allneg": -1.0, "anyneg": -1.0}
_SIGNS = {"+": 1.0, "-": -1.0}
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_REMARKS = re.compile(r"(notes?|comments?|remarks?|description|source|reference|colou?r)", re.IGNORECASE)
_TYPES = re.compile(r"(cell.?)?(population|type|name)s?", re.IGNORECASE)


class Term(NamedTuple):
    """A demand that one of some markers be at a level, from -1 (absent) to 1 (present)."""

    markers: tuple[str, ...]
    level: float


class Rule(NamedTuple):
    """A type, tried on the clusters that its parent type fits."""

    parent: str
    name: str
    terms: tuple[Term, ...]


def parse_rules(source: Table) -> list[Rule]:
    """Read scimap's format (parent, type, then words such as pos) or Scyan's (type, its groups, then -1 to 1)."""
    table, origin = text_cells(source, "rule table")
    cells = table.map(lambda text: text.lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-"))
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
                f"Use {listed(_WORDS)}, a number from -1 to 1, or nothing."
            )

    roots = [name for name in labels if cells[name].eq("all").any()]
    if len(labels) > 1 and (roots or cells[markers].isin(_WORDS.keys()).any(axis=None)):
        labels.remove(parent_column := (roots or labels)[0])
        names = table[labels[0]].map(as_text)
        parents = _parents(table[parent_column].map(as_text), names, origin)
    else:
        names = table[next(filter(_TYPES.fullmatch, labels), labels[0])].map(as_text)
        parents = [ROOT] * len(names)
    rules = []
    for row, parent, name in zip(table.index, parents, names, strict=True):
        terms = _terms(cells.loc[row, markers], levels.loc[row, markers].dropna())
        if name in ("", "all") or not terms:
            raise ValueError(f"{origin}, row {row}, needs both the name of a type and at least one marker.")
        rules.append(Rule(parent, name, terms))
    return rules


def markers_in(rules: Sequence[Rule]) -> list[str]:
    """List the markers that rules ask about."""
    return list(dict.fromkeys(marker for rule in rules for term in rule.terms for marker in term.markers))


def for_panel(rules: Sequence[Rule], present: Mapping[str, str]) -> list[Rule]:
    """Put rules in the data's marker names. One that lacks a positive marker would fit the wrong cells, and goes."""
    kept = []
    for rule in rules:
        terms = [Term(tuple(present[m] for m in term.markers if m in present), term.level) for term in rule.terms]
        tested = tuple(dict.fromkeys(term for term in terms if term.markers))
        if tested and all(term.markers or term.level <= 0 for term in terms):
            kept.append(rule._replace(terms=tested))
    return kept


def _level(text: str) -> float:
    number = pd.to_numeric(text.replace(",", "."), errors="coerce")
    return float(number) if abs(number) <= 1 else (_WORDS | _SIGNS).get(text, float("nan"))


def _terms(words: pd.Series, levels: pd.Series) -> tuple[Term, ...]:
    each = [Term((marker,), level) for marker, level in levels.items() if not words[marker].startswith("any")]
    either = [Term(tuple(words.index[words == word]), _WORDS[word]) for word in ("anypos", "anyneg")]
    return tuple(sorted((term for term in each + either if term.markers), key=lambda term: -term.level))


def _parents(parents: pd.Series, names: pd.Series, origin: str) -> list[str]:
    """Check each row's parent. As in scimap, the first row's stands for all cells."""
    is_root = parents.str.lower().eq("all") | parents.eq(parents.iloc[0]) & ~parents.isin(names)
    reached = is_root
    while (wider := reached | parents.isin(names[reached])).sum() > reached.sum():
        reached = wider
    if len(lost := parents[~reached]):
        raise ValueError(
            f"{origin}, row {lost.index[0]}: the parent {lost.iloc[0]!r} must be 'all' or a type under it."
        )
    return list(parents.mask(is_root, ROOT))
