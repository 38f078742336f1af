"""What the network is shown of a pool of cells. None of it depends on the table's units."""

from typing import NamedTuple

import numpy as np

from .._core.arcsinh import quick_arcsinh

POOL_CELLS = 2048

_SUMMARY_QUANTILES = (0.02, 0.25, 0.5, 0.75, 0.9, 0.995)
# How many of its nearest cells a cell is averaged with, to show it with less noise.
_NEIGHBOURS = (8, 40)
_LANDMARKS = 48
# This share of the draw is even. The rest favours cells that are far from most others.
_EVEN_SHARE = 0.4


class Drawn(NamedTuple):
    """Some cells of a pool, rare kinds among them."""

    rows: np.ndarray
    weights: np.ndarray
    """The share of the pool that each stands for."""
    features: np.ndarray
    """Markers x cells x features."""


def draw_cells(pool: np.ndarray, n_cells: int, rng: np.random.Generator) -> Drawn:
    """Draw from cells x markers, and describe each value by itself, by those of like cells, and by its marker."""
    own, by_marker = _views(np.ascontiguousarray(pool.T, np.float32))
    points = own[0].clip(max=1) + own[1]
    points -= points.mean(axis=1, keepdims=True)
    rows, weights = _favour_rare(points, n_cells, rng)

    distances = _squared_distances(points, rows)
    counts = [min(count, 1 + len(pool) // 12) for count in _NEIGHBOURS]
    nearest = np.sort(np.partition(distances, counts[1] - 1, axis=1)[:, : counts[1]], axis=1)
    averages = []
    for count, views in zip(counts, (own, own[:4]), strict=True):
        is_near = (distances <= nearest[:, count - 1, None]).astype(np.float32)
        sums = views.reshape(-1, len(pool)) @ is_near.T
        averages.append((sums / is_near.sum(axis=1)).reshape(len(views), -1, len(rows)))
    drawn = own[:, :, rows]
    # A marker that like cells agree on marks populations, and one that they do not is noise.
    explained = 1 - (drawn[1] - averages[1][1]) ** 2 @ weights / (own[1].var(axis=1) + 1e-6)
    size = np.full(len(explained), np.log(len(pool) / POOL_CELLS) / 3)
    by_marker = np.vstack([by_marker, explained.clip(-1, 1), size]).astype(np.float32)
    features = np.concatenate([drawn, *averages, np.repeat(by_marker[:, :, None], len(rows), axis=2)])
    return Drawn(rows, weights, np.ascontiguousarray(features.transpose(1, 2, 0)))


def _views(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put markers x cells on several scales, since theirs is unknown. Also return a few figures by marker."""
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    places = np.round(np.multiply(_SUMMARY_QUANTILES, values.shape[1] - 1)).astype(np.intp)
    low, lower, middle, upper, high, top = ordered[:, places].T[:, :, None]
    # A marker that is zero in nearly all cells still has its few bright ones.
    span = np.maximum(top - low, (ordered[:, -1:] - low) / 50)
    span = np.where(span > 0, span, np.maximum(span.max() / 1000, 1e-30))
    height = ((values - low) / span).clip(-0.3, 3)
    reach = np.maximum(np.abs(top), span / 10)
    over_zero = (values / reach).clip(-2, 3)
    ranks = np.empty_like(values)
    np.put_along_axis(ranks, order, _middle_ranks(ordered), axis=1)
    views = [
        height,
        quick_arcsinh(10 * height) / 3,
        quick_arcsinh(100 * height) / 5,
        np.arctanh(0.997 * (2 * ranks - 1)) / 2,
        quick_arcsinh(((values - middle) / (upper - lower + span / 300)).clip(-200, 200)) / 2,
        quick_arcsinh(10 * over_zero) / 3,
        quick_arcsinh(100 * over_zero) / 5,
    ]
    figures = [
        *((np.log(size) - np.median(np.log(size))).clip(-5, 5) / 2 for size in (span, reach)),
        np.arcsinh((low / span).clip(-50, 50)) / 2,
        np.arcsinh(30 * (middle - low) / span) / 3,
        np.arcsinh(30 * (high - low) / span) / 3,
        (values == ordered[:, :1]).mean(axis=1, keepdims=True),
    ]
    return np.stack(views), np.hstack(figures).T


def _middle_ranks(ordered: np.ndarray) -> np.ndarray:
    """Return the ranks of sorted rows, from 0 to 1. Equal values share theirs."""
    starts_run = np.ones(ordered.shape, bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=ordered.size)
    return np.repeat((starts % ordered.shape[1] + lengths / 2) / ordered.shape[1], lengths).reshape(ordered.shape)


def _squared_distances(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    squares = (points * points).sum(axis=0)
    distances = (-2 * points[:, rows].T) @ points
    distances += squares
    distances += squares[rows, None]
    return distances


def _favour_rare(points: np.ndarray, n_cells: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw cells by their distance from random landmarks, and return them with the shares that they stand for."""
    size = points.shape[1]
    if size <= n_cells:
        return np.arange(size), np.full(size, 1 / size, np.float32)
    landmarks = rng.choice(size, _LANDMARKS, replace=False)
    # The second nearest, since a landmark is its own nearest.
    remoteness = np.partition(_squared_distances(points, landmarks), 1, axis=0)[1].clip(min=1e-6) ** 1.5
    rates = _EVEN_SHARE / size + (1 - _EVEN_SHARE) * remoteness / remoteness.sum()
    # Priority sampling (Duffield, Lund and Thorup 2007), whose weights are unbiased.
    priorities = rates / (1 - rng.random(size))
    order = np.argsort(-priorities)
    rows = order[:n_cells]
    weights = np.maximum(priorities[order[n_cells]] / rates[rows], 1)
    return rows, (weights / weights.sum()).astype(np.float32)
