"""What the network trains on: pools of cells with their answers, from simulated and from real tables."""

from typing import NamedTuple

import numpy as np
from biology import log_uniform, profiles, simulate_cells, spread
from instruments import compressed, idealised, imaged, miscompensated, noise_only, normalised, spoilt, suspended

from braque._naming.features import POOL_CELLS, draw_cells
from braque._naming.network import Inputs
from braque._naming.profiles import Role
from braque._naming.tree import branches

DRAWN_CELLS = 128
COMPRESSED_SHARE = 0.4
# Errors count more in a rare type, though less than in proportion.
RARITY_POWER = 0.55


class Table(NamedTuple):
    """Cells x markers, with what is known of them."""

    values: np.ndarray
    columns: np.ndarray
    is_state: np.ndarray
    classes: np.ndarray
    """Each cell's row in `members`; -1 if it is unknown."""
    members: np.ndarray
    """Which rows of the profiles each class allows."""
    positive: np.ndarray


class RealTable(NamedTuple):
    """A labelled table. The first fields are those of `Table`."""

    values: np.ndarray
    columns: np.ndarray
    is_state: np.ndarray
    classes: np.ndarray
    members: np.ndarray
    samples: np.ndarray
    is_raw: bool


class Task(NamedTuple):
    """A batch for the network, with its answers. The first axis of each array is that of pools."""

    inputs: Inputs
    types: np.ndarray
    """Types x cells: which ones are right."""
    lineages: np.ndarray
    """The same, with all types of the right lineage."""
    importance: np.ndarray
    positive: np.ndarray


def pool_size(rng):
    return POOL_CELLS if rng.random() < 0.8 else int(log_uniform(rng, 40, POOL_CELLS))


def simulated_table(rng, n_cells, n_markers):
    kind = rng.choice(["tissue", "suspension", "ideal", "noise"], p=[0.48, 0.31, 0.13, 0.08])
    variation = {"tissue": (0.25, 0.75), "suspension": (0.2, 0.6)}.get(kind, (0.1, 0.5))
    in_tissue = kind == "tissue" or (kind != "suspension" and rng.random() < 0.6)
    cells = simulate_cells(rng, n_cells, n_markers, in_tissue, rng.uniform(*variation))
    rows, positive = cells.rows, cells.positive
    if kind == "noise":
        values, rows, positive = noise_only(rng, positive.shape), 0 * rows, np.zeros_like(positive)
    else:
        values, has_failed = {"tissue": imaged, "suspension": suspended, "ideal": idealised}[kind](rng, cells)
        positive[:, has_failed] = 0
    if rng.random() < 0.08:
        values, is_spoilt = spoilt(rng, values)
        rows, positive[is_spoilt] = rows * ~is_spoilt, np.nan
    if rng.random() < COMPRESSED_SHARE:
        values = compressed(rng, values)
    members = np.eye(len(profiles().rows), dtype=bool)
    return Table(normalised(rng, values), cells.columns, cells.is_state, rows, members, positive)


def varied_table(rng, real, n_cells):
    """Return a real table with other shares of its types, a part of its panel, other staining and another scale."""
    n_classes = len(real.members) + 1
    weights = spread(rng, rng.uniform(0, 1.3), n_classes) * np.where(
        rng.random(n_classes) < rng.choice([0, 0, 0.15, 0.5]), 1e-3, 1
    )
    weights = weights[real.classes].astype(np.float64)
    if rng.random() < 0.3 and (in_sample := real.samples == rng.choice(real.samples)).sum() > 500:
        weights *= in_sample
    # No cell comes twice, since it would be its own nearest neighbour.
    n_cells = min(n_cells, int(weights.sum() / np.quantile(weights[weights > 0], 0.9)) + 50, np.count_nonzero(weights))
    rows = np.argpartition(-weights / rng.exponential(size=len(weights)), n_cells - 1)[:n_cells]
    n_markers = min(
        max(4, round(len(real.columns) * rng.uniform(0.55, 1.3))), len(real.columns), int(log_uniform(rng, 30, 70))
    )
    markers = rng.permutation(len(real.columns))[:n_markers]
    values = real.values[np.ix_(rows, markers)]
    if rng.random() < 0.2:
        values = values * spread(rng, rng.uniform(0, 0.3), (4, n_markers))[rng.integers(4, size=n_cells)]
    if real.is_raw and values.min() < 0 and rng.random() < 0.3:
        values = miscompensated(rng, values)
    if real.is_raw and rng.random() < 0.3:
        haze = np.abs(np.quantile(values, 0.99, axis=0)) * log_uniform(rng, 0.005, 0.15) * spread(rng, 0.7, n_markers)
        values = values + haze * spread(rng, rng.uniform(0, 0.4), (n_cells, 1)) * spread(rng, 0.15, values.shape)
    if real.is_raw and rng.random() < COMPRESSED_SHARE:
        values = compressed(rng, values)
    unknown = np.full(values.shape, np.nan, np.float32)
    return Table(
        normalised(rng, values),
        real.columns[markers],
        real.is_state[markers],
        real.classes[rows],
        real.members,
        unknown,
    )


