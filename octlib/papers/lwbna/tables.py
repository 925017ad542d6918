"""The paper's tables, from scored cases and trained models."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from octlib.analysis.intervals import paired
from octlib.analysis.overlap import jaccard
from octlib.data.load import load_named
from octlib.data.types import Dataset, Scan
from octlib.errors import MissingDataError
from octlib.inference.segmenter import Segmenter
from octlib.papers.lwbna.names import LWBNA, MINOR
from octlib.training.grid import Grid
from octlib.training.scoring import score_masks


def table2(cases: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
    """Each model's overlap and extra contours, as means over seeds, and its cost."""
    rows = cases.reset_index(drop=True)
    rows = rows.assign(jaccard=jaccard, any_extra=rows.extra_contours > 0)
    table = rows.groupby(["experiment", "model"], sort=False).agg(
        n=("case", "nunique"),
        seeds=("seed", "nunique"),
        dice=("dice", "mean"),
        dice_sd=("dice", "std"),
        jaccard=("jaccard", "mean"),
        extra_contours=("extra_contours", "sum"),
        images_with_extra=("any_extra", "sum"),
        dice_largest=("dice_largest", "mean"),
        dice_largest_sd=("dice_largest", "std"),
    )
    totals = ["extra_contours", "images_with_extra"]
    table[totals] = table[totals].div(table.seeds.clip(1), axis=0)
    full_size = costs.add_prefix("full_size_").convert_dtypes()
    return table.reset_index().join(full_size, on="model")


def size_splits(grid: Grid) -> pd.DataFrame:
    """The images that each size of the size study trained and validated on."""
    splits = {each.job.setting: each.job.data.split.table() for each in grid}
    rows = pd.concat(table.assign(setting=size) for size, table in splits.items())
    return rows[rows.role != "test"]


def areas(cases: pd.DataFrame) -> pd.DataFrame:
    """Pairs of areas, for all `images` and for the clear ones."""
    readings = dict(list(cases.groupby("model", sort=False)))
    methods = dict.fromkeys(["threshold", *readings])
    compared = [(name, "manual") for name in methods if name not in MINOR]
    traced = cases.drop_duplicates("case")
    readings["manual"] = traced.assign(area=traced.manual_area, seed=np.nan)
    pairs = pd.concat(
        paired(readings[one], readings[other], "area").assign(
            comparison=f"{one} vs {other}", unit=cases.unit.iloc[0]
        )
        for one, other in [*compared, (LWBNA, "Unet_AB")]
    )
    clear = pairs[pairs.case.isin(cases.case[cases.clear])]
    return pd.concat([pairs.assign(images="all"), clear.assign(images="clear")])


def second_grader(test: Dataset) -> pd.DataFrame:
    """A second person's tracings of the test images, scored like a model's."""
    try:
        second = {case.name: case for case in load_named(test.name, grader=2)}
    except MissingDataError:
        return pd.DataFrame()
    twice = test.subset(case for case in test if case.name in second)
    tracings = (second[case.name].read().labels() for case in twice)
    return score_masks(twice, tracings, experiment="vessels", model="second grader")


def images_a_second(model: Segmenter, scans: Sequence[Scan]) -> float:
    """From scans in memory to masks, on one thread, after a pass that warms up."""
    list(model.masks(scans))
    began = time.perf_counter()
    list(model.masks(scans))
    return len(scans) / (time.perf_counter() - began)
