"""An explorer of volume classifiers."""

import html
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import cv2
import ipywidgets as widgets
import numpy as np
import pandas as pd
from PIL.ImageColor import getrgb

from octlib.analysis.columns import require
from octlib.data.types import Dataset, as_volume
from octlib.papers.vlfat.scores import classes_of
from octlib.papers.vlfat.slices import draw_slices
from octlib.viz.live import png, show, slice_slider, stacked
from octlib.viz.outlines import HEIGHT, picture
from octlib.viz.palette import BLACK, BLUE, GREEN, ORANGE

_PANEL = 400


class VolumeExplorer:
    """A slice of a volume, beside the class probabilities and each slice's attention.

    Args:
        cases: rows of `cases.csv`. The hardest cases are listed first.
        classifier: a model's and a case's name to the classifier that was scored.
    """

    def __init__(
        self, cases: pd.DataFrame, data: Dataset, classifier: Callable[[str, str], Any]
    ) -> None:
        require(cases, "model", "case", "label")
        self.classes = classes_of(cases)
        self.truth = dict(zip(cases.case, cases.label, strict=True))
        self.read = lru_cache(2)(lambda case: data[case].read())
        self.encode = lru_cache(4)(
            lambda model, case: classifier(model, case).encode(self.read(case))
        )
        own = cases.apply(lambda row: row[f"p_{row.label}"], axis=1)
        self.model = widgets.Dropdown(
            options=list(cases.model.unique()), description="model"
        )
        self.case = widgets.Dropdown(
            options=list(own.groupby(cases.case).mean().sort_values().index),
            description="case",
        )
        self.slices = widgets.IntSlider(1, min=1, description="slices used")
        self.slice = slice_slider()
        self.image = widgets.Image(format="png")
        self.caption = widgets.HTML()
        self._open()
        self.case.observe(lambda _: self._open(), "value")
        for control in (self.model, self.slices, self.slice):
            control.observe(lambda _: self.draw(), "value")

    def _open(self) -> None:
        count = len(as_volume(self.read(self.case.value).pixels))
        self.slices.max = self.slice.max = count
        self.slices.value = count
        self.slice.value = (count + 1) // 2
        self.draw()

    def draw(self) -> None:
        volume = as_volume(self.read(self.case.value).pixels)
        encoded = self.encode(self.model.value, self.case.value)
        drawn = draw_slices(len(volume), self.slices.value, np.random.default_rng(0))
        shown = min(self.slice.value, len(volume)) - 1
        truth = self.truth[self.case.value]
        probabilities = encoded.probabilities([drawn])[0]
        panel = np.full((HEIGHT, _PANEL, 3), 255, np.uint8)
        step = min(26, 240 // len(self.classes))
        for row, (name, probability) in enumerate(
            zip(self.classes, probabilities, strict=True)
        ):
            _text(panel, f"{name[:12]} {probability:.2f}", 10, (row + 1) * step - 6)
            _bar(
                panel,
                150,
                row * step + 4,
                240 * probability,
                step - 6,
                GREEN if name == truth else BLUE,
            )
        _text(panel, "attention on each drawn slice", 10, 270)
        pitch = (_PANEL - 20) / len(volume)
        attention = encoded.attention(drawn)
        for index, height in zip(drawn, 90 * attention / attention.max(), strict=True):
            _bar(panel, 10 + index * pitch, 370 - height, 0.7 * pitch, height, BLUE)
        _bar(panel, 10 + shown * pitch, 373, max(3, 0.7 * pitch), 8, ORANGE)
        self.image.value = png(np.hstack([picture(volume[shown], aspect=1.5), panel]))
        self.caption.value = html.escape(
            f"{self.case.value}, slice {shown + 1} of {len(volume)} (orange). "
            f"It is {truth} (green). From {len(drawn)} slices, {self.model.value} "
            f"calls it {self.classes[probabilities.argmax()]}."
        )

    def _ipython_display_(self) -> None:
        controls = [self.model, self.case, self.slices, self.slice]
        live = partial(stacked, controls, [self.image], [self.caption])
        show(self.image, self.caption, live)


def _text(panel: np.ndarray, text: str, x: int, y: int) -> None:
    cv2.putText(
        panel,
        text,
        (x, y),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.45,
        getrgb(BLACK),
        1,
        cv2.LINE_AA,
    )


def _bar(
    panel: np.ndarray, x: float, y: float, width: float, height: float, paint: str
) -> None:
    cv2.rectangle(
        panel,
        (round(x), round(y), max(1, round(width)), max(1, round(height))),
        getrgb(paint),
        -1,
    )
