"""The look that all plots share, and how a plot starts and ends."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, overload

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends import BackendFilter, backend_registry
from matplotlib.figure import Figure

from .._utils.atomic import staged_file

Save = str | Path | None

BACKGROUND = "#e3e3e3"
INK = "#222222"
ACCENT = "#2f5fd0"
DPI = 200
_TEXT_LINE_INCHES = 0.19

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    # Names are the user's text, even with a dollar sign in them.
    "text.parse_math": False,
    "text.usetex": False,
    # Text stays editable in PDF and SVG.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


def styled[**Arguments, Drawn](plot: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Draw a plot in braque's style, leaving the user's settings as they are, and no figure if it fails."""

    @wraps(plot)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        already_open = set(plt.get_fignums())
        # Not rc_context: it would also undo the settings of a backend that loads here, and notebooks need those.
        users = {name: mpl.rcParams[name] for name in _STYLE}
        try:
            mpl.rcParams.update(_STYLE)
            return plot(*args, **kwargs)
        except BaseException:
            for number in set(plt.get_fignums()) - already_open:
                plt.close(number)
            raise
        finally:
            mpl.rcParams.update(users)

    return draw


@overload
def finish(figure: Figure, *, ax: None, show: bool | None, save: Save) -> Figure | None: ...
@overload
def finish(figure: Figure, *, ax: Axes | None, show: bool | None, save: Save) -> Figure | Axes | None: ...
def finish(figure: Figure, *, ax: Axes | None, show: bool | None, save: Save) -> Figure | Axes | None:
    """Save and show a figure, and return what its plot should: None if it was shown, or a notebook would repeat it.

    By default it is shown unless it was saved, it was drawn on the user's `ax`, or the backend can only write files.
    """
    if save is not None:
        with staged_file(save) as path:
            _save(figure, path)
    if show is None:
        only_files = mpl.get_backend().lower() in backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
        show = save is None and ax is None and not only_files
    if show:
        plt.show()
        return None
    if save is not None and ax is None:
        plt.close(figure)
    return ax or figure


def _save(figure: Figure, path: Path) -> None:
    file_format = path.suffix[1:].lower() or "png"
    options: dict[str, Any] = {"bbox_inches": "tight"}
    if file_format == "png":
        # Harder compression takes longer than the drawing, and gains little on a map of dots.
        options["pil_kwargs"] = {"compress_level": 2}
        if figure.get_layout_engine() is None:
            # Nothing will move, so the trial drawing of "tight" can be spared.
            options["bbox_inches"] = figure.get_tightbbox().padded(0.15)
    figure.savefig(path, dpi=DPI, format=file_format, **options)


def chart(size: tuple[float, float], ax: Axes | None) -> tuple[Figure, Axes]:
    """Make one panel with room for its labels, in a figure of `size` inches; or use the user's `ax`."""
    if ax is None:
        return plt.subplots(figsize=size, layout="constrained")
    return panel_grid(1, size, ax)[0], ax


def label_markers(ax: Axes, panel: pd.DataFrame) -> None:
    """Write the panel's names along the x axis, the diagnostic markers in bold."""
    ax.set_xticks(range(len(panel)), list(panel["name"]), rotation=90, size=6.5)
    for label, diagnostic in zip(ax.get_xticklabels(), panel["diagnostic"], strict=True):
        label.set_fontweight("bold" if diagnostic else "normal")


def panel_grid(n_panels: int, size: tuple[float, float], ax: Axes | None = None) -> tuple[Figure, list[Axes]]:
    """Make a nearly square grid of panels, each `size` inches; or use the user's `ax` for a single one."""
    if ax is not None:
        if n_panels > 1:
            raise ValueError(f"This plot has {n_panels} panels, and ax holds one. Leave out ax, or choose one panel.")
        return ax.get_figure(root=True), [ax]  # type: ignore[return-value]
    n_columns = n_panels if n_panels <= 3 else int(n_panels**0.5 + 0.999)
    n_rows = -(-n_panels // n_columns)
    figure = plt.figure(figsize=(n_columns * size[0], n_rows * size[1]))
    # Each panel has a title above it and may have a scale bar below.
    margin = _TEXT_LINE_INCHES / (n_rows * size[1])
    gap = 2 * _TEXT_LINE_INCHES / (size[1] - 2 * _TEXT_LINE_INCHES)
    grid = figure.add_gridspec(
        n_rows, n_columns, left=0.01, right=0.99, bottom=margin, top=1 - margin, wspace=0.04, hspace=gap
    )
    return figure, [figure.add_subplot(grid[index]) for index in range(n_panels)]
