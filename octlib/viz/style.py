"""One look for every figure. seaborn is slow to import, so each plot does that when it is drawn."""

import math
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from octlib.analysis.columns import require
from octlib.viz.palette import GREY

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "savefig.dpi": 130,
        "text.parse_math": False,  # a case may be named with dollar signs
    }
)


def panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    """A figure and its (rows, columns) axes, each `width` by `height` inches."""
    figure = Figure(figsize=(columns * width, rows * height + 0.2), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def panel_for_each(
    rows: pd.DataFrame, column: str, width: float, height: float, across: int = 99, **options: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A figure with a titled panel for each level of a column, and each panel with its rows."""
    require(rows, column)
    parts = rows.groupby(column, sort=False)
    across = min(across, parts.ngroups)
    figure, axes = panels(math.ceil(parts.ngroups / across), across, width, height, **options)
    for spare in axes.flat[parts.ngroups :]:
        spare.remove()
    found = []
    for one, (title, part) in zip(axes.flat, parts, strict=False):
        one.set_title(str(title))
        found.append((one, part))
    return figure, found


def legend_above(figure: Figure, columns: int = 6) -> None:
    """One legend for all the panels, in place of their own."""
    keys: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        keys.update(zip(labels, handles, strict=True))
        if legend := axes.get_legend():
            legend.remove()
    figure.legend(list(keys.values()), list(keys), loc="outside upper center", ncols=columns)


def stamp(figure: Figure, text: str) -> None:
    """Write the data and the profile along the bottom edge."""
    figure.supxlabel(text, x=0.995, ha="right", fontsize=7, color=GREY)
