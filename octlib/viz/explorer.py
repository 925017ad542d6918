"""An explorer of segmentations. It is handed a table and a function, and knows nothing of torch."""

import html
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from octlib.analysis.columns import require
from octlib.data.types import Dataset, as_volume
from octlib.viz.live import clickable, png, show, slice_slider, stacked
from octlib.viz.outlines import class_outlines, picture
from octlib.viz.palette import GREY, colour
from octlib.viz.style import panels

MOST_POINTS = 200


class Explorer:
    """The reference beside a model's outline, with controls for the model, case, threshold and slice.

    Args:
        cases: rows of `cases.csv`. Of a model's several seeds, the first is shown.
        segmenter: a model's and a case's name to the segmenter that was scored on that case.
    """

    def __init__(
        self,
        cases: pd.DataFrame,
        data: Dataset,
        segmenter: Callable[[str, str], Any],
        aspect: float | None = None,
    ) -> None:
        require(cases, "model", "case", "label", "dice", "tp", "fp", "fn", "tn")
        percent = 100 / (cases.tp + cases.fp + cases.fn + cases.tn)
        rows = cases.assign(manual=(cases.tp + cases.fn) * percent, marked=(cases.tp + cases.fp) * percent)
        self.rows = rows.drop_duplicates(["model", "case", "label"])
        self.classes = data.classes
        self.aspect = aspect
        self.read = lru_cache(2)(lambda case: data[case].read())
        self.outliner = lru_cache(2)(lambda model, case: segmenter(model, case).outliner(self.read(case)))

        self.model = widgets.Dropdown(options=list(cases.model.unique()), description="model")
        self.worst_first = widgets.Checkbox(True, description="worst first")
        self.case = widgets.Dropdown(options=self._ranked(), description="case")
        self.threshold = widgets.FloatSlider(0.5, min=0.01, max=0.99, step=0.01, description="threshold")
        self.slice = slice_slider()
        self.image = widgets.Image(format="png")
        self.caption = widgets.HTML()
        self._open()
        self.model.observe(lambda _: self._rank(self.case.value), "value")
        self.worst_first.observe(lambda _: self._rank(None), "value")
        self.case.observe(self._open, "value")
        self.threshold.observe(self.draw, "value")
        self.slice.observe(self.draw, "value")

    def _ranked(self) -> list[str]:
        scores = self.rows[self.rows.model == self.model.value].groupby("case").dice.mean()
        return list((scores.sort_values(kind="stable") if self.worst_first.value else scores).index)

    def _rank(self, keep: str | None) -> None:
        ranked = self._ranked()
        self.case.unobserve(self._open, "value")  # replacing the options passes through other cases
        self.case.options = ranked
        self.case.value = keep if keep in ranked else ranked[0]
        self.case.observe(self._open, "value")
        if keep == self.case.value:
            self.draw()
        else:
            self._open()

    def _open(self, change: object = None) -> None:
        """Start at the slice where the reference marks the most."""
        marked = np.count_nonzero(as_volume(self.read(self.case.value).labels()), axis=(1, 2))
        self.slice.layout.display = None if len(marked) > 1 else "none"
        self.slice.max = len(marked)
        self.slice.value = 1 + int(marked.argmax())
        self.draw()

    def draw(self, change: object = None) -> None:
        scan = self.read(self.case.value)
        index = self.slice.value - 1
        self.mask = self.outliner(self.model.value, self.case.value)(index, self.threshold.value)
        pixels = as_volume(scan.pixels)[index]
        masks = as_volume(scan.labels())[index], self.mask
        sides = [picture(pixels, class_outlines(mask, self.classes), self.aspect) for mask in masks]
        self.image.value = png(np.hstack(sides))
        where = f", slice {index + 1} of {self.slice.max}" if self.slice.max > 1 else ""
        heading = (
            f"{self.case.value}{where}. Reference left, {self.model.value} right. Scored at threshold 0.5:"
        )
        self.caption.value = " <br>".join([html.escape(heading), *map(self._legend, self.classes)])

    def _legend(self, label: str) -> str:
        own = (self.rows.model == self.model.value) & (self.rows.case == self.case.value)
        text = "not labelled in this case"
        for row in self.rows[own & (self.rows.label == label)].itertuples():
            score = "absent" if np.isnan(row.dice) else f"Dice {row.dice:.3f}"
            text = (
                f"{score}; the reference marks {row.manual:.2f}% of the case, and the model {row.marked:.2f}%"
            )
        return f'<span style="color: {colour(label)}">&#9632;</span> {html.escape(label)}: {text}'

    def points(self, model: str) -> pd.DataFrame:
        """A row for each class that a case has; of many, the model's worst."""
        return self.rows[self.rows.model == model].dropna(subset="dice").nsmallest(MOST_POINTS, "dice")

    def _plots(self, model: str) -> widgets.Widget:
        """Dice against size, and a Bland-Altman plot."""
        rows = self.points(model)
        look = {"c": [colour(label) for label in rows.label], "s": 14, "edgecolors": GREY, "linewidths": 0.4}
        figure, ((left, right),) = panels(1, 2, 4.0, 2.4)
        left.scatter(rows.manual, rows.dice, **look)
        left.set(title="Click a point to open its case", xlabel="reference (% of the case)", ylabel="Dice")
        right.scatter((rows.manual + rows.marked) / 2, rows.marked - rows.manual, **look)
        right.axhline(0, color=GREY, lw=0.7)
        right.set(title="Bland-Altman", xlabel="mean (% of the case)", ylabel="model minus reference")
        return clickable(figure, list(rows.case), lambda name: setattr(self.case, "value", name))

    def _live(self) -> widgets.Widget:
        plots = cache(self._plots)
        shown = widgets.Box([plots(self.model.value)])
        self.model.observe(lambda change: setattr(shown, "children", [plots(change.new)]), "value")
        controls = [self.model, self.case, self.worst_first, self.threshold, self.slice]
        return stacked(controls, [self.image], [self.caption], [shown])

    def _ipython_display_(self) -> None:
        show(self.image, self.caption, self._live)
