"""ROC curves."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from octlib.viz.palette import GREY


def draw_roc(axes: Axes, truth: pd.Series, score: pd.Series, **look: Any) -> None:
    from sklearn.metrics import roc_curve

    if not axes.lines:
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.5, ls=":")
    false_alarms, sensitivity, _ = roc_curve(truth, score)
    axes.plot(false_alarms, sensitivity, lw=1.2, **look)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity")
