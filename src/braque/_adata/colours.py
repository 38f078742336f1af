"""The colours of clusters and types, as stored in `uns`.

scanpy and squidpy read `uns["<column>_colors"]`, a list in the order of the categories. That order is lost by an edit
in pandas, so `uns["braque_palette"]` also holds each colour by label. Where the two differ, the user chose the colour.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.numeric.cross_counts import cross_counts
from .._utils.palette import GREY, UNNAMED, distinct_colours, first_free, muted, palette, shades, with_types

PALETTE_KEY = "braque_palette"
_TYPES = "cell_type"
_CHOSEN = "user"


class Swatch(NamedTuple):
    """One group's colour."""

    colour: str
    origin: str = ""
    """The colour that it is a shade of, or "user" if the user chose it."""


type Swatches = dict[str, Swatch]


def group_colours(adata: AnnData, key: str) -> dict[str, str]:
    """Return the colour of each category of a column, in their order."""
    labels = _labels(adata, key)
    if key == _TYPES or _holds_types(adata, key):
        known = type_colours(adata, key, labels)
    else:
        known = _plain(_with_distinct(read_swatches(adata, key), labels))
    return {label: known[label] for label in labels}


def type_colours(adata: AnnData, key: str | None, names: Iterable[str] = ()) -> dict[str, str]:
    """Return the colour of every type that the column has or had, and those that `names` would get."""
    key = key or _TYPES
    return with_types(_plain(read_swatches(adata, key)), [*_labels(adata, key), *names])


def read_swatches(adata: AnnData, key: str) -> Swatches:
    """Return the colours that braque gave a column's groups, past ones too, with the user's changes."""
    labels = _labels(adata, key)
    stored = adata.uns.get(PALETTE_KEY, {}).get(key)
    listed = _listed(adata, key)
    if stored is None:
        written_labels = labels
        # Without a palette, as in format 1, braque's colours are known only by being the default ones.
        pairs = zip(labels, palette(labels), listed, strict=False)
        written = {label: Swatch(colour) for label, colour, shown in pairs if colour == shown}
    else:
        rows = zip(stored["labels"], stored["colours"], stored["origins"], strict=True)
        written = {str(label): Swatch(str(colour), str(origin)) for label, colour, origin in rows}
        written_labels = list(written)[: int(stored["n_listed"])]
    chosen = _users_choices(listed, labels, written_labels, _plain(written))
    # A type that is gone gives up its colour to one that was given it.
    kept = {label: old for label, old in written.items() if label in labels or old.colour not in chosen.values()}
    return kept | {label: Swatch(colour, _CHOSEN) for label, colour in chosen.items()}


def colour_types(adata: AnnData, key: str, earlier: Swatches) -> None:
    """Store a colour for each type, keeping the `earlier` ones, and shade all clusters after them."""
    colours = with_types(_plain(earlier), _labels(adata, key))
    _write(adata, key, {name: earlier.get(name, Swatch(colour)) for name, colour in colours.items()})
    for column, stored in dict(adata.uns[PALETTE_KEY]).items():
        if "parent" in stored and column in adata.obs:
            colour_clusters(adata, column, str(stored["parent"]), read_swatches(adata, column))


def colour_groups(adata: AnnData, key: str) -> None:
    """Store a distinct colour for each group."""
    _write(adata, key, _with_distinct({}, _labels(adata, key)))


def colour_clusters(adata: AnnData, key: str, parent: str, earlier: Swatches) -> None:
    """Store for each cluster a shade of its commonest type, or else of its group in the column `parent`.

    An `earlier` colour stays if the user chose it, or if it is still of the right hue.
    """
    labels = _labels(adata, key)
    hues = _hues(adata, key, parent)
    swatches = {label: old for label, old in earlier.items() if old.origin in (_CHOSEN, hues.get(label, old.origin))}
    taken = {swatch.colour for swatch in swatches.values()}
    unused: dict[str, Iterator[str]] = {}
    for label in labels:
        if label in hues and label not in swatches and label not in UNNAMED:
            hue = hues[label]
            swatches[label] = Swatch(first_free(unused.setdefault(hue, shades(hue)), taken), hue)
            taken.add(swatches[label].colour)
    _write(adata, key, _with_distinct(swatches, labels), parent=parent)


def copy_colours(reference: AnnData, reference_key: str, query: AnnData, key: str) -> None:
    """Give the groups of a query's column the colours that they have in a reference, unless the user chose others."""
    own, theirs = read_swatches(query, key), read_swatches(reference, reference_key)
    taken = {swatch.colour for swatch in theirs.values()}
    swatches = {label: swatch for label, swatch in own.items() if swatch.colour not in taken}
    swatches |= theirs | {label: swatch for label, swatch in own.items() if swatch.origin == _CHOSEN}
    stored = query.uns[PALETTE_KEY][key]
    if _holds_types(query, key):
        colour_types(query, key, swatches)
    else:
        _write(query, key, _with_distinct(swatches, _labels(query, key)), parent=stored.get("parent"))


