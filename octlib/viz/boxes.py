"""Distributions of a score: every case as a point, under a box."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from octlib.analysis.columns import require
from octlib.analysis.text import counted
from octlib.viz.palette import BLACK, Colours, palette
from octlib.viz.style import panel_for_each

_MEAN = {"marker": "D", "markersize": 4, "markerfacecolor": "white", "markeredgecolor": BLACK}


def draw_boxes(
    axes: Axes, rows: pd.DataFrame, paints: Colours, hue: str, dodge: bool = False, **place: Any
) -> None:
    """Points coloured by `hue` under black boxes. With `dodge`, each hue has a box and a legend entry."""
    import seaborn as sns

    shared = {"data": rows, "ax": axes, **place}
    hues = {"hue": hue, "hue_order": list(paints), "dodge": dodge}
    np.random.seed(0)  # noqa: NPY002 (seaborn jitters with the global generator)
    sns.stripplot(**shared, **hues, palette=paints, legend=dodge, size=3, alpha=0.55, jitter=0.25)
    for points in axes.collections:
        points.set(rasterized=np.size(points.get_offsets()) > 1000, zorder=1)
    black = (
        hues | {"palette": dict.fromkeys(paints, BLACK), "width": 0.8, "gap": 0.15}
        if dodge
        else {"color": BLACK, "width": 0.66}
    )
    shown = {"showfliers": False, "showcaps": False, "showmeans": True, "meanprops": _MEAN}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "vert: bool")  # seaborn's own call of matplotlib
        sns.boxplot(**shared, **black, **shown, fill=False, linewidth=0.8, legend=False)


def boxes(
    cases: pd.DataFrame, colours: Colours, row: str = "model", panel: str | None = None, share_x: bool = True
) -> Figure:
    """A box of `dice` for each level of `row`, coloured by `model`, in a panel for each level of `panel`.

    Boxes span the quartiles, with whiskers to 1.5 times that span and a diamond at the mean.
    """
    require(cases, "dice", "model", row)
    cases = cases.dropna(subset="dice").assign(title=cases[panel] if panel else "").reset_index(drop=True)
    for _, alike in cases.groupby(["title", row]):
        cases.loc[alike.index, "shown"] = alike[row] + f" ({counted(alike)})"
    height = 0.9 + 0.3 * cases.groupby("title").shown.nunique().max()
    figure, parts = panel_for_each(cases, "title", 5.5 if panel else 7.5, height, across=2, sharex=share_x)
    for axes, part in parts:
        draw_boxes(axes, part, palette(part.model, colours), x="dice", y="shown", hue="model")
        axes.set(xlabel="Dice", ylabel="")
        axes.tick_params(labelbottom=True)
    return figure
