"""The tree of types, and how far down it a cell's name goes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ROOT = ""
UNCLEAR = "unclear"

type Lineage = tuple[str, ...]
"""A type, after its ancestors from the broadest down. That of unclear cells is empty."""

LEAST_PROBABILITY = 0.5


def branches(lineages: Sequence[Lineage], depth: int | None = None) -> np.ndarray:
    """Give one number to the lineages that agree down to a depth, or throughout."""
    numbers: dict[Lineage, int] = {}
    return np.array([numbers.setdefault(lineage[:depth], len(numbers)) for lineage in lineages], np.intp)


class Prediction(NamedTuple):
    """Each cell's position among the tree's `names`, and the probability of that name."""

    codes: np.ndarray
    confidence: np.ndarray


class Tree:
    """The types that some classes of cells belong to."""

    def __init__(self, classes: Sequence[Lineage]) -> None:
        self.lineages: dict[str, Lineage] = {UNCLEAR: ()}
        # A person's type may stand in several places. The deepest counts, so that it comes after all its ancestors.
        for lineage in sorted((own[: depth + 1] for own in classes for depth in range(len(own))), key=len):
            self.lineages[lineage[-1]] = lineage
        self.names = sorted(self.lineages, key=lambda name: len(self.lineages[name]))
        self.members = np.array([[name in own for own in classes] for name in self.names], np.float32)

    def narrowest(self, probabilities: np.ndarray, allowed: np.ndarray | None = None) -> Prediction:
        """Give each of classes x cells the narrowest type whose classes are together probable enough.

        `allowed` tells, as names x cells, which names a cell may get at all.
        """
        codes, confidence = np.zeros(probabilities.shape[1], np.int16), np.zeros(probabilities.shape[1], np.float32)
        for code, total in enumerate(self.members @ probabilities):
            is_probable = total > LEAST_PROBABILITY
            if allowed is not None:
                is_probable &= allowed[code]
            np.copyto(codes, code, where=is_probable)
            np.copyto(confidence, total, where=is_probable)
        return Prediction(codes, np.minimum(confidence, 1))
