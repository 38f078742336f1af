"""Which groups of cells an answer passes to, and which answers would help most."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._core.numeric.threads import map_blocks
from .tree import Lineage, branches

# Similarity falls to 1/e at this share of the groups' mean squared distance.
_WIDTH = 0.15
# An answer is as probable as not at this similarity, and certain at twice that.
_LEAST_SIMILARITY = 0.25
# Big groups and rare types both deserve a question, each less than in proportion.
_SIZE_POWER = 0.75
_RARITY_POWER = 0.75
_RAREST_SHARE = 0.005
# Unclear cells may be of any type, and count as one of this size.
_UNCLEAR_SHARE = 0.1
# Even a sure suggestion may be wrong, or not the name that a person would use.
_LEAST_DOUBT = 0.15
# An answer that passes to an equal group settles only this share of its doubt.
_SETTLED_SHARE = 0.7


def reach_of_answers(
    means: np.ndarray, sizes: np.ndarray, suggestions: Sequence[Lineage], is_coherent: np.ndarray
) -> sparse.csr_array:
    """Return, as answered x other groups, the probability with which an answer passes on.

    It passes to similar groups that are unclear or have a like suggestion, and less from a few cells to many.
    """
    shares = np.sqrt(sizes) / np.sqrt(sizes).sum()
    centred = means - shares @ means
    norms = (centred**2).sum(axis=1)
    width = _WIDTH * 2 * shares @ norms + 1e-9
    kinds, is_unclear = branches(suggestions, 2), np.array([not lineage for lineage in suggestions])

    def from_block(rows: slice) -> sparse.csr_array:
        squares = (norms[rows, None] + norms - 2 * centred[rows] @ centred.T).clip(min=0)
        similarity = np.exp(-squares / width) * np.sqrt(np.minimum(sizes[rows, None] / sizes, 1))
        similarity *= ((kinds[rows, None] == kinds) | is_unclear) & is_coherent[rows, None] & is_coherent
        np.fill_diagonal(similarity[:, rows], 0)
        reach = np.minimum(similarity / (2 * _LEAST_SIMILARITY), 1)
        return sparse.csr_array(np.where(similarity >= _LEAST_SIMILARITY, reach, 0))

    return sparse.vstack(map_blocks(from_block, len(means), 256), format="csr")


def best_questions(
    reach: sparse.csr_array,
    suggestions: Sequence[Lineage],
    confidence: np.ndarray,
    sizes: np.ndarray,
    answered: np.ndarray,
    n: int,
) -> list[int]:
    """Choose one after another the group whose answer would settle the most doubt that is still left."""
    worth = _rarity_weights(suggestions, sizes) * (1 - confidence + _LEAST_DOUBT) * sizes**_SIZE_POWER
    is_open = np.ones(len(sizes), bool)

    def settle(group: int) -> None:
        others = slice(*reach.indptr[group : group + 2])
        worth[reach.indices[others]] *= 1 - _SETTLED_SHARE * reach.data[others]
        worth[group], is_open[group] = 0, False

    for group in np.flatnonzero(answered).tolist():
        settle(group)
    chosen: list[int] = []
    while len(chosen) < n and is_open.any():
        chosen.append(int(np.where(is_open, worth + _SETTLED_SHARE * (reach @ worth), -1).argmax()))
        settle(chosen[-1])
    return chosen


def _rarity_weights(suggestions: Sequence[Lineage], sizes: np.ndarray) -> np.ndarray:
    """Weigh each group by how much an error in it would distort its type: more for a rare one."""
    kinds = branches(suggestions, 2)
    shares = np.maximum(np.bincount(kinds, sizes) / sizes.sum(), _RAREST_SHARE)[kinds]
    return np.where([not lineage for lineage in suggestions], _UNCLEAR_SHARE, shares) ** -_RARITY_POWER
