from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from octlib.analysis.overlap import counts
from octlib.data.phantoms.macula import volume_phantom
from octlib.data.survey import b_scans
from octlib.data.types import as_volume
from octlib.inference.segmenter import Segmenter
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.sliding import SlidingSegmenter
from octlib.prepare.view import Resize
from octlib.training.scoring import score_masks
from octlib.viz.explorer import Explorer


def explorer_of(volumes):
    """Two untrained models, which are unsure everywhere, on three classes."""
    data = volume_phantom(1, (3, 48, 40))
    data = data if volumes else b_scans(data)
    data = data.subset([replace(data.cases[0], name="<script>"), *data.cases[1:]])
    kind = partial(SlidingSegmenter, preprocessing=Layout(32, "none", "2D", 16, 0.5, closing=1))
    kind = kind if volumes else partial(Segmenter, preprocessing=Resize(32))
    torch.manual_seed(0)
    models = {name: kind(nn.Conv2d(1, 4, 3, padding=1), classes=data.classes) for name in ("one", "two")}
    tables = [score_masks(data, m.masks(c.read() for c in data), model=name) for name, m in models.items()]
    cases = pd.concat(tables, ignore_index=True)
    return Explorer(cases, data, lambda model, case: models[model]), cases, data


@pytest.mark.parametrize("volumes", [False, True])
def test_outlines_sizes_and_dice_are_those_of_cases_csv(volumes):
    explorer, cases, data = explorer_of(volumes)
    explorer.model.value = "two"
    case = data[explorer.case.value]
    slices = []
    for number in range(1, explorer.slice.max + 1):
        explorer.slice.value = number
        slices.append(explorer.mask)
    truth = as_volume(case.read().mask)
    assert np.shape(slices) == truth.shape

    points = explorer.points("two").set_index(["case", "label"])
    rows = cases[(cases.model == "two") & (cases.case == case.name)]
    for number, row in enumerate(rows.itertuples(), start=1):
        shown = counts(truth == number, np.array(slices) == number)
        assert shown == {name: getattr(row, name) for name in shown} and shown["fp"] > 0
        assert f"marks {100 * np.mean(truth == number):.2f}%" in explorer.caption.value
        if row.tp + row.fn:
            assert f"{row.label}: Dice {row.dice:.3f}" in explorer.caption.value
            assert points.manual[case.name, row.label] == pytest.approx(100 * np.mean(truth == number))
            assert points.marked[case.name, row.label] == pytest.approx(
                100 * np.mean(np.array(slices) == number)
            )


def test_each_control_changes_the_picture_and_names_stay_text():
    explorer, cases, _ = explorer_of(volumes=True)
    means = cases[cases.model == "one"].groupby("case").dice.mean()
    assert explorer.case.options == tuple(means.sort_values().index)
    explorer.case.value = "p002"
    moves = [
        (explorer.case, "p001"),
        (explorer.model, "two"),
        (explorer.threshold, 0.8),
        (explorer.slice, 3),
        (explorer.worst_first, False),
    ]
    for control, value in moves:
        before = bytes(explorer.image.value)
        control.value = value
        assert bytes(explorer.image.value) != before
    assert explorer.caption.value.startswith("&lt;script&gt;")
