"""Which groups of cells an answer passes to, and which answers would help most."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import distance

from .tree import Lineage, branches

P = dict(width=0.08, uwidth=0.2, least=0.25, size=0.75, rar=0.6, doubt=0.15, settled=0.5, depth=2, ushare=0.1)
_RAREST_SHARE = 0.005


def propagation_weights(means: np.ndarray, sizes: np.ndarray, suggestions: Sequence[Lineage]) -> np.ndarray:
    """Return, as answered x other groups, their similarity where an answer passes on, and 0 elsewhere.

    It passes to similar groups that are unclear or have the same suggestion.
    """
    squares = distance.squareform(distance.pdist(means, "sqeuclidean"))
    shares = sizes**0.5 / (sizes**0.5).sum()
    kinds = branches(suggestions, 2)
    is_unclear = np.array([not lineage for lineage in suggestions])
    widths = np.where(is_unclear, P["uwidth"], P["width"]) * (shares @ squares @ shares)
    similarity = np.exp(-squares / (widths + 1e-9))
    return np.where(((kinds[:, None] == kinds) | is_unclear) & (similarity >= P["least"]), similarity, 0)


def rarity_weights(suggestions: Sequence[Lineage], sizes: np.ndarray) -> np.ndarray:
    """Weigh each group by how much an error in it would distort its type: more for a rare one."""
    kinds = branches(suggestions, 2)
    shares = np.maximum(np.bincount(kinds, sizes) / sizes.sum(), _RAREST_SHARE)[kinds]
    return np.where([not lineage for lineage in suggestions], P["ushare"], shares) ** -P["rar"]


def best_questions(
    propagation: np.ndarray, rarity: np.ndarray, confidence: np.ndarray, sizes: np.ndarray, answered: np.ndarray, n: int
) -> list[int]:
    """Choose one after another the group whose answer would settle the most doubt that is still left."""
    worth = rarity * (1 - confidence + P["doubt"]) * sizes ** P["size"]
    # An answer on a few cells says little of many.
    evidence = np.minimum(sizes[:, None] / sizes, 1) ** 0.5
    settles = np.maximum(P["settled"] * propagation * evidence, np.eye(len(propagation)))
    worth *= (1 - settles[answered]).prod(axis=0)
    is_open = ~answered
    chosen: list[int] = []
    while len(chosen) < n and is_open.any():
        best = int(np.where(is_open, settles @ worth, -1).argmax())
        chosen.append(best)
        is_open[best] = False
        worth *= 1 - settles[best]
    return chosen
