"""Galleries of scans."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from octlib.viz.style import panels


def gallery(
    tiles: Sequence[tuple[str, np.ndarray]], columns: int, legend: Mapping[str, str] | None = None
) -> Figure:
    """Titled pictures, row by row, with a legend of outline colours."""
    columns = min(columns, len(tiles))
    width = min(3.0, 11 / columns)
    height = width * float(np.median([tile.shape[0] / tile.shape[1] for _, tile in tiles]))
    lines = 1 + max(title.count("\n") for title, _ in tiles)
    rows = -(-len(tiles) // columns)
    figure, axes = panels(rows, columns, width, height + 0.15 + 0.17 * lines + 0.25 * bool(legend) / rows)
    figure.set_layout_engine("compressed")
    for one in axes.flat:
        one.set_axis_off()
    for one, (title, tile) in zip(axes.flat, tiles, strict=False):
        one.imshow(tile)
        one.set_title(title, fontsize=8, pad=3, y=1)
    if legend:
        keys = [Patch(fill=False, color=paint, lw=2, label=name) for name, paint in legend.items()]
        figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    return figure
