"""Correlation and Bland-Altman plots."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from octlib.analysis.columns import require
from octlib.analysis.text import counted
from octlib.viz.palette import BLACK, BLUE, GREY, ORANGE, Colours, colour
from octlib.viz.style import panels


def draw_bland_altman(
    axes: Axes, pairs: pd.DataFrame, statistics: pd.DataFrame, paint: str, label: str
) -> None:
    """Differences against means: the bias solid, the limits dashed, each in the band of its interval."""
    found = statistics.set_index("statistic")
    axes.plot((pairs["first"] + pairs["second"]) / 2, pairs["difference"], ".", ms=5, mew=0, color=paint)
    for name in ("bias", "lower_limit", "upper_limit"):
        line = found.loc[name]
        if pd.notna(line.estimate):
            legend = f"{label}bias {line.estimate:+.2g}" if name == "bias" else None
            axes.axhline(line.estimate, color=paint, lw=1, ls="-" if legend else "--", label=legend)
            axes.axhspan(line.low, line.high, color=paint, alpha=0.1, lw=0)


def agreement_panels(pairs: pd.DataFrame, statistics: pd.DataFrame, quantity: str) -> Figure:
    """A column for each `comparison` ("first vs second"), with the `images` "all" under the "clear" ones.

    `pairs` also needs `first`, `second` and `difference`, and `statistics` is their `agreement_table`.
    """
    require(pairs, "comparison", "images", "first", "second", "difference")
    comparisons = pairs.groupby("comparison", sort=False)
    figure, axes = panels(2, comparisons.ngroups, 3.0, 2.9)
    for (scatter, differences), (name, both) in zip(axes.T, comparisons, strict=True):
        first, second = str(name).split(" vs ")
        for (images, part), paint in zip(both.groupby("images"), (ORANGE, BLUE), strict=False):
            found = statistics[(statistics.comparison == name) & (statistics.images == images)]
            r = found.set_index("statistic").estimate["r"]
            scatter.plot(
                part["second"],
                part["first"],
                ".",
                ms=4,
                mew=0,
                color=paint,
                label=f"{images}: {counted(part)}, r={r:.3f}",
            )
            draw_bland_altman(differences, part, found, paint, f"{images}: ")
        middle = both["second"].mean()
        scatter.axline((middle, middle), slope=1, color=GREY, lw=0.8, zorder=0)
        scatter.set(title=name, xlabel=f"{second}: {quantity}", ylabel=f"{first}: {quantity}")
        scatter.legend(loc="upper left", handletextpad=0, borderaxespad=0, markerscale=2)
        differences.axhline(0, color=BLACK, lw=0.5, zorder=0)
        differences.set(xlabel=f"mean {quantity}", ylabel=f"difference in {quantity}")
        differences.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), borderaxespad=0)
    return figure


def bland_altman_grid(
    pairs: pd.DataFrame, statistics: pd.DataFrame, quantity: str, colours: Colours
) -> Figure:
    """A row for each `label` and a column for each `model`, against the reference.

    `pairs` also needs `first`, `second` and `difference`, and `statistics` is their `agreement_table`.
    """
    require(pairs, "label", "model", "first", "second", "difference")
    labels = list(pairs.label.unique())
    models = list(pairs.model.unique())
    figure, axes = panels(len(labels), len(models), 2.8, 2.3, sharex="row", sharey="row")
    for (label, model), part in pairs.groupby(["label", "model"], sort=False):
        one = axes[labels.index(label), models.index(model)]
        found = statistics[(statistics.label == label) & (statistics.model == model)]
        draw_bland_altman(one, part, found, colour(model, colours), "")
        bias = found.set_index("statistic").estimate["bias"]
        shown = f"{bias:+.0f}" if abs(bias) >= 100 else f"{bias:+.3g}"
        one.set(title=f"{model}, {label}\n{counted(part)}, bias {shown}", xlabel=f"mean {quantity}")
    for one in axes[:, 0]:
        one.set_ylabel("model minus reference")
    return figure
