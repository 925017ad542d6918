"""ROC curves, and the measurements behind them."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from octlib.viz.palette import BLUE, GREY, ORANGE, colour, line
from octlib.viz.style import panels


def _with_auc(model: str, area: pd.Series) -> str:
    return f"{model}: {area.estimate:.2f}" + (
        f" ({area.low:.2f} to {area.high:.2f})" if pd.notna(area.low) else ""
    )


def roc_panels(scores: pd.DataFrame, areas: pd.DataFrame, histogram_of: str) -> Figure:
    """A column for each measure: every model's curve, over the groups' histograms for one model."""
    from sklearn.metrics import roc_curve

    measures = scores.groupby("measure", sort=False)
    figure, axes = panels(2, measures.ngroups, 3.4, 3.0)
    found = areas.set_index(["measure", "model"])
    for (curves, histogram), (measure, part) in zip(axes.T, measures, strict=True):
        for model, rows in part.groupby("model", sort=False):
            label = _with_auc(model, found.loc[(measure, model)])
            curves.plot(*roc_curve(rows.truth, rows.score)[:2], color=colour(str(model)), lw=1.2, label=label)
        curves.plot([0, 1], [0, 1], color=GREY, lw=0.5, ls=":")
        curves.set(title=measure, xlabel="1 - specificity", ylabel="sensitivity")
        curves.legend(
            loc="lower right", fontsize=7, handlelength=1, borderaxespad=0, frameon=True, edgecolor="none"
        )
        rows = part[part.model == histogram_of].dropna(subset="value")
        edges = np.histogram_bin_edges(rows.value, 14)
        for truth, group in rows.groupby("truth"):
            label = f"{'/'.join(group.diagnosis.unique())} (n={len(group)})"
            heights = np.histogram(group.value, edges)[0]
            histogram.stairs(
                heights, edges, fill=True, alpha=0.55, color=ORANGE if truth else BLUE, label=label
            )
        unit = {"area": f" ({part.unit.iloc[0]}\u00b2)", "perimeter": f" ({part.unit.iloc[0]})"}.get(
            str(measure), ""
        )
        histogram.set(xlabel=f"{measure}{unit}, by {histogram_of}", ylabel="scans")
        histogram.yaxis.set_major_locator(MaxNLocator(integer=True))
        histogram.set_ymargin(0.25)
    axes[1, 0].legend(loc="upper right")
    return figure


def detection_panels(amounts: pd.DataFrame, areas: pd.DataFrame) -> Figure:
    """For each `label`, how well a model's amount (`first`) tells if the reference (`second`) has any."""
    from sklearn.metrics import roc_curve

    labels = amounts.groupby("label", sort=False)
    found = areas.set_index(["label", "model"])
    figure, axes = panels(1, labels.ngroups, 3.5, 3.1, sharex=True, sharey=True)
    for one, (label, part) in zip(axes.flat, labels, strict=True):
        for model, rows in part.groupby("model", sort=False):
            title = f"{label}: present in {np.sum(rows.second > 0)} of {len(rows)}"
            one.set(title=title, xlabel="1 - specificity")
            if (label, model) in found.index:
                text = _with_auc(model, found.loc[(label, model)])
                one.plot(
                    *roc_curve(rows.second > 0, rows["first"])[:2],
                    line(model),
                    color=colour(model),
                    label=text,
                )
                one.legend(loc="lower right", fontsize=7)
        if not one.lines:
            one.text(
                0.5, 0.5, "needs cases with and without", ha="center", color=GREY, transform=one.transAxes
            )
    axes[0, 0].set_ylabel("sensitivity")
    return figure
