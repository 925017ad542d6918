"""What models cost."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from octlib.viz.style import colour, panels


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
