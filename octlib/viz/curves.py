"""Scores against epochs, and against other quantities."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from octlib.viz.palette import BLACK, GREY, colour
from octlib.viz.style import panels


def learning_curves(
    histories: pd.DataFrame, early_stopping: bool = True, score: str = "Dice, pooled over pixels"
) -> Figure:
    """Every run of each model, and the epoch that early stopping keeps, if it is used."""
    models = histories.groupby("model", sort=False)
    figure, axes = panels(1, models.ngroups, min(3.2, 11.5 / models.ngroups), 3.0, sharey=True)
    for one, (model, runs) in zip(axes.flat, models, strict=True):
        paint = colour(str(model))
        each = runs.groupby(["seed", "fold"])
        for _, run in each:
            one.plot(run.epoch, run.train_score, color=GREY, lw=0.7, ls=":")
            one.plot(run.epoch, run.validation_score, color=paint, lw=1)
        kept = runs[(runs.epoch == runs.best_epoch) & early_stopping]
        one.plot(kept.epoch, kept.validation_score, "o", ms=4, mfc="white", mec=BLACK)
        one.set(title=f"{model} (n={each.ngroups})", xlabel="epoch")
        one.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes[0, 0].set_ylabel(score)
    keys = [
        Line2D([], [], color=GREY, ls=":", label="training"),
        Line2D([], [], color=BLACK, label="validation"),
        Line2D([], [], marker="o", ls="", ms=4, mfc="white", mec=BLACK, label="epoch kept"),
    ]
    figure.legend(handles=keys if early_stopping else keys[:2], loc="outside upper center", ncols=3)
    return figure


def mean_and_sd(cases: pd.DataFrame, x: str, label: str, panel: str) -> Figure:
    """Each model's mean Dice against `x`, with bars of one SD between cases."""
    parts = cases.groupby(panel, sort=False)
    figure, axes = panels(1, parts.ngroups, 4, 3, sharey=True)
    for one, (title, part) in zip(axes.flat, parts, strict=True):
        for index, (model, rows) in enumerate(part.groupby("model", sort=False)):
            found = rows.groupby(x).dice.agg(["mean", "std"])
            nudged = found.index + 0.008 * index * part[x].max()
            one.errorbar(
                nudged,
                found["mean"],
                found["std"],
                fmt="o-",
                ms=4,
                capsize=2,
                color=colour(str(model)),
                label=model,
            )
        one.set(title=f"{title} images (n={part.case.nunique()})", xlabel=label)
    axes[0, 0].set_ylabel("Dice, mean and SD")
    axes[0, 0].legend(loc="lower right")
    return figure
