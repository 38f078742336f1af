"""The simulator's first half: which cells a table holds, its panel, and how much of each marker every cell has."""

from functools import cache
from typing import NamedTuple

import numpy as np

from braque._naming.definitions import shipped_definitions
from braque._naming.profiles import HUMAN, MOUSE, ProfileTable, Role
from braque._naming.tree import branches
from braque._naming.vocabulary import Spellings, shipped_panel

N_VARIANTS = 3
N_NICHES = 12
# By role: the chance that a population has the marker, and the range of its level if it does. Bright is 1.
CHANCES = np.array([0.012, 0.28, 0.72, 0.975, 0.0])
LEVELS = np.array([[0.05, 0.7], [0.08, 0.9], [0.2, 1.2], [0.6, 1.5], [0.5, 1.5]])
# A cell is positive from this share of the mean amount in the cells that have the marker, in suspension and in tissue.
POSITIVE_SHARES = (0.15, 0.35)
# What most panels have, and what many have, by whether they are for tissue and for mouse. A language model wrote these.
USUAL_MARKERS = {
    (True, False): (
        "CD3, CD4, CD8, CD20, CD68, CD45, PanCK, CD31, SMA, FoxP3, Ki-67",
        "CD163, CD11c, CD11b, HLA-DR, Vimentin, CD45RO, CD14, CD56, CD15, E-cadherin, PD-1, PD-L1, CD38, CD138, CD21, "
        "Podoplanin, CD34, CD16, Granzyme B, CD45RA, CD44, Collagen I, Collagen IV, MPO, CD206, CD57, CD66b",
    ),
    (False, False): (
        "CD3, CD4, CD8, CD19, CD14, CD56, CD16, CD45, HLA-DR, CD45RA",
        "CD11c, CD123, CD27, CD38, CD25, CD127, CCR7, CD45RO, CD20, CD11b, CD33, IgD, TCRgd, CD57, CD161, CD28, CD7, "
        "CD66b, CD15, CD1c, CD34, PD-1, FoxP3, IgM, CXCR5, CD117",
    ),
    (True, True): (
        "CD3, CD4, CD8, B220, CD45, CD11b, CD11c, F4/80, CD31, HLA-DR",
        "Ly6G, Ly6C, CD19, CD169, FoxP3, SMA, LYVE1, CD68, EpCAM, IgD, CD44, NK1.1, Podoplanin, CD35, Ter119, CD64",
    ),
    (False, True): (
        "CD3, CD4, CD8, B220, CD45, CD11b, Ly6C, Ly6G, NK1.1, CD19",
        "CD11c, HLA-DR, F4/80, Siglec-F, CD44, CD62L, TCRb, TCRgd, CD115, CD117, CD25, FoxP3, IgM, IgD, CD64, Sca-1",
    ),
}


class Cells(NamedTuple):
    """A table before any instrument has seen it."""

    columns: np.ndarray
    is_state: np.ndarray
    rows: np.ndarray
    """Each cell's row among the profiles."""
    populations: np.ndarray
    """Each cell's row and variant, as one number."""
    samples: np.ndarray
    niches: np.ndarray
    amounts: np.ndarray
    """Cells x markers."""
    positive: np.ndarray
    """1 or 0; NaN where that has no meaning, as for a marker that all cells have more or less of."""


@cache
def profiles():
    return ProfileTable(shipped_definitions().profiles, Spellings())


def log_uniform(rng, low, high, size=None):
    low, high = np.log(low), np.log(high)
    return np.exp(low + (high - low) * rng.random(size))


def spread(rng, sigma, shape):
    """Return lognormal factors around 1."""
    return np.exp(rng.standard_normal(shape, np.float32) * np.asarray(sigma, np.float32))


@cache
def _ancestors(depth):
    return branches(profiles().lineages, depth)


@cache
def _popularity():
    """Weigh rows x markers by how likely a panel for that type is to have the marker: first-listed ones most."""
    table = profiles()
    own = np.zeros((len(table.rows), len(table.columns)))
    for number, row in enumerate(table.rows):
        for weight, markers in ((0.03, row.sometimes), (0.3, row.often), (1, row.always)):
            own[number, table.columns_of(markers)] = weight / (1 + np.arange(len(markers))) ** 1.1
    first_rows = {row.name: number for number, row in reversed(list(enumerate(table.rows)))}
    return np.array(
        [own[[number, *map(first_rows.get, line[:-1])]].max(axis=0) for number, line in enumerate(table.lineages)]
    )


@cache
def _states():
    panel = shipped_panel()
    return np.isin(np.arange(len(profiles().columns)), profiles().columns_of(panel["name"][panel["state"]]))


