"""ROC curves."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from octlib.viz.palette import GREY


def draw_roc(axes: Axes, cases: pd.DataFrame, label: str, **look: Any) -> None:
    """How well `score` tells `truth`, with a curve for each seed."""
    from sklearn.metrics import roc_curve

    if not axes.lines:
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.5, ls=":")
    seeds = [rows for _, rows in cases.groupby("seed", dropna=False)] if "seed" in cases else [cases]
    for rows in seeds:
        false_alarms, sensitivity, _ = roc_curve(rows.truth, rows.score)
        named = label if rows is seeds[0] else None
        axes.plot(false_alarms, sensitivity, lw=1.2 if len(seeds) == 1 else 0.7, label=named, **look)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity")
