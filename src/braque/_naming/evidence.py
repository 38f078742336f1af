"""Why some cells got their suggestion, in a pathologist's words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .gating import Gating
from .rules import Rule, rules_for
from .tree import UNCLEAR, Lineage

SUGGESTION_COLUMNS = ["suggestion", "evidence", "runner_up", "runner_up_evidence"]

_DIM_LEVEL = -0.6
_ABSENT_LISTED = 3
_POSITIVE_LISTED = 5
# The second commonest name in a cluster is its runner-up from this share of its cells.
_RUNNER_UP_SHARE = 0.05


class Readings(NamedTuple):
    """Some cells' markers, in the order of the rules' panel."""

    names: Sequence[str]
    levels: np.ndarray
    shares: np.ndarray
    """The share of the cells that are positive."""
    medians: np.ndarray

    def of(self, marker: int, wanted: bool = True) -> str:
        """Write one marker, as in `CD3+ (97%, median 1,240)`."""
        name, share = self.names[marker], self.shares[marker]
        if share < 0.5 and not (wanted and self.levels[marker] > _DIM_LEVEL):
            return f"{name}- ({share:.0%})"
        median = self.medians[marker]
        value = f"{median:,.0f}" if abs(median) >= 100 else f"{median:.3g}"
        sign = "+" if share >= 0.5 else " dim"
        return f"{name}{sign} ({share:.0%}, median {value}{'' if wanted else ', against'})"


class Evidence:
    """Explains names by the rules of their types."""

    def __init__(self, gating: Gating, lineages: Mapping[str, Lineage]) -> None:
        self._gating = gating
        self._rules = {name: rules_for(gating.rules, lineage) for name, lineage in lineages.items()}
        self._lineages = {name: own for name, own in lineages.items() if own and all(map(self._rules.get, own))}

    def explain(
        self, readings: Readings, shares: Mapping[str, float], probabilities: Mapping[str, float]
    ) -> tuple[str, str, str, str]:
        """Fill `SUGGESTION_COLUMNS`, from the share of the cells that got each name, and its mean probability."""
        suggestion, *others = sorted(shares, key=lambda name: -shares[name])
        own = self._lineages.get(suggestion, ())
        rivals = [name for name in others if shares[name] >= _RUNNER_UP_SHARE and name not in (UNCLEAR, *own)]
        likeliest = sorted(probabilities, key=lambda name: -probabilities[name])
        runner_up = (
            rivals[0] if rivals else next((name for name in likeliest if self._is_near(readings, name, own)), "")
        )
        return suggestion, self._of(readings, suggestion), runner_up, self._of(readings, runner_up) if runner_up else ""

    def _is_near(self, readings: Readings, name: str, own: Lineage) -> bool:
        """Tell whether a type branches off the suggestion's lineage, and the cells have its markers at least dimly."""
        lineage = self._lineages.get(name, ())
        if not lineage or name in own or lineage[:-1] != own[: len(lineage) - 1]:
            return False
        rule = self._best_rule(readings, name)
        levels = [readings.levels[self._gating.rows(term)].max() for term in rule.wanted]
        return bool(levels) and min(levels) > _DIM_LEVEL

    def _best_rule(self, readings: Readings, name: str) -> Rule:
        rules = self._rules[name]
        if len(rules) == 1:
            return rules[0]
        return max(rules, key=lambda rule: (bool(rule.wanted), self._gating.fit(rule, readings.levels[:, None])[0]))

    def _of(self, readings: Readings, name: str) -> str:
        """List the markers of a type and its ancestors: its own, any against it, and a few that it rightly lacks."""
        is_positive = readings.shares >= 0.5
        if name not in self._lineages:
            brightest = np.argsort(-readings.levels, kind="stable")[:_POSITIVE_LISTED]
            return (
                ", ".join(readings.of(marker) for marker in brightest[is_positive[brightest]])
                or "no marker is positive"
            )
        rules, rows = [self._best_rule(readings, own) for own in self._lineages[name]], self._gating.rows
        wanted = [
            max(rows(term), key=lambda marker: (is_positive[marker], is_positive[marker] or readings.shares[marker]))
            for rule in rules
            for term in rule.wanted
        ]
        # An ancestor's marker that the cells lack says nothing, if a subtype's own has named them.
        if is_positive[wanted[-1:]].any() and any(rule.supporting for rule in rules):
            wanted = [marker for marker in wanted if readings.levels[marker] > _DIM_LEVEL or marker == wanted[0]]
        further = [marker for rule in rules for term in (*rule.wanted, *rule.supporting) for marker in rows(term)]
        further = [marker for marker in dict.fromkeys(further) if is_positive[marker] and marker not in wanted]
        wanted = sorted(dict.fromkeys(wanted), key=lambda marker: readings.levels[marker] <= _DIM_LEVEL)
        wanted += further[: max(_POSITIVE_LISTED - len(wanted), 0)]
        lacked = (min(rows(term), key=readings.shares.__getitem__) for rule in rules[::-1] for term in rule.unwanted)
        unwanted = [marker for marker in dict.fromkeys(lacked) if marker not in wanted]
        unwanted = [marker for place, marker in enumerate(unwanted) if place < _ABSENT_LISTED or is_positive[marker]]
        stand_ins = [rule for rule in rules if rule is rules[-1] or not rule.wanted]
        unmeasured = dict.fromkeys(marker for rule in stand_ins for marker in rule.unless_measured[:1])
        parts = [*map(readings.of, wanted), *(readings.of(marker, wanted=False) for marker in unwanted)]
        return ", ".join([*parts, *(f"{marker} not measured" for marker in unmeasured)])
