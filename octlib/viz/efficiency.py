"""What models cost."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from octlib.viz.palette import colour
from octlib.viz.style import panels


def cost_bars(models: pd.DataFrame, columns: Mapping[str, str]) -> Figure:
    """A panel for each of the columns that has values, labelled as `columns` says."""
    shown = {column: label for column, label in columns.items() if models[column].notna().any()}
    figure, axes = panels(1, len(shown), 2.9, 0.8 + 0.28 * len(models), sharey=True)
    for one, (column, label) in zip(axes.flat, shown.items(), strict=True):
        bars = one.barh(models.model, models[column], color=[colour(name) for name in models.model])
        one.bar_label(
            bars, fmt=lambda value: f"{value:.0f}" if value >= 100 else f"{value:.3g}", padding=2, fontsize=8
        )
        one.set(xlabel=label, xmargin=0.2)
    axes[0, 0].invert_yaxis()
    return figure


def dice_against_cost(models: pd.DataFrame, columns: Mapping[str, str]) -> Figure:
    """Each model's Dice and its interval against each of the columns, labelled as `columns` says."""
    figure, axes = panels(1, len(columns), 2.8, 3.1, sharey=True)
    for one, (column, label) in zip(axes.flat, columns.items(), strict=True):
        for model in models.itertuples():
            x = getattr(model, column)
            paint = colour(model.model)
            one.plot(x, model.estimate, "o", color=paint, label=model.model)
            one.vlines(x, model.low, model.high, color=paint)
        one.set(xlabel=label, xlim=(0, 1.1 * models[column].max()))
    axes[0, 0].set_ylabel(f"weighted Dice (n={models['count'].max()})")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure
