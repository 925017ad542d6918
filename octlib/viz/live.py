"""What explorers share: how they are shown, and plots whose points can be clicked."""

import os
from collections.abc import Callable, Sequence

import cv2
import ipywidgets as widgets
import numpy as np
from IPython.display import Image, display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_DOT = 10  # the side of a clickable point, in pixels


def png(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".png", rgb[:, :, ::-1])[1].tobytes()


def show(image: widgets.Image, caption: widgets.HTML, live: Callable[[], widgets.Widget]) -> None:
    """The widgets, with a still picture for viewers that cannot show them. A batch run gets only that."""
    still = Image(bytes(image.value))._repr_mimebundle_()[0]
    bundle = {} if os.environ.get("OCTLIB_BATCH") else live()._repr_mimebundle_()
    display(still | {"text/plain": caption.value} | bundle, raw=True)


def clickable(figure: Figure, names: Sequence[str], on_click: Callable[[str], None]) -> widgets.Widget:
    """A figure with a clear button over each point of each axes' first line. Buttons need no extension."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    width, height = canvas.get_width_height()
    cell = {"grid_area": "1 / 1", "min_width": "0", "padding": "0"}
    size = {"width": f"{width}px", "height": f"{height}px", "max_width": "none", "margin": "0"}
    layers = [widgets.Image(value=png(np.asarray(canvas.buffer_rgba())[:, :, :3]), layout=cell | size)]
    clear = widgets.ButtonStyle(button_color="transparent")
    for axes in figure.axes:
        for name, (x, y) in zip(names, axes.transData.transform(axes.lines[0].get_xydata()), strict=True):
            if np.isfinite(x + y):
                margin = f"{height - y - _DOT / 2:.0f}px 0 0 {x - _DOT / 2:.0f}px"
                place = cell | {"margin": margin, "width": f"{_DOT}px", "height": f"{_DOT}px"}
                layers.append(widgets.Button(tooltip=name, style=clear, layout=place))
                layers[-1].on_click(lambda button: on_click(button.tooltip))
    return widgets.GridBox(layers)
