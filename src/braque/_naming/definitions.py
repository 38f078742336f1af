"""What types are defined by: profiles, which the network reads, or rules, which gate."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .._tables.spreadsheet import Table, find_columns, text_cells
from .._utils.messages import listed, require_known
from .profiles import ABUNDANCES, HUMAN, MOUSE, Profile
from .rule_tables import WORDS, grid_rules, items, listed_rules, parents_of
from .rules import Rule, lineages
from .tree import Lineage

SHIPPED_PROFILES = Path(__file__).with_name("profiles.csv")

LISTS = ["always", "often", "sometimes", "never"]
_CHOICES = {"species": ["", HUMAN, MOUSE], "in_tissue": list(ABUNDANCES), "in_suspension": list(ABUNDANCES)}
_HEADINGS = {"type": "type|celltype|name|population", "parent": "parent", "positive": "positive"} | {
    name: name.replace("_", "") for name in (*LISTS, *_CHOICES)
}


class Definitions(NamedTuple):
    """With profiles, the network names the cells, and any rules are only checked. Without, the rules name them."""

    profiles: tuple[Profile, ...] = ()
    rules: tuple[Rule, ...] = ()
    absent: tuple[str, ...] = ()
    """Types that are ruled out, with their subtypes."""

    def lineages(self) -> dict[str, Lineage]:
        """Return each type's lineage. One with several parents has that of its first row."""
        return {lineage[-1]: lineage for lineage in reversed(lineages(self.profiles or self.rules))}

    def without(self, absent: Sequence[str]) -> Definitions:
        """Rule out types, whatever the case of their names."""
        known = {name.casefold(): name for name in self.lineages()}
        names = [known.get(name.casefold(), name) for name in map(str, absent)]
        require_known(names, known.values(), "type")
        return self._replace(absent=tuple(sorted(set(names))))


@cache
def shipped_definitions() -> Definitions:
    """Return the profiles of common types, which a language model wrote."""
    return parse_definitions(pd.read_csv(SHIPPED_PROFILES))


def chosen_definitions(
    rules: Table | None, absent: Sequence[str] | str | None, default: Definitions | None = None
) -> Definitions:
    """Apply a user's arguments, either of which replaces that part of `default`, or of the shipped definitions."""
    definitions = (default or shipped_definitions()) if rules is None else parse_definitions(rules)
    return definitions if absent is None else definitions.without([absent] if isinstance(absent, str) else absent)


def parse_definitions(source: Table) -> Definitions:
    """Read lists of markers under `always` or under `positive`, or else a table with a column per marker."""
    cells, origin = text_cells(source, "rule table", WORDS)
    headings = set(cells.columns.str.lower())
    if headings.isdisjoint(LISTS):
        return Definitions(rules=tuple((listed_rules if "positive" in headings else grid_rules)(cells, origin)))
    table = find_columns(cells, origin, _HEADINGS, required=["type"])
    table["parent"] = parents_of(table, origin)
    is_rule = table["positive"] != ""
    rules = listed_rules(cells[is_rule], origin, table["parent"]) if is_rule.any() else []
    profiles = _profiles(table[~is_rule], origin, set(table["parent"]))
    return Definitions((*profiles, *map(_as_profile, rules)), tuple(rules))


def _profiles(table: pd.DataFrame, origin: str, parents: set[str]) -> list[Profile]:
    has_abundances = table[["in_tissue", "in_suspension"]].ne("").any(axis=None)
    first_parents = table.drop_duplicates("type").set_index("type")["parent"]
    profiles = []
    for row, entry in zip(table.index, table.to_dict("records"), strict=True):
        lists: dict[str, Any] = {role: tuple(name for item in items(entry[role]) for name in item) for role in LISTS}
        if not entry["type"] or not any(lists.values()):
            raise ValueError(f"{origin}, row {row}, needs both the name of a type and at least one marker.")
        if entry["parent"] != first_parents[entry["type"]]:
            raise ValueError(f"{origin}, row {row}, gives {entry['type']!r} a second parent.")
        words = {name: entry[name].lower() for name in _CHOICES}
        for name, choices in _CHOICES.items():
            if words[name] not in choices:
                raise ValueError(f"{origin}, row {row}, has {entry[name]!r} under {name}. Use {listed(choices)}.")
        # Only a type with subtypes can do without cells of its own.
        if not (words["in_tissue"] or words["in_suspension"] or (has_abundances and entry["type"] in parents)):
            del words["in_tissue"], words["in_suspension"]
        profiles.append(Profile(entry["type"], entry["parent"], **lists, **words))
    return profiles


def _as_profile(rule: Rule) -> Profile:
    """Turn a rule that stands among profiles into one."""
    always = tuple(term.markers[0] for term in rule.wanted)
    others = (marker for term in (*rule.wanted, *rule.supporting) for marker in term.markers if marker not in always)
    never = tuple(term.markers[0] for term in rule.unwanted)
    return Profile(rule.name, rule.parent, always=always, often=tuple(others), never=never)
