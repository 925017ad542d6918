"""Looking at the outlines, least sure first: a contact sheet, and a widget to accept or reject each."""

import html
from collections.abc import Callable

import cv2
import ipywidgets as widgets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from octlib.errors import OctlibError
from octlib.study.decisions import ACCEPTED, REJECTED, decide, decisions
from octlib.study.sources import Study
from octlib.viz import live
from octlib.viz.outlines import legend_of
from octlib.viz.scans import gallery


def least_sure_first(study: Study) -> pd.DataFrame:
    """The `uncertainty` and `flag` of each case that has an outline. Its least sure class counts."""
    rows = pd.DataFrame(
        {"case": record.name, "uncertainty": row.get("uncertainty", np.nan), "flag": row["flag"]}
        for record in study.records
        if study.predictions.files(record).complete()
        for row in record.rows
    )
    if rows.empty:
        return rows
    return (
        rows.sort_values("uncertainty", ascending=False, kind="stable")
        .drop_duplicates("case")
        .set_index("case")
    )


def _overlay(study: Study, case: str) -> np.ndarray:
    """Of a volume, with its en face map beside it."""
    files = study.predictions.files(study.predictions.journal.records[case])
    paths = (study.predictions.folder / name for name in (files.overlay, files.map))
    return np.hstack([np.asarray(Image.open(path).convert("RGB")) for path in paths if path.exists()])


def contact_sheet(study: Study, count: int = 18) -> Figure | None:
    """None for a classifier, which draws no outlines."""
    tiles = [
        (f"{str(case)[-26:]}\n{row.uncertainty:.2f}  {row.flag[:22]}", _overlay(study, str(case)))
        for case, row in least_sure_first(study).head(count).iterrows()
    ]
    if not tiles:
        return None
    height, width = np.median([tile.shape[:2] for _, tile in tiles], axis=0).astype(int)
    alike = [(title, cv2.resize(tile, (max(width, height), height))) for title, tile in tiles]
    return gallery(alike, 3 if width > 1.4 * height else 6, legend_of(study.classes))


class Review:
    """One outline at a time. It opens at the least sure one that has no decision."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.cases = least_sure_first(study)
        self.image = widgets.Image(format="png", layout={"max_width": "100%"})
        self.caption = widgets.HTML()
        decided = decisions(study.predictions)
        self.place = next((place for place, case in enumerate(self.cases.index) if not decided.get(case)), 0)

    def move(self, step: int) -> None:
        self.place = int(np.clip(self.place + step, 0, len(self.cases) - 1))
        case = self.cases.index[self.place]
        row = self.cases.loc[case]
        decided = decisions(self.study.predictions)
        done = sum(bool(decided.get(name)) for name in self.cases.index)
        self.image.value = live.png(_overlay(self.study, case))
        self.caption.value = (
            f"<b>{html.escape(case)}</b>: {decided.get(case) or 'undecided'}. "
            f"Uncertainty {row.uncertainty:.2f}. {html.escape(row.flag)}<br>"
            f"Case {self.place + 1} of {len(self.cases)}; {done} decided."
        )

    def decide(self, decision: str) -> None:
        decide(self.study.predictions, self.cases.index[self.place], decision)
        self.move(1 if decision else 0)

    def _button(self, name: str, action: Callable[[], None]) -> widgets.Button:
        def clicked(_: widgets.Button) -> None:
            try:
                action()
            except (OctlibError, OSError) as error:  # a notebook would hide it, and the decision be lost
                self.caption.value = f"<b>Not saved.</b> {html.escape(str(error))}"

        button = widgets.Button(description=name)
        button.on_click(clicked)
        return button

    def widget(self) -> widgets.Widget:
        buttons = [
            self._button("Previous", lambda: self.move(-1)),
            self._button("Accept", lambda: self.decide(ACCEPTED)),
            self._button("Reject", lambda: self.decide(REJECTED)),
            self._button("Undecided", lambda: self.decide("")),
            self._button("Next", lambda: self.move(1)),
        ]
        return live.stacked(buttons, [self.caption], [self.image])

    def _ipython_display_(self) -> None:
        if len(self.cases):
            self.move(0)
            live.show(self.image, self.caption, self.widget)
