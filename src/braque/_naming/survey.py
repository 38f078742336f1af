"""The network's view of a few thousand of a table's cells."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._core.numeric.threads import map_threads
from .classifier import Classifier
from .features import POOL_CELLS, draw_cells
from .network import Inputs, Network
from .profiles import Candidates, Role
from .regression import Ranges
from .thresholds import Staining, usual_staining

WEIGHTS = Path(__file__).with_name("weights.npz")

_MOST_POOLS = 16
POOLED_CELLS = _MOST_POOLS * POOL_CELLS
_DRAWN_CELLS = 4096
# A wider panel gets fewer pools.
_MOST_MARKERS = 256


class Survey(NamedTuple):
    """What the network makes of a table."""

    classifier: Classifier
    """It carries the network's probabilities to all cells."""
    roles: np.ndarray
    """The classifier's classes x markers."""
    staining: Staining


@cache
def shipped_network() -> Network:
    """Load the weights that `training/train.py` wrote."""
    with np.load(WEIGHTS) as stored:
        return Network(dict(stored))


def survey(values: np.ndarray, candidates: Candidates) -> Survey:
    """Show the network random pools of cells x markers. Each is judged alone, so that their errors average out."""
    network, share = shipped_network(), np.clip(_MOST_MARKERS / values.shape[1], 1 / 8, 1)
    rows = np.random.default_rng(0).permutation(len(values))[: int(share * POOLED_CELLS)]
    pools = np.array_split(rows, -(-len(rows) // POOL_CELLS))

    def judge(number: int) -> tuple[np.ndarray, ...]:
        n_cells = int(share * _DRAWN_CELLS) // len(pools)
        drawn = draw_cells(values[pools[number]], n_cells, np.random.default_rng(number))
        types, log_odds = network(Inputs.of(drawn, candidates))
        return pools[number][drawn.rows], drawn.weights / len(pools), types[0].T, expit(log_odds[0].T)

    rows, weights, types, positive = map(np.concatenate, zip(*map_threads(judge, range(len(pools))), strict=True))
    staining = usual_staining(values[rows], weights, positive)
    candidates = candidates.resting_on(np.isfinite(staining.threshold))
    ranges = Ranges.of(values, is_unlisted=(candidates.roles == Role.UNKNOWN).all(axis=0))
    classifier = Classifier.fit(ranges, values[rows], candidates.lineages, types.T, np.ones(len(rows)))
    return Survey(classifier, np.array([candidates.roles_of(lineage) for lineage in classifier.classes]), staining)
