"""How a person's answers revise the classifier."""

from collections.abc import Mapping, Sequence

import numpy as np

from .classifier import Classifier
from .tree import UNCLEAR, Lineage


def revised(
    classifier: Classifier,
    values: np.ndarray,
    weights: np.ndarray,
    answers: np.ndarray,
    trust: np.ndarray,
    names: Sequence[str],
    known: Mapping[str, Lineage],
) -> Classifier:
    """Refit to its own probabilities, each cell's moved towards its answer by its `trust`, from 0 to 1.

    `answers` are positions in `names`, or -1. An answer leaves the subtypes within it as they were. What it takes
    from other types goes to a new class, one for each suggestion that it replaces, so that each class stays compact.
    """
    targets, classes = classifier.probabilities(values), list(classifier.classes)
    suggestions = classifier.tree.narrowest(targets).codes
    lineages = {name.casefold(): lineage for name, lineage in known.items() if name != UNCLEAR}
    added = []
    for answer, suggestion in np.unique(np.c_[answers, suggestions][answers >= 0], axis=0):
        name, cells = names[answer], np.flatnonzero((answers == answer) & (suggestions == suggestion))
        # A new type goes under the suggestion, so that cells near its border do not turn unclear.
        replaced = classifier.tree.lineages[classifier.tree.names[suggestion]]
        lineage = (*lineages[name.casefold()][:-1], name) if name.casefold() in lineages else (*replaced, name)
        is_within = np.array([name in own for own in classifier.classes])
        outside = np.ix_(~is_within, cells)
        moved = targets[outside] * trust[cells]
        targets[outside] -= moved
        if name in replaced:
            within = targets[np.ix_(is_within, cells)]
            targets[np.ix_(is_within, cells)] *= 1 + moved.sum(axis=0) / within.sum(axis=0)
        else:
            added.append(np.bincount(cells, moved.sum(axis=0), len(values)).astype(np.float32))
            classes.append(lineage)
    return Classifier.fit(classifier.ranges, values, classes, np.vstack([targets, *added]), weights)
