"""The network that tells each cell's type and which markers it has. It sees values and roles, but no names.

In each round, every marker is read anew, by how it looks in the cells that should have it and in those that should
not. Every candidate type then weighs its markers, and learns from the other cells whether the table holds it at all.
numpy runs this code for users, and torch runs it in training.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .features import Drawn
from .profiles import Candidates, Role

Array: TypeAlias = Any
"""An array of numpy or of torch."""

ROUNDS = 3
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
    def of(cls, drawn: Drawn, candidates: Candidates) -> "Inputs":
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

    def __call__(self, inputs: Inputs) -> tuple[list[Array], Array]:
        """Return each round's probabilities, as types x cells, and the log odds that markers x cells are positive."""
        xp = self.xp
        padding = 1e4 * (inputs.priors[..., 3:] - 1)
        prior = xp.log(xp.exp(3 * inputs.priors[..., :2]).sum(axis=-1, keepdims=True)) + padding
        probabilities = [self._softmax(prior + 0 * inputs.weights[:, None])]
        readings, fits = self.mlp("values", inputs.features, 48, 32), 0
        for number in range(ROUNDS):
            readings = self._read_markers(f"round{number}.", inputs, readings, probabilities[-1])
            fits, scores = self._weigh_types(f"round{number}.", inputs, readings, fits, probabilities[-1])
            probabilities.append(self._softmax(scores + prior / 2))
        evidence = xp.concatenate([readings, _expected_roles(inputs, probabilities[-1]).mT], axis=-1)
        return probabilities[1:], self.mlp("positive", evidence, 24, 1)[..., 0]

    def _read_markers(self, at: str, inputs: Inputs, readings: Array, probabilities: Array) -> Array:
        """Revise markers x cells x channels, given the probabilities of the types."""
        xp = self.xp
        n_pools, n_markers, n_cells, width = readings.shape
        is_marker = inputs.roles[:, 0].sum(axis=-1)[..., None]
        even = is_marker / is_marker.sum(axis=1, keepdims=True)
        expected = _expected_roles(inputs, probabilities)

        # Each marker is averaged over the cells that have it in each role, and over two kinds that are learnt.
        attention = xp.exp(4 * xp.tanh(self.dense(at + "attention", readings, 2) / 4)).mT
        members = xp.concatenate([expected, attention], axis=2) * inputs.weights[:, None, None]
        sizes = members.sum(axis=-1, keepdims=True) + 1e-3
        means = (members / sizes @ readings).reshape(n_pools, n_markers, -1)
        marker = self.dense(at + "marker", xp.concatenate([means, xp.log(sizes[..., 0]) / 3], axis=-1), 64).clip(min=0)
        marker = marker + self.dense(at + "panel", even.mT @ marker, 64).clip(min=0)
        scale, shift = (self.dense(at + name, marker, 48)[:, :, None] for name in ("scale", "shift"))

        cell = (even.mT @ readings.reshape(n_pools, n_markers, -1)).reshape(n_pools, 1, n_cells, width)
        hidden = self.dense(at + "reading", xp.concatenate([readings, expected.mT], axis=-1), 48)
        hidden = hidden * (1 + xp.tanh(scale)) + shift + self.mlp(at + "cell", cell, 48, 48)
        return self._normalised(readings + self.dense(at + "revision", hidden.clip(min=0), width))

    def _weigh_types(
        self, at: str, inputs: Inputs, readings: Array, fits: Array, probabilities: Array
    ) -> tuple[Array, Array]:
        """Revise types x cells x channels, and score each type in each cell."""
        xp = self.xp
        n_pools, n_markers, n_cells, _ = readings.shape
        n_types = probabilities.shape[1]
        by_role = inputs.roles[..., :_N_POOLED_ROLES].mT
        counts = by_role.sum(axis=-1)

        def pooled(weights: Array, signals: Array) -> Array:
            sums = weights.reshape(n_pools, -1, n_markers) @ signals.reshape(n_pools, n_markers, -1)
            sums = sums.reshape(n_pools, n_types, _N_POOLED_ROLES, n_cells, -1)
            return sums.swapaxes(2, 3).reshape(n_pools, n_types, n_cells, -1)

        means = pooled(by_role / (counts[..., None] + 0.5), self.dense(at + "mean", readings, 3))
        peaks = pooled(by_role, xp.exp((2 * self.dense(at + "peak", readings, 3)).clip(max=15)))
        fits = fits + self.dense(at + "means", means, 16) + self.dense(at + "peaks", xp.log(peaks + 0.05) / 2, 16)
        fits = self._normalised(fits)

        members = probabilities * inputs.weights[:, None]
        sizes = members.sum(axis=-1, keepdims=True) + 1e-4
        own_cells, all_cells = (members / sizes)[:, :, None] @ fits, inputs.weights[:, None, None] @ fits
        facts = [own_cells[:, :, 0], all_cells[:, :, 0], xp.log(sizes) / 3, xp.log1p(counts), inputs.priors]
        kind = self.dense(at + "type", xp.concatenate(facts, axis=-1), 48).clip(min=0)
        kind = kind + self.dense(at + "table", sizes.mT @ kind, 48).clip(min=0)
        rivals = (probabilities[..., None] * fits).sum(axis=1, keepdims=True)
        hidden = self.dense(at + "fit", fits, 24) + self.dense(at + "context", kind, 24)[:, :, None]
        likeness = self._likeness(at, inputs, readings, members / (sizes + 0.01))
        hidden = hidden + self.dense(at + "likeness", likeness, 24)
        hidden = (hidden + self.dense(at + "rivals", rivals, 24)).clip(min=0)

        # Like log-likelihoods, these add up over markers, so that one marker can part two types in any panel.
        votes = self.dense(at + "vote", readings, _N_ROLES).mT.reshape(n_pools, -1, n_cells)
        scores = (
            inputs.roles.reshape(n_pools, n_types, -1) @ votes / 4 + 2 * self.dense(at + "score", hidden, 1)[..., 0]
        )
        return fits, scores + self.dense(at + "presence", kind, 1)

    def _likeness(self, at: str, inputs: Inputs, readings: Array, members: Array) -> Array:
        """Compare each cell with the members of each type in this table, in all markers, whatever their roles."""
        traits = self.xp.tanh(self.dense(at + "trait", readings, 2)).swapaxes(1, 2)
        traits = (traits * inputs.roles[:, :1].sum(axis=-1)[..., None]).reshape(*inputs.weights.shape, -1)
        traits = traits - inputs.weights[:, None] @ traits
        centres = members @ traits
        return self.xp.arcsinh(centres @ traits.mT - (centres * centres).sum(axis=-1, keepdims=True) / 2)[..., None]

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
