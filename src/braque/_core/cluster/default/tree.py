"""The tree over components, and its cuts.

A tree is an array of merges in order, each a row `(a, b, cost)`: the group that holds component `b` joins that of `a`.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ...numeric.kmeans import squared_norms
from .components import Components

type Numbers = np.ndarray | float

# Ward's criterion has 1. Less spares small clusters, at the price of cutting big ones less finely.
_SIZE_POWER = 0.65


def merge_cost(size: Numbers, other_size: Numbers, squared_distance: Numbers) -> Numbers:
    """Say how much is lost by treating two groups as one."""
    return (size * other_size / (size + other_size)) ** _SIZE_POWER * squared_distance


def grow_tree(components: Components) -> np.ndarray:
    """Always make the cheapest merge."""
    centres = components.centres.copy()
    sizes = components.sizes.copy()
    costs = np.asarray(merge_cost(sizes[:, None], sizes, cdist(centres, centres, "sqeuclidean")))
    np.fill_diagonal(costs, np.inf)
    tree = np.empty((len(sizes) - 1, 3))
    for merge in tree:
        a, b = divmod(costs.argmin(), len(sizes))
        merge[:] = a, b, costs[a, b]
        centres[a] += (centres[b] - centres[a]) * sizes[b] / (sizes[a] + sizes[b])
        sizes[a] += sizes[b]
        costs[b] = costs[:, b] = np.inf
        updated = merge_cost(sizes[a], sizes, squared_norms(centres - centres[a]))
        costs[a] = costs[:, a] = np.where(np.isinf(costs[a]), np.inf, updated)
    return tree


def all_cuts(tree: np.ndarray) -> np.ndarray:
    """Return each component's group before any merge and after each, named by one of its members."""
    cuts = np.tile(np.arange(len(tree) + 1), (len(tree) + 1, 1))
    for step, (a, b, _) in enumerate(tree):
        cuts[step + 1] = np.where(cuts[step] == b, a, cuts[step])
    return cuts


def cut(tree: np.ndarray, n_groups: int) -> np.ndarray:
    """Number each component's group, where the tree has `n_groups` (or all that it can have)."""
    return np.unique(all_cuts(tree)[max(0, len(tree) + 1 - n_groups)], return_inverse=True)[1]


def most_modular(tree: np.ndarray, links: np.ndarray, at_most: int) -> int:
    """Return the number of groups that best keeps neighbouring cells together, given their `links` by component."""
    links = (links + links.T) / (2 * links.sum())
    excess = links - np.outer(links.sum(axis=0), links.sum(axis=0))
    coarsest_first = all_cuts(tree)[::-1][:at_most]
    return 1 + int(np.argmax([excess[groups[:, None] == groups].sum() for groups in coarsest_first]))


def as_linkage(tree: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return the part of the tree above `clusters` in scipy's format, with leaf `i` for cluster `i`."""
    n_clusters = clusters.max() + 1
    nodes = clusters.copy()
    leaves = np.ones(len(clusters))
    height = 0.0
    linkage = []
    for step, (first, second, cost) in enumerate(tree[len(clusters) - n_clusters :]):
        a, b = int(first), int(second)
        height = np.nextafter(max(height, np.sqrt(cost)), np.inf)
        leaves[a] += leaves[b]
        linkage.append((nodes[a], nodes[b], height, leaves[a]))
        nodes[a] = n_clusters + step
    return np.array(linkage, np.float64).reshape(-1, 4)
