"""Distributions of a score: every case as a point, over a box."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from octlib.viz.palette import BLACK, colour
from octlib.viz.style import panels


def draw_boxes(
    axes: Axes, cases: pd.DataFrame, row: str, value: str, paint: Callable[[pd.DataFrame], str]
) -> None:
    """A horizontal box for each level of `row`: quartiles, whiskers to 1.5 IQR, and a diamond at the mean."""
    random = np.random.default_rng(0)
    labels = []
    for position, (name, part) in enumerate(cases.groupby(row, sort=False)):
        values = part[value].dropna().to_numpy(float)
        labels.append(f"{name} (n={len(values)})")
        if len(values):
            low, median, high = np.percentile(values, [25, 50, 75])
            near = values[(values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))]
            jitter = position + random.uniform(-0.25, 0.25, len(values))
            axes.plot(
                values, jitter, ".", ms=4, mew=0, alpha=0.55, color=paint(part), rasterized=len(values) > 500
            )
            # One line with gaps draws far faster than boxplot's seven artists.
            x = [
                near.min(),
                low,
                np.nan,
                high,
                near.max(),
                np.nan,
                low,
                low,
                high,
                high,
                low,
                np.nan,
                median,
                median,
            ]
            y = [0, 0, 0, 0, 0, 0, -1, 1, 1, -1, -1, 0, -1, 1]
            axes.plot(x, position + 0.33 * np.array(y), color=BLACK, lw=0.8)
            axes.plot(values.mean(), position, "D", ms=4, mfc="white", mec=BLACK)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(max(1, len(labels)) - 0.5, -0.5)


def boxes(
    cases: pd.DataFrame,
    row: str = "model",
    panel: str | None = None,
    value: str = "dice",
    label: str = "Dice",
    share_x: bool = True,
) -> Figure:
    """Boxes coloured by model, with a panel for each level of `panel`."""
    parts = list(cases.groupby(panel, sort=False)) if panel else [("", cases)]
    height = 0.9 + 0.3 * max(part[row].nunique() for _, part in parts)
    columns = min(2, len(parts))
    figure, axes = panels(
        -(-len(parts) // columns), columns, 7.5 if columns == 1 else 5.5, height, sharex=share_x
    )
    for spare in axes.flat[len(parts) :]:
        spare.remove()
    for one, (title, part) in zip(axes.flat, parts, strict=False):
        one.tick_params(labelbottom=True)
        draw_boxes(one, part, row, value, lambda rows: colour(rows["model"].iloc[0]))
        one.set(title=title, xlabel=label)
    return figure
