"""Labels on a map of cells: each where its group is dense, and clear of the others."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from ._style import INK

_CANDIDATES = 600


def add_callouts(
    panels: Sequence[tuple[Axes, np.ndarray]],
    positions: np.ndarray,
    groups: pd.Categorical,
    labels: Mapping[str, str],
    colours: Mapping[str, str],
    fontsize: float = 6.5,
) -> None:
    """Label each group once, on top of its own cells, in the panel (axes and rows) that holds most of them."""
    pixels, panel_of = np.full(positions.shape, np.nan), np.full(len(positions), -1)
    for index, (ax, rows) in enumerate(panels):
        pixels[rows], panel_of[rows] = ax.transData.transform(positions[rows]), index
    shown = np.flatnonzero(~np.isnan(pixels[:, 0]))
    members = pd.Series(shown).groupby(groups[shown], observed=True).indices
    taken = np.empty((0, 4))
    # Small groups have the fewest places to choose from, so they choose first.
    for name in sorted(filter(labels.__contains__, members), key=lambda name: len(members[name])):
        rows = shown[members[name]]
        panel = int(np.bincount(panel_of[rows]).argmax())
        ax, rows = panels[panel][0], rows[panel_of[rows] == panel]
        rows = _densest_first(pixels, rows[:: 1 + len(rows) // _CANDIDATES])
        box = {"boxstyle": "round,pad=0.18", "fc": "white", "ec": colours[name], "lw": 1.1, "alpha": 0.92}
        text = ax.text(
            0, 0, labels[name], size=fontsize, color=INK, ha="center", va="center", bbox=box, in_layout=False
        )
        half = (np.array(text.get_window_extent().size) + 0.6 * fontsize * ax.figure.dpi / 72) / 2
        centres = np.clip(pixels[rows], ax.bbox.min + half, ax.bbox.max - half)
        boxes = np.c_[centres - half, centres + half]
        shared = np.minimum(boxes[:, None, 2:], taken[:, 2:]) - np.maximum(boxes[:, None, :2], taken[:, :2])
        best = shared.clip(0).prod(axis=2).sum(axis=1).argmin()
        text.set_position(tuple(ax.transData.inverted().transform(centres[best])))
        taken = np.r_[taken, boxes[[best]]]


def _densest_first(pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    reach = KDTree(pixels[rows]).query(pixels[rows], [min(len(rows), 2 + len(rows) // 30)])[0][:, 0]
    return rows[np.argsort(reach, kind="stable")]
