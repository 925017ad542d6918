import numpy as np
import pandas as pd
from toys import disc_scan

from octlib.data.types import Scan
from octlib.viz.explorer import Explorer


def test_each_control_changes_the_picture_and_names_stay_text():
    names, gains = ["<script>", "b", "c"], {"one": 1.0, "two": 0.4}
    rows = [
        {"model": m, "case": c, "tp": 9 - 3 * i, "fp": 1, "fn": 1, "tn": 50}
        for m in gains
        for i, c in enumerate(names)
    ]

    def read(case):
        return disc_scan(names.index(case))

    def predict(model, case):
        inside = 0.9 * gains[model] * read(case).mask
        return np.stack([1 - inside, inside])

    explorer = Explorer(pd.DataFrame(rows), ["FAZ"], read, predict)
    assert explorer.case.options == ("c", "b", "<script>")
    moves = [
        (explorer.case, "b"),
        (explorer.model, "two"),
        (explorer.threshold, 0.2),
        (explorer.worst_first, False),
    ]
    for control, value in moves:
        before = bytes(explorer.image.value)
        control.value = value
        assert bytes(explorer.image.value) != before
    assert explorer.caption.value.startswith("&lt;script&gt;")


def test_the_slider_scrolls_through_a_volume():
    slices = [disc_scan(index) for index in range(5)]
    volume = Scan(np.stack([s.pixels for s in slices]), None, np.stack([s.mask for s in slices]))
    planes = np.stack([1 - volume.mask, volume.mask])[..., ::2, ::2].astype(float)
    row = pd.DataFrame([{"model": "m", "case": "c", "tp": 1, "fp": 1, "fn": 1, "tn": 50}])
    explorer = Explorer(row, ["IRF"], lambda case: volume, lambda model, case: planes)
    before, explorer.depth.value = bytes(explorer.image.value), 100
    assert bytes(explorer.image.value) != before and "slice 5 of 5" in explorer.caption.value
