"""Pictures that explain: a network's blocks, and the parts of a scan."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.columns import require
from octlib.viz.palette import BLACK, BLUE, GREY, ORANGE
from octlib.viz.style import panels

_BOX = {"boxstyle": "round,pad=0.4", "facecolor": "#E3F0F9", "edgecolor": BLUE}


def architecture(
    blocks: pd.DataFrame, title: str, rows: Sequence[int], skips: Sequence[tuple[str, str]] = ()
) -> Figure:
    """Each `block` with the `shape` of its output, from left to right, joined by arrows.

    Args:
        rows: how far down each block is drawn.
        skips: pairs of blocks to join by a dashed arrow.
    """
    require(blocks, "block", "shape")
    # A block on another row than the one before it may overlap that one's column.
    steps = [1.0 if before == after else 0.55 for before, after in pairwise(rows)]
    places = dict(zip(blocks.block, zip(np.cumsum([0, *steps]), rows, strict=True), strict=True))
    figure, ((axes,),) = panels(1, 1, 11, 0.75 * (max(rows) + 1) + 0.4)
    boxes = {}
    for name, shape in zip(blocks.block, blocks["shape"], strict=True):
        text = axes.text(*places[name], f"{name}\n{shape}", ha="center", va="center", fontsize=8, bbox=_BOX)
        boxes[name] = text.get_bbox_patch()
    for links, look in ((pairwise(blocks.block), {"color": BLACK}), (skips, {"color": GREY, "ls": "--"})):
        for start, end in links:
            arrow = {"arrowstyle": "-|>", "patchA": boxes[start], "patchB": boxes[end], "lw": 0.9, **look}
            if look.get("ls") and places[start][1] > places[end][1]:  # around the blocks that lie between
                arrow["connectionstyle"] = "arc3,rad=0.45"
            axes.annotate("", places[end], places[start], arrowprops=arrow, zorder=3.5)
    axes.set(title=title, xlim=(-0.5, sum(steps) + 0.5), ylim=(max(rows) + 0.5, -0.5))
    axes.set_axis_off()
    return figure


def annotated(
    pixels: np.ndarray, parts: Mapping[str, tuple[float, float]], title: str, width: float
) -> Figure:
    """A scan with a name beside it for each (row, column) in `parts`. `width` is in heights."""
    figure, ((axes,),) = panels(1, 1, 3 * width + 3.2, 3)
    axes.imshow(pixels, cmap="gray", aspect=len(pixels[0]) / len(pixels) / width)
    ordered = sorted(parts.items(), key=lambda part: part[1][0])
    for (name, (row, column)), height in zip(ordered, np.linspace(0.92, 0.08, len(parts)), strict=True):
        line = {"arrowstyle": "-", "color": ORANGE, "relpos": (0, 0.5), "shrinkB": 0}
        axes.annotate(name, (column, row), (1.03, height), textcoords="axes fraction", arrowprops=line)
        axes.plot(column, row, "o", ms=4, color=ORANGE)
    axes.set_title(title)
    axes.set_axis_off()
    return figure
