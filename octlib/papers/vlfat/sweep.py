"""The rows of `cases.csv`: test volumes, classified from draws of their slices."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from octlib.data.types import Case
from octlib.papers.vlfat.examples import VolumeData
from octlib.papers.vlfat.slices import draw_slices
from octlib.prepare.stored import scaled
from octlib.training.cache import TrainedModel
from octlib.training.scoring import for_each


def case_row(case: Case, slices: int, wanted: int = 0, draw: int = 0) -> dict[str, Any]:
    names = {"case": case.name, "group": case.group, "label": case.diagnosis}
    seen = {"slices": slices, "wanted": wanted, "draw": draw}
    return {**names, **seen, "truth": case.diagnosis}


def _swept(
    lengths: Sequence[int], draws: int, least: int, trained: TrainedModel
) -> pd.DataFrame:
    data = trained.job.data
    assert isinstance(data, VolumeData)
    test = data.split.test
    model = trained.predictor()
    keys = trained.job.keys()
    del keys["setting"]
    asked = [(n, d) for n in lengths or [data.tested] for d in range(draws if n else 1)]
    columns = [f"p_{name}" for name in model.classes]
    rows = []
    for number, (case, stored) in enumerate(zip(test, data.stored(test), strict=True)):
        volume = stored.open()
        if len(volume) < least:
            continue
        drawn = [
            draw_slices(len(volume), n, np.random.default_rng([number, n, draw]))
            for n, draw in asked
        ]
        needed = np.unique(np.concatenate(drawn))
        encoded = model.encoded(scaled(volume[needed]))
        found = encoded.probabilities([needed.searchsorted(each) for each in drawn])
        for indices, (n, draw), odds in zip(drawn, asked, found.tolist(), strict=True):
            row = {
                **keys,
                **case_row(case, len(indices), n, draw),
                "ordered": test.ordered,
            }
            rows.append(row | dict(zip(columns, odds, strict=True)))
    return pd.DataFrame(rows)


def sweep(
    grid: Iterable[TrainedModel],
    lengths: Sequence[int] = (),
    draws: int = 1,
    least: int = 0,
) -> pd.DataFrame:
    """Classify each test volume of `least` slices or more, `draws` times a length.

    0 is all slices, and no `lengths` is each model's own. Every model gets the same
    draws. `slices` is the number used, and `wanted` the number asked for.
    """
    return for_each(partial(_swept, lengths, draws, least), grid)
