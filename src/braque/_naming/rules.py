"""Rules that define cell types by markers, and what is left of them on one panel."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from .profiles import Profile
from .tree import ROOT, Lineage


class Term(NamedTuple):
    """A demand that one of some markers be at a level, from -1 (the background) to 1 (the positive cells)."""

    markers: tuple[str, ...]
    level: float
    required: bool = False
    """Whether the rule is void on a panel without these markers, although they must be absent."""


@dataclass(frozen=True)
class Rule:
    """One definition of a type. It is tried on the cells that its parent type fits."""

    parent: str
    name: str
    terms: tuple[Term, ...]
    supporting: tuple[Term, ...] = ()
    """Markers that the type usually has. They decide between rules that fit."""
    unless_measured: tuple[str, ...] = ()
    """The better markers that this rule stands in for."""
    last_resort: bool = False
    """Whether it is tried only on cells that no other rule under its parent fits."""
    strict: bool = False
    """Whether a bright unwanted marker rules the type out, however bright its own are, as in scimap and Scyan."""

    @cached_property
    def wanted(self) -> list[Term]:
        """The terms that ask for a marker."""
        return [term for term in self.terms if term.level > -1]

    @cached_property
    def unwanted(self) -> list[Term]:
        """The terms that ask for a marker's absence."""
        return [term for term in self.terms if term.level == -1]


def markers_in(rules: Sequence[Rule]) -> list[str]:
    """List the markers that rules mention."""
    markers: list[str] = []
    for rule in rules:
        markers += [marker for term in (*rule.terms, *rule.supporting) for marker in term.markers]
        markers += rule.unless_measured
    return list(dict.fromkeys(markers))


def for_panel(rules: Sequence[Rule], present: Mapping[str, str], unstained: Collection[str] = ()) -> list[Rule]:
    """Put rules in the data's marker names. One that lacks a positive marker would fit the wrong cells, and goes.

    So does one that rests on the absence of an `unstained` marker, which no cell has. Nor does such a marker support
    a rule, since every cell would lose by it.
    """
    stained = {marker: own for marker, own in present.items() if own not in unstained}

    def renamed(terms: Sequence[Term], known: Mapping[str, str]) -> list[Term]:
        own_names = ([known[marker] for marker in term.markers if marker in known] for term in terms)
        return [term._replace(markers=tuple(names)) for term, names in zip(terms, own_names, strict=True)]

    def measured(terms: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(dict.fromkeys(term for term in terms if term.markers))

    kept = []
    for rule in rules:
        terms = renamed(rule.terms, present)
        lacks_one = any(not term.markers and (term.level > -1 or term.required) for term in terms)
        needed = [term for term in rule.terms if term.required]
        lacks_one |= any(present.get(term.markers[0]) in unstained for term in needed)
        if measured(terms) and not lacks_one and present.keys().isdisjoint(rule.unless_measured):
            kept.append(replace(rule, terms=measured(terms), supporting=measured(renamed(rule.supporting, stained))))
    return kept


def lineages(rules: Sequence[Rule | Profile], under: Lineage = ()) -> list[Lineage]:
    """List every type that some rules or profiles can reach, each after its parent."""
    parent = under[-1] if under else ROOT
    found = []
    for name in dict.fromkeys(rule.name for rule in rules if rule.parent == parent and rule.name not in under):
        found += [(*under, name), *lineages(rules, (*under, name))]
    return found


def rules_for(rules: Sequence[Rule], lineage: Lineage) -> list[Rule]:
    """Return the definitions of the last type in a lineage."""
    parent = lineage[-2] if len(lineage) > 1 else ROOT
    return [rule for rule in rules if (rule.parent, rule.name) == (parent, lineage[-1])]
