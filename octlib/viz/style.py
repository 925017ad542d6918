"""One look for every figure."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from octlib.viz.palette import GREY

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "savefig.dpi": 130,
        "text.parse_math": False,  # a case may be named with dollar signs
    }
)


def panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    """A figure and its (rows, columns) axes, each `width` by `height` inches."""
    figure = Figure(figsize=(columns * width, rows * height + 0.2), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def stamp(figure: Figure, text: str) -> None:
    """Write the data and the profile along the bottom edge."""
    figure.supxlabel(text, x=0.995, ha="right", fontsize=7, color=GREY)