def composition(rng, in_tissue, is_mouse):
    """Return the share of each row: in a whole tissue, after sorting, or in a mixture of a few types."""
    table = profiles()
    chance, share = table.abundances[:, 0 if in_tissue else 1].T
    share = share * (table.species != (HUMAN if is_mouse else MOUSE))
    kind = rng.random()
    if kind < 0.12:
        weights = (table.abundances.prod(axis=2).sum(axis=1) * (table.species != (HUMAN if is_mouse else MOUSE))) ** 0.6
        shares = np.zeros(len(share))
        chosen = rng.choice(len(share), rng.integers(2, 10), replace=False, p=weights / weights.sum())
        shares[chosen] = spread(rng, rng.uniform(0, 1), len(chosen))
        return shares / shares.sum()
    if rng.random() < 0.25:
        # In an unusual organ or experiment, what is usual says less.
        chance, share = np.sqrt(chance), np.sqrt(share)
    shares = (rng.random(len(share)) < chance) * share * spread(rng, rng.uniform(0.3, 1), len(share))
    if in_tissue and rng.random() < 0.25:
        # Lymphoid organs and granulomas are nearly all leukocytes.
        shares[table.roles[:, table.columns_of(["CD45"])[0]] == Role.UNKNOWN] *= log_uniform(rng, 0.01, 0.3)
    for depth in (1, 2):
        factors = spread(rng, rng.uniform(0.3, 1.1), len(share)) * (rng.random(len(share)) > rng.uniform(0, 0.3))
        shares *= factors[_ancestors(depth)]
    shares[0] += 1e-6
    if kind < 0.29:
        groups = _ancestors(rng.integers(1, 4))
        is_sorted = groups == groups[rng.choice(len(shares), p=shares / shares.sum())]
        shares[~is_sorted] *= log_uniform(rng, 1e-4, 0.3) * shares[is_sorted].sum() / shares.sum()
    return shares / shares.sum()


def panel(rng, shares, in_tissue, is_mouse, n_markers):
    """Choose markers as a person would: mostly for the types that are there, and some of state."""
    table = profiles()
    usual = table.abundances[:, 0 if in_tissue else 1].prod(axis=1) * (table.species != (HUMAN if is_mouse else MOUSE))
    interest = np.maximum(shares**0.3, rng.choice([0.05, 0.3, 1]) * usual**0.5)
    weights = 0.3 * (interest[:, None] * _popularity()).max(axis=0) * np.where(table.is_mouse_marker, is_mouse, 1)
    for weight, markers in zip((1, 0.3), USUAL_MARKERS[bool(in_tissue), bool(is_mouse)], strict=True):
        weights[table.columns_of(markers.split(", "))] += weight * rng.choice([1, 1, 1, 0.2])
    weights = weights ** rng.uniform(1.3, 2.6) + 1e-9
    n_listed = max(2, min(round(n_markers * (1 - rng.uniform(-0.2, 0.45))), n_markers, 200))
    columns = np.full(n_markers, -1)
    columns[:n_listed] = rng.choice(len(weights), n_listed, replace=False, p=weights / weights.sum())
    if n_markers > 30 and rng.random() < 0.2:
        columns[-3:] = columns[:3]
    return columns, (columns < 0) | _states()[columns]


def population_levels(rng, roles):
    """Return rows x variants x markers. Related types, and the variants of one, mostly agree."""
    shape = (len(roles), N_VARIANTS, roles.shape[1])

    def shared(agreement):
        draws = rng.random(shape, np.float32)
        draws = np.where(rng.random(shape, np.float32) < agreement, draws[:, :1], draws)
        return np.where(rng.random((len(roles), 1, shape[2])) < 0.55, draws[_ancestors(rng.integers(1, 3))], draws)

    is_on = (
        shared(rng.uniform(0.4, 1)) < (CHANCES * [rng.uniform(0, 2), rng.uniform(0.2, 1.5), 1, 1, 1])[roles][:, None]
    )
    low, high = np.log(LEVELS[roles]).transpose(2, 0, 1)[:, :, None]
    height = shared(0.7) ** rng.choice([1, 1, 0.2])
    levels = is_on * np.exp(low + (high - low) * height)
    # Of the cells that fit no profile, some have markers that no type has together. One marker alone is a type's.
    if rng.random() < 0.3:
        odd = rng.random((N_VARIANTS - 1, shape[2])) < rng.uniform(2, 4) / shape[2]
        levels[0, 1:] = odd * (np.count_nonzero(odd & (roles[0] == Role.ABSENT), axis=1, keepdims=True) > 1)
    return levels.astype(np.float32)


