"""Pictures of scans with outlines."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from octlib.viz.style import GREEN, colour, panels

REFERENCE = GREEN
HEIGHT = 384


def picture(
    pixels: np.ndarray, outlines: Sequence[tuple[np.ndarray, str]] = (), aspect: float | None = None
) -> np.ndarray:
    """An RGB picture of a scan with each (mask, colour) outlined. `aspect` is its width over its height."""
    size = max(1, round(HEIGHT * (aspect or pixels.shape[1] / pixels.shape[0]))), HEIGHT
    grey = cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    low, high = grey.min(), grey.max()
    rgb = cv2.cvtColor((255 * (grey - low) / (high - low or 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    for mask, paint in outlines:
        shown = (cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.5).astype(
            np.uint8
        )
        contours = cv2.findContours(shown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(rgb, contours, -1, [255 * part for part in to_rgb(paint)], 2)
    return rgb


def class_outlines(mask: np.ndarray, classes: Sequence[str]) -> list[tuple[np.ndarray, str]]:
    return [(mask == number, colour(name)) for number, name in enumerate(classes, start=1)]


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
