"""An explorer of segmentations. It is handed a table and two functions, and knows nothing of torch."""

import html
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import ipywidgets as widgets
import numpy as np
import pandas as pd

from octlib.analysis.overlap import dice
from octlib.data.types import Scan
from octlib.viz.live import clickable, png, show
from octlib.viz.outlines import class_outlines, picture
from octlib.viz.palette import GREY, colour
from octlib.viz.style import panels

MOST_POINTS = 200


class Explorer:
    """The reference beside a model's outline, with controls for the model, case, threshold and slice.

    Args:
        cases: rows of `cases.csv`, from which the cases are ranked.
        read: a case's name to its scan.
        predict: a model's and a case's name to probabilities at any resolution, background first.
    """

    def __init__(
        self,
        cases: pd.DataFrame,
        classes: Sequence[str],
        read: Callable[[str], Scan],
        predict: Callable[[str, str], np.ndarray],
        aspect: float | None = None,
    ) -> None:
        self.classes = classes
        self.aspect = aspect
        self.read = lru_cache(2)(read)
        self.predict = lru_cache(2)(predict)
        self.scores = cases.assign(dice=dice(cases)).groupby(["model", "case"], sort=False).dice.mean()
        self.counts = cases.groupby(["model", "case"])[["tp", "fp", "fn", "tn"]].sum()
        self.model = widgets.Dropdown(options=list(cases.model.unique()), description="model")
        self.worst_first = widgets.Checkbox(True, description="worst first")
        self.case = widgets.Dropdown(options=self._ranked(), description="case")
        self.threshold = widgets.FloatSlider(0.5, min=0.01, max=0.99, step=0.01, description="threshold")
        self.depth = widgets.FloatSlider(50, min=0, max=100, step=0.25, description="slice (%)")
        self.image = widgets.Image(format="png")
        self.caption = widgets.HTML()
        self.model.observe(lambda _: self._rank(self.case.value), "value")
        self.worst_first.observe(lambda _: self._rank(None), "value")
        for control in (self.case, self.threshold, self.depth):
            control.observe(self._redraw, "value")
        self.draw()

    def _ranked(self) -> list[str]:
        scores = self.scores[self.model.value]
        return list(
            (scores.sort_values(kind="stable") if self.worst_first.value else scores.sort_index()).index
        )

    def _rank(self, keep: str | None) -> None:
        ranked = self._ranked()
        self.case.unobserve(self._redraw, "value")  # replacing the options passes through other cases
        self.case.options = ranked
        self.case.value = keep if keep in ranked else ranked[0]
        self.case.observe(self._redraw, "value")
        self.draw()

    def _redraw(self, change: object) -> None:
        self.draw()

    def draw(self) -> None:
        scan = self.read(self.case.value)
        planes = self.predict(self.model.value, self.case.value)
        if scan.pixels.ndim == 3:
            index = round(self.depth.value / 100 * (len(scan.pixels) - 1))
            where = f", slice {index + 1} of {len(scan.pixels)}"
            scan = scan.slice(index)
            planes = planes[:, index]
        else:
            where = ""
            planes = planes.reshape(len(planes), *planes.shape[-2:])
        self.depth.layout.display = None if where else "none"
        called = (1 + planes[1:].argmax(axis=0)) * (1 - planes[0] > self.threshold.value)
        sides = [
            picture(scan.pixels, class_outlines(m, self.classes), self.aspect)
            for m in (scan.labels(), called)
        ]
        self.image.value = png(np.hstack(sides))
        sizes = (
            f"{name}: {np.mean(scan.mask == k):.2%} against {np.mean(called == k):.2%} of the scan"
            for k, name in enumerate(self.classes, start=1)
        )
        text = f"{self.case.value}{where}. Reference left, {self.model.value} right. {'; '.join(sizes)}"
        self.caption.value = html.escape(text)

    def _plots(self, model: str) -> widgets.Widget:
        """Dice against size, and a Bland-Altman plot, of the model's worst cases if there are many."""
        names = self.scores[model].sort_values(kind="stable").index[:MOST_POINTS]
        counts = self.counts.loc[model].loc[names]
        manual, marked = (100 * (counts.tp + counts[wrong]) / counts.sum(axis=1) for wrong in ("fn", "fp"))
        figure, ((left, right),) = panels(1, 2, 4.2, 2.4)
        left.plot(manual, self.scores[model][names], ".", color=colour(model))
        left.set(title="Click a point to open its case", xlabel="reference (% of the scan)", ylabel="Dice")
        right.plot((manual + marked) / 2, marked - manual, ".", color=colour(model))
        right.axhline(0, color=GREY, lw=0.7)
        right.set(title="Bland-Altman", xlabel="mean (% of the scan)", ylabel="model minus reference")
        return clickable(figure, list(names), lambda name: setattr(self.case, "value", name))

    def _live(self) -> widgets.Widget:
        plots = cache(self._plots)
        shown = widgets.Box([plots(self.model.value)])
        self.model.observe(lambda change: setattr(shown, "children", [plots(change.new)]), "value")
        controls = widgets.HBox([self.model, self.case, self.threshold, self.worst_first])
        return widgets.VBox([controls, self.depth, self.image, self.caption, shown])

    def _ipython_display_(self) -> None:
        show(self.image, self.caption, self._live)
