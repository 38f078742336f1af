"""Which of a person's rules each cell fits, from its levels of the markers."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .rules import Rule, Term, lineages, rules_for
from .tree import ROOT, Lineage

# Supporting markers only tip the balance.
_SUPPORT_WEIGHT = 0.3
# What a rule scores that only asks for markers to be absent: less than one whose own markers are bright.
_FIT_BY_ABSENCE = 0.3
# A level between the background and the positive cells, as in Scyan's tables, is met this far to either side.
_LEVEL_TOLERANCE = 0.5


@dataclass(frozen=True)
class Gating:
    """Rules in the marker names of one panel. Its methods take levels as markers x cells, and a rule fits above 0."""

    rules: Sequence[Rule]
    markers: list[str]

    def best_types(self, levels: np.ndarray) -> tuple[list[Lineage], np.ndarray]:
        """Descend to the narrowest type that fits each cell. Returns the lineages, and each cell's position in them."""
        known = [(), *lineages(self.rules)]
        types = np.zeros(levels.shape[1], np.intp)
        for number, lineage in enumerate(known):
            parent = lineage[-1] if lineage else ROOT
            rules = [rule for rule in self.rules if rule.parent == parent and rule.name not in lineage]
            cells = np.flatnonzero(types == number)
            if not rules or not len(cells):
                continue
            scores = self._scores(rules, levels[:, cells])
            children = np.array([known.index((*lineage, rule.name)) for rule in rules])
            types[cells] = np.where(np.isfinite(scores).any(axis=0), children[scores.argmax(axis=0)], number)
        return known, types

    def allows(self, lineage: Lineage, levels: np.ndarray) -> np.ndarray:
        """Tell which cells have the own markers of a lineage's last type. All do, if no rule defines it."""
        rules = rules_for(self.rules, lineage)
        presence = [self.presence(rule, levels) for rule in rules] or [np.ones(levels.shape[1])]
        return np.max(presence, axis=0) > 0

    def _scores(self, rules: Sequence[Rule], levels: np.ndarray) -> np.ndarray:
        """Return how well each cell fits each of some rival rules; -inf where it does not, or another comes first."""
        scores = np.array([self.fit(rule, levels) for rule in rules])
        scores[scores <= 0] = -np.inf
        is_last_resort = np.array([rule.last_resort for rule in rules])
        scores[np.ix_(is_last_resort, np.isfinite(scores[~is_last_resort]).any(axis=0))] = -np.inf
        # In a flat table, a regulatory T cell is a helper T cell with one more marker, and should not lose to it.
        wanted = [set(rule.wanted) for rule in rules]
        for narrow, broad in itertools.permutations(range(len(rules)), 2):
            if wanted[broad] < wanted[narrow]:
                scores[broad, scores[narrow] > 0] = -np.inf
        return scores

    def fit(self, rule: Rule, levels: np.ndarray) -> np.ndarray:
        """Subtract the unwanted markers from a rule's own, since neighbours spill. Supporting ones add to a fit."""
        fit = self.presence(rule, levels) - self._strongest(rule.unwanted, levels).clip(min=0)
        if rule.supporting:
            support = np.mean([self._agreement(term, levels).clip(0, 1) for term in rule.supporting], axis=0)
            fit += _SUPPORT_WEIGHT * support * (fit > 0)
        return fit

    def presence(self, rule: Rule, levels: np.ndarray) -> np.ndarray:
        """Return the level of a rule's weakest own marker, or -1 where a marker rules it out."""
        vetoes = [term for term in rule.unwanted if rule.strict or term.required or not rule.wanted]
        own = [self._agreement(term, levels) for term in rule.wanted]
        presence = np.min(own, axis=0) if own else np.float32(_FIT_BY_ABSENCE if rule.terms else 1)
        return np.where(self._strongest(vetoes, levels) > 0, -1, presence)

    def _strongest(self, unwanted: Sequence[Term], levels: np.ndarray) -> np.ndarray:
        strongest = np.full(levels.shape[1], -1, np.float32)
        for term in unwanted:
            np.maximum(strongest, levels[self.rows(term)].min(axis=0), out=strongest)
        return strongest

    def _agreement(self, term: Term, levels: np.ndarray) -> np.ndarray:
        own = levels[self.rows(term)]
        return (own if term.level == 1 else 1 - np.abs(own - term.level) / _LEVEL_TOLERANCE).max(axis=0)

    def rows(self, term: Term) -> list[int]:
        """Return the positions of a term's markers."""
        return [self.markers.index(marker) for marker in term.markers]