def task_of(rng, table):
    """Draw cells from a table. Now and then one of its lineages is ruled out, as if it had no profile."""
    lineages = profiles().lineages
    absent = []
    if rng.random() < 0.08 and (some := rng.choice(np.unique(table.classes))) >= 0:
        absent = lineages[table.members[some].argmax()][:1]
    candidates = profiles().for_panel(table.columns, table.is_state, absent)
    if rng.random() < 0.15:
        # A user's type may rest on a marker of state, of which the other profiles say nothing.
        freed = (candidates.roles == Role.ABSENT) & (rng.random(len(table.columns)) < 2 / len(table.columns))
        candidates = candidates._replace(roles=np.where(freed, Role.UNKNOWN, candidates.roles))
    drawn = draw_cells(table.values, DRAWN_CELLS, rng)
    classes = table.classes[drawn.rows]
    stands_for = np.eye(len(candidates.roles), dtype=np.float32)[candidates.of_rows]
    right = table.members[classes] @ stands_for
    # Rows that the panel cannot show make "unclear" right only for a class that has no others.
    right[right[:, 1:].any(axis=1), 0] = 0
    names, roots, classes_of_types = (branches(candidates.lineages, depth) for depth in (None, 1, 2))
    types, lineages = ((np.equal.outer(key, key) @ right.T > 0).astype(np.float32) for key in (names, roots))
    kinds = classes_of_types[right.argmax(axis=1)]
    weights = drawn.weights * (classes >= 0)
    importance = weights / (np.bincount(kinds, weights)[kinds] + 0.005) ** RARITY_POWER
    importance = (importance / max(importance.sum(), 1e-9)).astype(np.float32)
    answers = (types, lineages, importance, table.positive[drawn.rows].T)
    return Task(Inputs.of(drawn, candidates), *(array[None] for array in answers))


def stacked(tasks):
    """Pad tasks to one shape, and join them."""

    def join(arrays, fill=0):
        joined = np.full((len(arrays), *np.max([array.shape[1:] for array in arrays], axis=0)), fill, np.float32)
        for number, array in enumerate(arrays):
            joined[(number, *map(slice, array.shape[1:]))] = array[0]
        return joined

    inputs, *answers, positive = zip(*tasks, strict=True)
    return Task(Inputs(*map(join, zip(*inputs, strict=True))), *map(join, answers), join(positive, np.nan))


def panel_size(rng):
    return int(log_uniform(rng, *[(3, 8), (8, 45), (45, 250)][rng.choice(3, p=[0.17, 0.8, 0.03])]))


def batches(rng, real_tables, real_share, batch_size, n_batches):
    """Return some batches, each of tasks with about as many markers, so that little is padding."""
    tables = [
        varied_table(rng, real_tables[rng.integers(len(real_tables))], pool_size(rng))
        if real_tables and rng.random() < real_share
        else simulated_table(rng, pool_size(rng), panel_size(rng))
        for _ in range(batch_size * n_batches)
    ]
    tasks = [task_of(rng, table) for table in sorted(tables, key=lambda table: len(table.columns))]
    return [stacked(tasks[batch_size * number : batch_size * (number + 1)]) for number in rng.permutation(n_batches)]
