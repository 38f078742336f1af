"""The network that tells each cell's type and which markers it has. It sees values and roles, but no names.

Every marker is read in the light of all its values, and every candidate type then weighs its markers in each cell.
With the types known, each marker is read again, by how it looks in the cells that should and should not have it, to
tell where it is positive. That reading does not return to the types: on real tables, a wrong guess then feeds itself.

numpy runs this code for users, and torch runs it in training.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .features import Drawn
from .profiles import Candidates, Role

type Array = Any
"""An array of numpy or of torch."""

_N_ROLES = len(Role)
# A type pools its markers by each role but the last, which is the unknown one.
_N_POOLED_ROLES = _N_ROLES - 1


class Inputs(NamedTuple):
    """The first axis of each array is that of pools. Markers, cells and types may be padded with zeros."""

    features: Array
    """Markers x cells x features."""
    weights: Array
    """The share of its pool that each cell stands for."""
    roles: Array
    """Types x markers x roles, one-hot."""
    priors: Array
    """Types x 4: the log of its share in tissue, and in suspensions; whether it is the unclear one; and a 1."""

    @classmethod
    def of(cls, drawn: Drawn, candidates: Candidates) -> Inputs:
        """Make a batch of one pool."""
        n_types = len(candidates.roles)
        priors = np.c_[np.log(candidates.shares + 1e-4) / 3 + 2, np.arange(n_types) == 0, np.ones(n_types)]
        arrays = (drawn.features, drawn.weights, np.eye(_N_ROLES)[candidates.roles], priors)
        return cls(*(np.asarray(array, np.float32)[None] for array in arrays))


class Network:
    """Layers by name, over the array library `xp`."""

    def __init__(self, parameters: Mapping[str, Array], xp: Any = np) -> None:
        self.parameters = parameters
        self.xp = xp

    def __call__(self, inputs: Inputs) -> tuple[Array, Array]:
        """Return the probabilities of types x cells, and the log odds that markers x cells are positive."""
        xp = self.xp
        padding = 1e4 * (inputs.priors[..., 3:] - 1)
        prior = xp.log(xp.exp(3 * inputs.priors[..., :2]).sum(axis=-1, keepdims=True)) + padding
        expected = _expected_roles(inputs, self._softmax(prior + 0 * inputs.weights[:, None]))
        readings = self.mlp("values", inputs.features, 64, 32)
        attention = xp.exp(4 * xp.tanh(self.dense("attention", readings, 5) / 4)).mT
        readings = self._read_markers("first.", inputs, readings, expected, attention)
        probabilities = self._softmax(self._weigh_types(inputs, readings) + prior / 2)
        expected = _expected_roles(inputs, probabilities)
        readings = self._read_markers("second.", inputs, readings, expected, expected)
        return probabilities, 2 * self.dense("positive", readings, 1)[..., 0]

    def _read_markers(self, at: str, inputs: Inputs, readings: Array, expected: Array, kinds: Array) -> Array:
        """Revise markers x cells x channels, given each marker's mean over some kinds of cells, and the other markers.

        `expected` and `kinds` are weights, as markers x roles x cells and markers x kinds x cells.
        """
        xp = self.xp
        n_pools, n_markers, n_cells, width = readings.shape
        is_marker = inputs.roles[:, 0].sum(axis=-1)[..., None]
        even = is_marker / is_marker.sum(axis=1, keepdims=True)

        members = kinds * inputs.weights[:, None, None]
        sizes = members.sum(axis=-1, keepdims=True) + 1e-3
        means = (members / sizes @ readings).reshape(n_pools, n_markers, -1)
        facts = [means, xp.log(sizes[..., 0]) / 3, (expected @ inputs.weights[:, None, :, None])[..., 0]]
        marker = self.dense(at + "marker", xp.concatenate(facts, axis=-1), 96).clip(min=0)
        marker = marker + self.dense(at + "panel", even.mT @ marker, 96).clip(min=0)
        scale, shift = (self.dense(at + name, marker, 48)[:, :, None] for name in ("scale", "shift"))

        cell = (even.mT @ readings.reshape(n_pools, n_markers, -1)).reshape(n_pools, 1, n_cells, width)
        hidden = self.dense(at + "reading", xp.concatenate([readings, expected.mT], axis=-1), 48)
        hidden = hidden * (1 + xp.tanh(scale)) + shift + self.mlp(at + "cell", cell, 48, 48)
        return self._normalised(readings + self.dense(at + "revision", hidden.clip(min=0), width))

    def _weigh_types(self, inputs: Inputs, readings: Array) -> Array:
        """Score types x cells."""
        xp = self.xp
        n_pools, n_markers, n_cells, _ = readings.shape
        n_types = inputs.roles.shape[1]
        by_role = inputs.roles[..., :_N_POOLED_ROLES].mT
        counts = by_role.sum(axis=-1)

        def pooled(weights: Array, signals: Array) -> Array:
            sums = weights.reshape(n_pools, -1, n_markers) @ signals.reshape(n_pools, n_markers, -1)
            sums = sums.reshape(n_pools, n_types, _N_POOLED_ROLES, n_cells, -1)
            return sums.swapaxes(2, 3).reshape(n_pools, n_types, n_cells, -1)

        means = pooled(by_role / (counts[..., None] + 0.5), self.dense("mean", readings, 4))
        peaks = pooled(by_role, xp.exp((2 * self.dense("peak", readings, 4)).clip(max=15)))
        fits = self._normalised(self.dense("fit", xp.concatenate([means, xp.log(peaks + 0.05) / 2], axis=-1), 24))

        in_all_cells = (inputs.weights[:, None, None] @ fits)[:, :, 0]
        facts = xp.concatenate([in_all_cells, xp.log1p(counts), inputs.priors], axis=-1)
        kind = self.dense("type", facts, 48).clip(min=0)
        hidden = (self.dense("hidden", fits, 40) + self.dense("context", kind, 40)[:, :, None]).clip(min=0)

        # Like log-likelihoods, these add up over markers, so that one marker can part two types in any panel.
        votes = self.dense("vote", readings, _N_ROLES).mT.reshape(n_pools, -1, n_cells)
        scores = inputs.roles.reshape(n_pools, n_types, -1) @ votes / 4
        return scores + 2 * self.dense("score", hidden, 1)[..., 0] + self.dense("presence", kind, 1)

    def dense(self, name: str, inputs: Array, width: int) -> Array:
        """Apply a linear layer with `width` outputs to the last axis."""
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ self.parameters[f"{name}.weights"]
        outputs += self.parameters[f"{name}.biases"]
        return outputs.reshape(*inputs.shape[:-1], width)

    def mlp(self, name: str, inputs: Array, hidden: int, width: int) -> Array:
        """Apply two layers."""
        return self.dense(f"{name}.2", self.dense(f"{name}.1", inputs, hidden).clip(min=0), width)

    def _normalised(self, channels: Array) -> Array:
        return channels * ((channels * channels).mean(axis=-1, keepdims=True) + 1e-3) ** -0.5

    def _softmax(self, scores: Array) -> Array:
        odds = self.xp.exp(scores - self.xp.amax(scores, axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def _expected_roles(inputs: Inputs, probabilities: Array) -> Array:
    """Return markers x roles x cells: the probability that a cell's type has the marker in that role."""
    n_pools, n_types, n_markers, _ = inputs.roles.shape
    return (inputs.roles.reshape(n_pools, n_types, -1).mT @ probabilities).reshape(n_pools, n_markers, _N_ROLES, -1)
