"""Estimates with their intervals, from tables with `model`, `estimate`, `low`, `high` and `count`."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.columns import require
from octlib.viz.palette import GREY, Colours, palette
from octlib.viz.style import legend_above, panel_for_each


def given_intervals(estimates: pd.DataFrame, colours: Colours) -> dict[str, Any]:
    """Arguments under which seaborn draws the column `value` as these intervals, and computes none itself."""
    require(estimates, "model", "estimate", "low", "high")
    ends = ["low", "estimate", "estimate", "estimate", "high"]  # so that the median is always the estimate
    return {
        "data": pd.concat([estimates.assign(value=estimates[end]) for end in ends], ignore_index=True),
        "estimator": "median",
        "errorbar": ("pi", 100),
        "hue": "model",
        "palette": palette(estimates.model, colours),
    }


def forest(estimates: pd.DataFrame, colours: Colours, row: str, panel: str, label: str) -> Figure:
    """Differences about a line at zero: one for each level of `row`, in a panel for each of `panel`."""
    import seaborn as sns

    require(estimates, row, panel, "count")
    width = 11 / max(3, estimates[panel].nunique())
    order = estimates[row].unique()
    figure, parts = panel_for_each(estimates, panel, width, 1 + 0.3 * len(order), sharex=True, sharey=True)
    for axes, part in parts:
        look = {"linestyle": "none", "linewidth": 1.3, "legend": False}
        sns.pointplot(**given_intervals(part, colours), x="value", y=row, order=order, **look, ax=axes)
        axes.axvline(0, color=GREY, lw=0.7)
        axes.set(title=f"{axes.get_title()} (n={part['count'].min()})", xlabel=label, ylabel="")
    return figure


def trends(
    estimates: pd.DataFrame,
    colours: Colours,
    x: str,
    panel: str,
    labels: tuple[str, str],
    share_y: bool = True,
    dashed: Callable[[str], bool] = lambda model: False,
) -> Figure:
    """A line for each model over the levels of `x`. `labels` are those of the two axes."""
    import seaborn as sns

    require(estimates, x, panel, "count")
    width = min(6.5, 11 / estimates[panel].nunique())
    figure, parts = panel_for_each(estimates, panel, width, 3.2, sharey=share_y)
    for axes, part in parts:
        count = part.groupby(x)["count"].transform("first")
        part = part.assign(level=part[x] + "\nn=" + count.astype(str))
        styles = ["--" if dashed(model) else "-" for model in part.model.unique()]
        look = {"linestyles": styles, "linewidth": 1.2, "dodge": 0.06 * (len(styles) - 1)}
        sns.pointplot(**given_intervals(part, colours), x="level", y="value", **look, ax=axes)
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.tick_params("x", labelsize=8)
    legend_above(figure)
    return figure
