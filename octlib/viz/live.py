"""What explorers share: how they are shown, and plots whose points can be clicked."""

import html
import os
import re
from collections.abc import Callable, Sequence

import cv2
import ipywidgets as widgets
import numpy as np
from IPython.display import Image, display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_DOT = 10  # the side of a clickable point, in pixels
# In JupyterLab, hide the still picture under live widgets, and the error that a dead widget leaves.
_STILL = """<style>
.jp-OutputArea:has(.octlib-live) .octlib-still {{ display: none; }}
.jp-OutputArea:has(.octlib-still) .jp-OutputArea-output.jupyter-widgets:not(:has(*)) {{ display: none; }}
</style><div class="octlib-still"><img src="data:image/png;base64,{png}"><p>{caption}</p></div>"""


def png(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".png", rgb[:, :, ::-1])[1].tobytes()


def show(image: widgets.Image, caption: widgets.HTML, live: Callable[[], widgets.Widget]) -> None:
    """The widgets, then a still picture that stands in where they cannot run. A batch run gets only that."""
    still = Image(bytes(image.value))._repr_mimebundle_()[0]
    if not os.environ.get("OCTLIB_BATCH"):
        display(live().add_class("octlib-live")._repr_mimebundle_() | {"text/plain": ""}, raw=True)
        still["text/html"] = _STILL.format(png=still["image/png"], caption=caption.value)
    display(still | {"text/plain": html.unescape(re.sub("<[^>]*>", "", caption.value))}, raw=True)


def stacked(*rows: Sequence[widgets.Widget]) -> widgets.VBox:
    """Rows of widgets, which wrap in a narrow window and never squeeze a slider."""
    return widgets.VBox([widgets.Box(row, layout={"flex_flow": "row wrap"}) for row in rows])


def slice_slider() -> widgets.IntSlider:
    return widgets.IntSlider(1, min=1, description="slice", layout={"width": "600px", "max_width": "95%"})


def clickable(figure: Figure, names: Sequence[str], on_click: Callable[[str], None]) -> widgets.Widget:
    """A figure with a clear button over each point of each axes' first scatter. Buttons need no extension."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    width, height = canvas.get_width_height()
    cell = {"grid_area": "1 / 1", "min_width": "0", "padding": "0"}
    size = {"width": f"{width}px", "height": f"{height}px", "max_width": "none", "margin": "0"}
    layers = [widgets.Image(value=png(np.asarray(canvas.buffer_rgba())[:, :, :3]), layout=cell | size)]
    clear = widgets.ButtonStyle(button_color="transparent")
    for axes in figure.axes:
        for name, (x, y) in zip(
            names,
            axes.transData.transform(np.ma.filled(axes.collections[0].get_offsets(), np.nan)),
            strict=True,
        ):
            if np.isfinite(x + y):
                margin = f"{height - y - _DOT / 2:.0f}px 0 0 {x - _DOT / 2:.0f}px"
                place = cell | {"margin": margin, "width": f"{_DOT}px", "height": f"{_DOT}px"}
                layers.append(widgets.Button(tooltip=name, style=clear, layout=place))
                layers[-1].on_click(lambda button: on_click(button.tooltip))
    return widgets.GridBox(layers)