def forget_colours(adata: AnnData, key: str) -> None:
    """Remove the colours of a column."""
    adata.uns.pop(f"{key}_colors", None)
    if key in adata.uns.get(PALETTE_KEY, {}):
        adata.uns[PALETTE_KEY] = {column: stored for column, stored in adata.uns[PALETTE_KEY].items() if column != key}


def _hues(adata: AnnData, key: str, parent: str) -> dict[str, str]:
    """Return the colour that each cluster is to be a shade of, if there is one."""
    of_parents = _commonest_colours(adata, key, parent) if parent in adata.obs else {}
    type_keys = sorted((name for name in adata.obs if _holds_types(adata, name)), key=lambda name: name != _TYPES)
    of_types = _commonest_colours(adata, key, type_keys[0]) if type_keys else {}
    if not of_types:
        return of_parents
    # Among named clusters, one without a name must not pass for a type.
    labels = _labels(adata, key)
    unnamed = dict(zip(labels, distinct_colours(), strict=False)) | of_parents
    return {label: muted(colour) for label, colour in unnamed.items()} | of_types


def _commonest_colours(adata: AnnData, key: str, other: str) -> dict[str, str]:
    """Give each group the colour of its commonest group in another column, unless that is noise or unclear."""
    groups = pd.Categorical(adata.obs[key])
    counts = cross_counts(groups, pd.Categorical(adata.obs[other]))
    colours = list(group_colours(adata, other).items())
    commonest = {
        str(label): colours[row.argmax()] for label, row in zip(groups.categories, counts, strict=True) if row.any()
    }
    return {label: colour for label, (name, colour) in commonest.items() if name not in UNNAMED}


def _users_choices(
    listed: list[str | None], labels: list[str], written_labels: list[str], written: Mapping[str, str]
) -> dict[str, str]:
    """Return the colours in scanpy's list that differ from braque's, by label."""

    def n_changes(order: list[str]) -> int:
        changed = sum(written.get(label, colour) != colour for label, colour in zip(order, listed, strict=False))
        return changed + abs(len(order) - len(listed))

    shared = set(labels) & set(written_labels)
    remaining = [label for label in written_labels if label in shared]
    # The list follows today's categories, those from before an edit, or those that were left after subsetting.
    owners = min(labels, written_labels, remaining, key=n_changes)
    pairs = zip(owners, listed, strict=False)
    chosen = {label: colour for label, colour in pairs if colour is not None and colour != written.get(label)}
    same_order = [label for label in labels if label in shared] == remaining
    if same_order and len(listed) == len(labels):
        return chosen
    # The categories have moved and the list has not, so one of braque's colours in another place is no choice.
    displaced = set(written.values())
    return {label: colour for label, colour in chosen.items() if colour not in displaced}


def _with_distinct(swatches: Swatches, labels: list[str]) -> Swatches:
    """Give the labels that have no colour their default one, or another if that is taken."""
    swatches = dict(swatches)
    taken = {swatch.colour for swatch in swatches.values()} - {GREY}
    further = distinct_colours()
    for label, default in zip(labels, palette(labels), strict=True):
        if label not in swatches:
            swatches[label] = Swatch(first_free(further, taken) if default in taken else default)
            taken |= {swatches[label].colour} - {GREY}
    return swatches


def _write(adata: AnnData, key: str, swatches: Swatches, parent: str | None = None) -> None:
    labels = _labels(adata, key)
    every_label = list(dict.fromkeys([*labels, *swatches]))
    stored: dict[str, Any] = {
        "labels": np.array(every_label, object),
        "colours": np.array([swatches[label].colour for label in every_label], object),
        "origins": np.array([swatches[label].origin for label in every_label], object),
        "n_listed": len(labels),
    }
    if parent is not None:
        stored["parent"] = parent
    # A new dict, since copies that are kept for undoing a step share the old one.
    adata.uns[PALETTE_KEY] = {**adata.uns.get(PALETTE_KEY, {}), key: stored}
    adata.uns[f"{key}_colors"] = stored["colours"][: len(labels)].copy()


def _listed(adata: AnnData, key: str) -> list[str | None]:
    """Read scanpy's list of colours as `#rrggbb`, with None for what is no colour."""
    listed = adata.uns.get(f"{key}_colors", [])
    if isinstance(listed, Mapping):
        listed = [listed.get(label) for label in _labels(adata, key)]
    return [_as_hex(colour) for colour in listed]


def _as_hex(colour: Any) -> str | None:
    if isinstance(colour, str) and re.fullmatch("#[0-9a-f]{6}", colour):
        return str(colour)
    from matplotlib.colors import is_color_like, to_hex

    return to_hex(colour) if is_color_like(colour) else None


def _labels(adata: AnnData, key: str) -> list[str]:
    return [str(label) for label in pd.Categorical(adata.obs[key]).categories] if key in adata.obs else []


def _holds_types(adata: AnnData, key: str) -> bool:
    return f"{key}_status" in adata.obs and f"{key}_assigned" in adata.obs and key in adata.obs


def _plain(swatches: Swatches) -> dict[str, str]:
    return {label: swatch.colour for label, swatch in swatches.items()}
