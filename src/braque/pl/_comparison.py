"""`pl.comparison`."""

import textwrap
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import get
from .._adata import gains
from .._adata.annotation import group_labels
from .._adata.comparison import STEP
from .._adata.labels import chosen_groups
from .._adata.panel import chosen_markers
from .._adata.records import load, with_plain_text
from .._adata.selection import Markers
from .._utils.docs import shared_docs
from .._utils.messages import require_between
from ..get._comparison import Kind
from ._style import INK, Save, chart, finish, styled

_PANELS_PER_ROW = 6
_SIGNIFICANT = 0.05
_REFERENCE_COLOUR = "#6f6f6f"
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


@styled
@shared_docs
def comparison(
    adata: AnnData,
    kind: Kind = "abundance",
    *,
    groups: Sequence[str] | str | None = None,
    markers: Markers = None,
    n_panels: int = 18,
    key: str = "comparison",
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Figure | Axes | None:
    """Draw each replicate as a point, in a panel per type, with the clearest differences first.

    Bars are means, and lines join a patient's samples. Over each condition stands its adjusted p-value.

    Parameters
    ----------
    adata
        A result of :func:`braque.tl.compare`.
    kind
        `"abundance"` for the types' shares, or `"state"` for a panel per type and marker.
    groups
        Draw only these types.
    markers
        Draw only these markers. This implies `kind="state"`.
    n_panels
        The most panels to draw.
    key
        The name of the comparison in `uns`.
    {ax}
    {show}
    {save}

    Returns
    -------
    None if the figure is shown. Otherwise the figure, or `ax` if it was given.

    Examples
    --------
    >>> adata = bq.datasets.study(n_patients=6, n_cells=300)
    >>> bq.tl.compare(adata, "condition", groupby="label", markers=[])
    >>> figure = bq.pl.comparison(adata, n_panels=3, show=False)
    """
    require_between("n_panels", n_panels, 1, 120)
    kind = kind if markers is None else "state"
    table, record = get.comparison(adata, kind, key=key), load(adata, key, STEP)
    table = table[table["group"].isin(chosen_groups(pd.Categorical(table["group"]), groups))]
    keys = ["group"]
    if kind == "state":
        keys.append("marker")
        marker_names = chosen_markers(adata, markers, table["marker"].unique(), "compared marker")
        table = table[table["marker"].isin(marker_names)]
    features = list(table.groupby(keys, sort=False))[:n_panels]
    values = with_plain_text(record[f"{kind}_values"]).join(with_plain_text(record["replicates"]), on="row")
    conditions, labels = list(record["conditions"]), group_labels(adata, str(record["params"]["groupby"]))
    parents = list(record["params"].get("within", []))

    figure, panels = _panels(len(features), 0.7 + 0.45 * len(conditions), ax)
    for panel, (feature, tests) in zip(panels, features, strict=True):
        points = values[(values[keys] == pd.Series(feature, keys)).all(axis="columns")]
        by_condition = points.pivot(index="replicate", columns="condition", values="value").reindex(columns=conditions)
        _draw_points(panel, 100 * by_condition if kind == "abundance" else by_condition)
        _write_pvalues(panel, tests.set_index("condition")["pvalue_adj"][conditions[1:]])
        panel.set_title(textwrap.fill(labels.get(feature[0], feature[0]), 22), size=8, pad=12)
        if kind == "state":
            is_corrected = record["source"] == gains.PLACE and gains.ROW in adata.obs
            panel.set_ylabel(f"mean {marker_names[feature[1]]}" + ("\n(gains corrected)" if is_corrected else ""))
        else:
            panel.set_ylabel(f"% of {parents[0]}" if len(parents) == 1 else "% of chosen" if parents else "% of cells")
    return finish(figure, ax=ax, show=show, save=save)


def _panels(n_panels: int, width: float, ax: Axes | None) -> tuple[Figure, list[Axes]]:
    if n_panels == 1:
        figure, panel = chart((width + 0.2, 2.2), ax)
        return figure, [panel]
    if ax is not None:
        raise ValueError(f"This plot has {n_panels} panels, and ax holds one. Leave out ax, or choose one panel.")
    n_rows = -(-n_panels // _PANELS_PER_ROW)
    n_columns = -(-n_panels // n_rows)
    figure = plt.figure(figsize=(n_columns * width, n_rows * 2.1), layout="constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, number) for number in range(1, n_panels + 1)]


def _draw_points(ax: Axes, values: pd.DataFrame) -> None:
    """Draw a table of replicates x conditions."""
    n_conditions = values.shape[1]
    # Multiples of the golden ratio spread the points evenly, and keep a patient's line clear of the others.
    x = np.arange(n_conditions) + 0.4 * ((np.arange(len(values))[:, None] * 0.618 + 0.5) % 1 - 0.5)
    y = values.to_numpy(float)
    is_paired = values.notna().sum(axis="columns").to_numpy() > 1
    ax.plot(x[is_paired].T, y[is_paired].T, color="#c8c8c8", linewidth=0.5, zorder=1)
    for position in range(n_conditions):
        colour = _COLOURS[(position - 1) % len(_COLOURS)] if position else _REFERENCE_COLOUR
        ax.scatter(x[:, position], y[:, position], s=12, color=colour, alpha=0.85, linewidths=0, clip_on=False)
    ax.hlines(values.mean(), np.arange(n_conditions) - 0.3, np.arange(n_conditions) + 0.3, color=INK, linewidth=1)
    is_crowded = max(map(len, values.columns)) > 8
    ax.set_xticks(range(n_conditions), list(values.columns), size=7)
    if is_crowded:
        plt.setp(ax.get_xticklabels(), rotation=35, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.6, n_conditions - 0.4)
    if not (y < 0).any():
        ax.set_ylim(0, 1.05 * np.nanmax(y, initial=0) or 1)
    ax.locator_params(axis="y", nbins=4)


def _write_pvalues(ax: Axes, pvalues: pd.Series) -> None:
    for position, pvalue in enumerate(pvalues, 1):
        text = "no test" if np.isnan(pvalue) else "q<0.001" if pvalue < 0.001 else f"q={pvalue:.2g}"
        weight = "bold" if pvalue < _SIGNIFICANT else "normal"
        ax.text(position, 1.02, text, transform=ax.get_xaxis_transform(), ha="center", size=6.5, weight=weight)