def simulate_cells(rng, n_cells, n_markers, in_tissue, variation):
    """Draw a table's cells. `variation` is the spread of the log level within a population."""
    is_mouse = rng.random() < (0.1 if in_tissue else 0.25)
    shares = composition(rng, in_tissue, is_mouse)
    columns, is_state = panel(rng, shares, in_tissue, is_mouse, n_markers)
    roles = profiles().roles_in(columns, is_state)

    # Samples differ in their cells, and so do the niches within a tissue.
    present = np.flatnonzero(shares)
    by_variant = (
        shares[present, None] * rng.dirichlet([log_uniform(rng, 0.3, 2.5)] * N_VARIANTS, len(present))
    ).ravel()
    drawn = rng.choice(len(by_variant), n_cells, p=by_variant / by_variant.sum())
    rows, variants = present[drawn // N_VARIANTS], drawn % N_VARIANTS
    populations = rows * N_VARIANTS + variants
    homes = rng.integers(N_NICHES, size=(len(shares), N_VARIANTS))
    homes = np.where(rng.random(homes.shape) < 0.5, homes[_ancestors(1), :1], homes)
    is_home = rng.random(n_cells) < rng.uniform(0.3, 0.9)
    niches = np.where(is_home, homes[rows, variants], rng.permutation(homes[rows, variants]))
    n_samples = rng.choice([1, 1, 2, 4, 10])
    samples = np.where(rng.random(n_cells) < rng.uniform(0, 0.6), niches, rng.integers(60, size=n_cells)) % n_samples

    levels = population_levels(rng, roles)[rows, variants]
    # Markers that a type only may have are smeared out.
    sigmas = (variation * np.array([1.3, 1.5, 1.25, 1, 1.4]))[roles] * spread(rng, 0.25, n_markers)
    is_graded = is_state & (rng.random(n_markers) < 0.35)
    free = np.flatnonzero((roles == Role.UNKNOWN).any(axis=0))
    if len(free):
        odds = log_uniform(rng, 0.005, 1, len(free)) * (rng.random(len(free)) < 0.88)
        by_type = spread(rng, rng.uniform(0.3, 1.8, len(free)), (2, len(shares), len(free)))
        odds = odds * by_type[0, _ancestors(1)[rows]] * np.sqrt(by_type[1, rows])
        odds *= spread(rng, rng.uniform(0, 0.8), (n_samples, len(free)))[samples]
        has_it = rng.random(odds.shape, np.float32) < odds / (1 + odds)
        states = np.where(is_graded[free], 0.5 * np.sqrt(by_type[0, _ancestors(2)[rows]]), has_it)
        levels[:, free] = np.where(roles[np.ix_(rows, free)] == Role.UNKNOWN, states, levels[:, free])

    noise = rng.standard_normal(levels.shape, np.float32)
    if in_tissue:
        # A section may only graze a cell, so the dim side is the longer one.
        noise -= np.float32(rng.uniform(0, 0.25)) * (noise * noise - 1)
    noise += np.float32(rng.uniform(0, 0.7)) * rng.standard_normal((n_cells, 1), np.float32)
    amounts = levels * np.exp(noise * sigmas.astype(np.float32)[rows])
    # Lineages that share a marker, such as CD45 or vimentin, differ much in its level.
    breadth = np.mean((roles != Role.ABSENT) & (roles != Role.UNKNOWN), axis=0)
    amounts *= spread(rng, rng.uniform(0, 1.2) * np.sqrt(breadth), roles.shape)[_ancestors(1)[rows]]
    if in_tissue:
        # One type's level differs between tumours, and between parts of an organ.
        amounts *= spread(rng, rng.uniform(0, 0.7), (N_VARIANTS * len(present), n_markers))[drawn]
    is_positive = amounts > POSITIVE_SHARES[int(in_tissue)] * amounts.sum(axis=0) / (
        np.count_nonzero(levels, axis=0) + 1
    )
    # A marker that many lineages may have is in some tables on nearly all cells.
    broad = np.flatnonzero(rng.random(n_markers) < (0.03 + 0.4 * breadth) * rng.uniform(0, 1.5 if in_tissue else 0.3))
    amounts[:, broad] += log_uniform(rng, 0.05, 0.9, len(broad)) * spread(
        rng, rng.uniform(0.4, 1), (n_cells, len(broad))
    )
    is_graded[broad] = True
    positive = np.where(is_graded, np.nan, is_positive).astype(np.float32)
    return Cells(columns, is_state, rows, populations, samples, niches, amounts, positive)
