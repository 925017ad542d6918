"""Estimates with their intervals."""

import pandas as pd
from matplotlib.figure import Figure

from octlib.viz.palette import GREY, colour, line
from octlib.viz.style import panels


def forest(estimates: pd.DataFrame, row: str, panel: str, label: str) -> Figure:
    """Differences and their intervals about a line at zero, in the colour of their `model`."""
    parts = estimates.groupby(panel, sort=False)
    figure, axes = panels(
        1,
        parts.ngroups,
        11 / max(3, parts.ngroups),
        1 + 0.3 * estimates[row].nunique(),
        sharex=True,
        sharey=True,
    )
    for one, (title, part) in zip(axes.flat, parts, strict=True):
        paints = [colour(name) for name in part.model]
        one.hlines(part[row], part.low, part.high, colors=paints)
        one.scatter(part.estimate, part[row], c=paints, s=18)
        one.axvline(0, color=GREY, lw=0.7)
        one.set(title=f"{title} (n={part['count'].min()})", xlabel=label, ymargin=0.1)
    axes[0, 0].invert_yaxis()
    return figure


def trends(
    estimates: pd.DataFrame, x: str, panel: str, x_label: str, y_label: str, share_y: bool = True
) -> Figure:
    """A line for each model over the levels of `x`, with intervals."""
    parts = estimates.groupby(panel, sort=False)
    figure, axes = panels(1, parts.ngroups, min(6.5, 11 / parts.ngroups), 3.2, sharey=share_y)
    for one, (title, part) in zip(axes.flat, parts, strict=True):
        levels = part.drop_duplicates(x)
        places = {name: place for place, name in enumerate(levels[x])}
        for index, (model, rows) in enumerate(part.groupby("model", sort=False)):
            at = rows[x].map(places) + 0.06 * (index - part.model.nunique() / 2)
            one.plot(at, rows.estimate, "o" + line(model), ms=4, lw=1, color=colour(model), label=model)
            one.vlines(at, rows.low, rows.high, color=colour(model), lw=1)
        one.set_xticks(range(len(levels)), levels[x] + "\nn=" + levels["count"].astype(str), fontsize=8)
        one.set(title=title, xlabel=x_label)
    axes[0, 0].set_ylabel(y_label)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def search_panels(search: pd.DataFrame) -> Figure:
    """Each stage's candidates by validation loss. Stars are the winners; a gap is a diverged training."""
    stages = search.groupby("stage", sort=False)
    figure, axes = panels(1, stages.ngroups, 3.6, 1.2 + 0.25 * stages.setting.nunique().max(), sharex=True)
    for one, (stage, part) in zip(axes.flat, stages, strict=True):
        for model, rows in part.groupby("model", sort=False):
            one.plot(rows.validation_loss, rows.setting, "o", ms=4, color=colour(model), label=model)
            one.plot(
                rows.validation_loss[rows.chosen], rows.setting[rows.chosen], "*", ms=12, color=colour(model)
            )
        one.set(title=stage, xlabel="lowest validation loss", ylim=(part.setting.nunique() - 0.5, -0.5))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure
