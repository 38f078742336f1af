"""The type that fits a cluster best, and why."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .rules import ROOT, Rule, Term

UNCLEAR = "unclear"
# Neighbours spill into a cell, so an unwanted marker counts for less than a wanted one.
_UNWANTED_WEIGHT = 1.0


class Suggestion(NamedTuple):
    """A cluster's type, the markers behind it, and the type that came next."""

    suggestion: str = UNCLEAR
    evidence: str = ""
    runner_up: str = ""


class Fit(NamedTuple):
    """How one rule fits one cluster."""

    fits: bool
    score: float
    name: str
    readings: list[str]


def suggest(levels: Mapping[str, float], rules: Sequence[Rule]) -> Suggestion:
    """Descend from the broadest types to the narrowest one that fits markers at these levels, from -1 to 1."""
    path: list[Fit] = []
    rivals: list[Fit] = []
    while True:
        parent, visited = path[-1].name if path else ROOT, {fit.name for fit in path}
        children = [rule for rule in rules if rule.parent == parent and rule.name not in visited]
        ranked = sorted((_fit(levels, rule) for rule in children), key=lambda fit: (not fit.fits, -fit.score))
        rivals += ranked
        if not ranked or not ranked[0].fits:
            break
        path.append(ranked[0])
    others = [fit for fit in rivals if fit.name not in visited]
    runner_up = max(others, key=lambda fit: (fit.fits, fit.score)).name if others else ""
    evidence = " ".join(dict.fromkeys(reading for fit in path for reading in fit.readings))
    return Suggestion(path[-1].name if path else UNCLEAR, evidence, runner_up)


def _fit(levels: Mapping[str, float], rule: Rule) -> Fit:
    wanted, unwanted, readings = [], [], []
    for term in rule.terms:
        agreement, marker = max((_agreement(levels[marker], term), marker) for marker in term.markers)
        (unwanted if term.level == -1 else wanted).append(agreement)
        readings.append(marker + ("+" if levels[marker] > 0 else "-") + " (against)" * (agreement < 0))
    against = _UNWANTED_WEIGHT * min([0.0, *unwanted])
    # A sum, so that of two rules that fit, the one that explains more markers wins.
    return Fit(min(wanted or unwanted) + against > 0, sum(wanted) + against, rule.name, readings)


def _agreement(level: float, term: Term) -> float:
    return level * term.level if abs(term.level) == 1 else 1 - 2 * abs(level - term.level)
