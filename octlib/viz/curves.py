"""Scores against epochs."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from octlib.analysis.columns import require
from octlib.viz.palette import BLACK, GREY, Colours, colour
from octlib.viz.style import panel_for_each


def learning_curves(
    histories: pd.DataFrame,
    colours: Colours,
    early_stopping: bool = True,
    score: str = "Dice, pooled over pixels",
) -> Figure:
    """Every training of each model in `histories.csv`, and the epoch that early stopping keeps, if used."""
    import seaborn as sns

    require(histories, "model", "epoch", "train_score", "validation_score", "best_epoch")
    width = min(3.2, 11.5 / min(6, histories.model.nunique()))
    figure, parts = panel_for_each(histories, "model", width, 3.0, across=6, sharey=True)
    for axes, rows in parts:
        model = rows.model.iloc[0]
        rows = rows.assign(training=(rows.epoch == 1).cumsum())
        each = {"data": rows, "x": "epoch", "units": "training", "estimator": None, "ax": axes}
        each["alpha"] = min(1, 2.5 / rows.training.max() ** 0.6)  # many curves fade, so that their bulk shows
        sns.lineplot(**each, y="train_score", color=GREY, linewidth=0.7, linestyle=":")
        sns.lineplot(**each, y="validation_score", color=colour(model, colours), linewidth=1)
        kept = rows[(rows.epoch == rows.best_epoch) & early_stopping]
        axes.plot(kept.epoch, kept.validation_score, "o", ms=4, mfc="white", mec=BLACK)
        axes.set(title=f"{model} (n={rows.training.max()})", ylabel=score)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    keys = [
        Line2D([], [], color=GREY, ls=":", label="training"),
        Line2D([], [], color=BLACK, label="validation"),
        Line2D([], [], marker="o", ls="", ms=4, mfc="white", mec=BLACK, label="epoch kept"),
    ]
    figure.legend(handles=keys if early_stopping else keys[:2], loc="outside upper center", ncols=3)
    return figure
