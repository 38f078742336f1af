"""The simulator's second half: what staining, instruments and people do to the amounts that cells have."""

import numpy as np
from biology import N_NICHES, log_uniform, spread


def stained(rng, cells, haze):
    """Add what any antibody does: it binds where it should not, fails, or stains one sample more than another.

    `haze` is the usual background, as a share of a bright cell. Returns the amounts, the background, and which
    stains failed.
    """
    n_cells, n_markers = cells.amounts.shape
    n_samples, n_populations = cells.samples.max() + 1, cells.populations.max() + 1
    has_failed = rng.random(n_markers) < rng.choice([0.01, 0.04, 0.15 if n_markers > 40 else 0.08])
    amounts = cells.amounts * np.where(has_failed, log_uniform(rng, 0.001, 0.02) * haze * 10, 1).astype(np.float32)

    level = haze * spread(rng, rng.uniform(0.2, 1), n_markers)
    level = np.where(rng.random(n_markers) < 0.02, log_uniform(rng, 0.2, 3, n_markers), level).astype(np.float32)
    # Some types glow, or are sticky, in many channels at once; others take up one antibody.
    glow = spread(rng, rng.uniform(0, 0.7), n_populations)[cells.populations // 3] * spread(
        rng, rng.uniform(0, 0.45), n_cells
    )
    stickiness = spread(rng, rng.uniform(0, 0.45), (n_populations, n_markers))[cells.populations // 3]
    background = level * glow[:, None] ** rng.uniform(0.1, 1.3, n_markers).astype(np.float32) * stickiness
    background *= spread(rng, rng.uniform(0.3, 1) * rng.uniform(0.1, 0.7, n_markers), amounts.shape)

    unequal = rng.choice([0.1, 0.25, 0.7]) * rng.random()
    gains = spread(rng, unequal, (n_samples, n_markers)) * spread(rng, unequal / 2, (n_samples, 1))
    offsets = gains * spread(rng, unequal * rng.uniform(0, 1.3), gains.shape)
    if n_samples > 2:
        gains *= rng.random(gains.shape) > rng.choice([0, 0, 0.03])
    return amounts * gains[cells.samples], background * offsets[cells.samples], has_failed


def spilt(rng, amounts, niches):
    """Mix each cell with its neighbours, which are of its own niche, and with the haze of that niche."""
    n_cells, n_markers = amounts.shape
    order = np.argsort(niches + rng.random(n_cells))
    places = np.argsort(order)
    # Markers of the nucleus hardly spill, and those of membranes and fibres much.
    reach = (rng.uniform(0.05, 0.55) * rng.choice([0.25, 0.7, 1, 1, 1.3, 2.2], n_markers)).astype(np.float32)
    contacts = (rng.gamma(rng.uniform(0.6, 2), 1, (3, n_cells, 1))).astype(np.float32)
    contacts /= 3 * contacts.mean()
    others = sum(
        contact * amounts[order[(places + step) % n_cells]] for step, contact in zip((-1, 1, 2), contacts, strict=True)
    )
    members = np.eye(N_NICHES, dtype=np.float32)[niches]
    means = members.T @ amounts / (members.sum(axis=0)[:, None] + 1)
    diffuse = rng.uniform(0, 0.5) * spread(rng, 0.8, n_markers) * means[niches] * spread(rng, 0.6, amounts.shape)
    return (amounts + reach * (others + diffuse)) / (1 + reach * contacts.sum(axis=0))


def crosstalk(rng, n_markers, largest):
    """Return a sparse matrix of the share that each channel leaks into each other."""
    shape = (n_markers, n_markers)
    return ((rng.random(shape) < 2 / n_markers) * log_uniform(rng, largest / 20, largest, shape)).astype(np.float32)


def miscompensated(rng, values):
    """Remove too little or too much of what bright channels leak. Too much makes their cells negative in another."""
    errors = crosstalk(rng, values.shape[1], log_uniform(rng, 0.015, 0.4))
    return values + values @ (errors * rng.normal(-0.3, 0.7, errors.shape).astype(np.float32))


def counted(rng, means):
    return rng.poisson(np.minimum(means, 1e7)).astype(np.float32)


def imaged(rng, cells):
    """Measure a section, by fluorescence or by ions."""
    is_fluorescence = rng.random() < 0.58
    haze = log_uniform(rng, 0.006, 0.3) if is_fluorescence else log_uniform(rng, 0.001, 0.12)
    amounts, background, has_failed = stained(rng, cells, haze)
    n_cells, n_markers = amounts.shape
    values = (
        spilt(rng, amounts, cells.niches)
        + background * spread(rng, rng.uniform(0, 0.3), (N_NICHES, n_markers))[cells.niches]
    )
    values += values @ crosstalk(rng, n_markers, log_uniform(rng, 0.01, 0.2))
    values *= (
        spread(rng, rng.uniform(0, 0.3), (n_cells, 1)) * spread(rng, rng.uniform(0, 0.25), (N_NICHES, 1))[cells.niches]
    )
    specks = rng.integers(values.size, size=rng.poisson(values.size * log_uniform(rng, 1e-5, 3e-3)))
    values.flat[specks] += spread(rng, 1, len(specks)) / 2
    gains = spread(rng, rng.uniform(0.3, 1.3), n_markers)
    if rng.random() < 0.5:
        # Subtracting the background, or removing noise from the pixels, leaves many zeros.
        floor = np.median(background[:200], axis=0) * rng.uniform(0.3, 2.2, n_markers) + rng.choice(
            [0, 0.05]
        ) * rng.random(n_markers)
        values = (values - floor.astype(np.float32)).clip(min=0 if not is_fluorescence or rng.random() < 0.85 else None)
    if rng.random() < (0.15 if is_fluorescence else 0.4):
        # A threshold on pixels takes more from dim cells than from bright ones.
        values = values * np.abs(values) / (np.abs(values) + log_uniform(rng, 0.03, 1, n_markers).astype(np.float32))
    if not is_fluorescence:
        areas = spread(rng, 0.35, (n_cells, 1))
        return counted(rng, values * gains * areas * log_uniform(rng, 10, 600)) / areas, has_failed
    if rng.random() < 0.15:
        top = np.quantile(values[:500], rng.uniform(0.97, 1), axis=0).clip(min=0.3)
        return np.round(255 * (values / top).clip(0, 1)), has_failed
    return values * gains * log_uniform(rng, 3, 5000), has_failed


def suspended(rng, cells):
    """Measure single cells: by fluorescence, by mass, or by sequencing tags."""
    kind = rng.choice(["flow", "mass", "tags"], p=[0.45, 0.28, 0.27])
    haze = {"flow": (0.002, 0.08), "mass": (0.001, 0.03), "tags": (0.004, 0.15)}[kind]
    amounts, background, has_failed = stained(rng, cells, log_uniform(rng, *haze))
    n_cells, n_markers = amounts.shape
    values = amounts + background
    doublets = np.flatnonzero(rng.random(n_cells) < log_uniform(rng, 0.001, 0.04))
    values[doublets] += values[rng.integers(n_cells, size=len(doublets))] * rng.uniform(0.2, 1, (len(doublets), 1))
    gains = spread(rng, rng.uniform(0.3, 1.2), n_markers)
    if kind == "flow":
        leaks = crosstalk(rng, n_markers, log_uniform(rng, 0.02, 0.2))
        noise = log_uniform(rng, 0.002, 0.05) * spread(rng, 0.7, n_markers)
        # Compensation removes the mean of a leak, but not its noise.
        values -= rng.random() * background.mean(axis=0)
        values += rng.standard_normal(values.shape, np.float32) * np.sqrt(noise**2 + np.abs(values) @ leaks**2)
        return miscompensated(rng, values * gains) * log_uniform(rng, 3000, 50_000), has_failed
    if kind == "mass":
        values += values @ crosstalk(rng, n_markers, 0.04)
        counts = counted(rng, values * gains * log_uniform(rng, 25, 500))
        if rng.random() < 0.75:
            counts = (counts - rng.random(counts.shape, np.float32)).clip(min=rng.choice([0, 0, -1]))
        return counts, has_failed
    depths = (
        spread(rng, rng.uniform(0.15, 0.6), (n_cells, 1)) * spread(rng, rng.uniform(0, 0.6), (10, 1))[cells.samples]
    )
    return counted(rng, values * gains * depths * log_uniform(rng, 15, 1500)), has_failed


def idealised(rng, cells):
    """Give every marker one background and much the same brightness, as in a very clean table."""
    shape = cells.amounts.shape
    has_failed = rng.random(shape[1]) < 0.05
    background = log_uniform(rng, 0.01, 0.15) * spread(rng, rng.uniform(0.1, 0.5), shape)
    background *= np.where(rng.random(shape[1]) < 0.03, log_uniform(rng, 3, 100, shape[1]), 1)
    kind = rng.random()
    if kind < 0.2:
        background = (background - background.mean(axis=0) * rng.uniform(1, 4)).clip(min=0)
    elif kind < 0.45:
        background = (background - background.mean(axis=0)) * rng.random()
    values = (cells.amounts * ~has_failed + background) * spread(rng, rng.choice([0, 0.7]), shape[1]) * 300
    return miscompensated(rng, values) if 0.2 < kind < 0.4 else values, has_failed


def noise_only(rng, shape):
    """Return values in which no marker has anything to do with any other, but for a brightness per cell."""
    values = [
        lambda: rng.normal(rng.uniform(0, 8), 1, shape),
        lambda: rng.lognormal(0, rng.uniform(0.2, 1.2), shape),
        lambda: rng.gamma(log_uniform(rng, 0.6, 5), 1, shape),
        lambda: rng.random(shape),
        lambda: rng.lognormal(0, rng.uniform(0.5, 1.2), shape) * (rng.random(shape) < rng.uniform(0.15, 0.8)),
        lambda: np.ones(shape),
    ][rng.integers(6)]()
    values = values * spread(rng, rng.choice([0, rng.uniform(0, 0.7)]), (shape[0], 1))
    values *= spread(rng, rng.choice([0, rng.random(), rng.random()]), (8, shape[1]))[rng.integers(8, size=shape[0])]
    values *= spread(rng, rng.choice([0, 0.8]), shape[1]) * log_uniform(rng, 0.7, 100)
    return counted(rng, np.abs(values)) if np.ptp(values, axis=0).min() == 0 or rng.random() < 0.3 else values


def spoilt(rng, values):
    """Blank, saturate or fold a few cells. Returns the values, and which cells those are."""
    is_spoilt = rng.random(len(values)) < log_uniform(rng, 0.002, 0.04)
    values = values.copy()
    fold = rng.uniform(3, 10) * (values[is_spoilt] + values.mean(axis=0).clip(min=0))
    values[is_spoilt] = [0, values.max(), fold, fold][rng.integers(4)]
    return values, is_spoilt


def compressed(rng, values):
    """Put raw values on one of the scales that people use."""
    top = np.abs(np.quantile(values[:600], 0.99, axis=0)) + 1e-4 * np.abs(values).max() + 1e-9
    cofactor = log_uniform(rng, 0.002, 0.3) * (top if rng.random() < 0.4 else np.median(top))
    floor = np.median(top) * log_uniform(rng, 1e-4, 0.05)
    kind = rng.choice(
        ["arcsinh", "log", "root", "display", "share", "log ratio"], p=[0.45, 0.24, 0.07, 0.1, 0.05, 0.09]
    )
    if kind == "arcsinh":
        return np.arcsinh(values / cofactor)
    if kind == "display":
        return (np.arcsinh(values / cofactor) + rng.uniform(1, 3)).clip(min=0)
    values = values.clip(min=0)
    if kind == "root":
        return np.sqrt(values)
    if kind == "share" and values.shape[1] > 7:
        return values / (values.sum(axis=1, keepdims=True) + floor)
    logs = np.log1p(values / floor) + rng.choice([0, 0, rng.uniform(-5, 5)])
    return logs - logs.mean(axis=1, keepdims=True) if kind == "log ratio" and values.shape[1] > 7 else logs


def normalised(rng, values):
    """Centre, scale or clip each marker; or leave them."""
    kind = rng.random()
    if kind < 0.19:
        return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9 if kind < 0.16 else 1)
    if kind < 0.3:
        values = values - values.min(axis=0) * (kind < 0.24)
        top = np.quantile(values, rng.choice([0.99, 0.999, 1]), axis=0)
        return (values / np.where(top > 0, top, 1)).clip(max=1)
    return values * spread(rng, 0.8, values.shape[1]) if kind < 0.37 else values
