"""The paper's tables, from scored cases and trained models."""

import time
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from octlib.analysis.intervals import paired
from octlib.analysis.morphometry import RegionMeasures
from octlib.analysis.overlap import jaccard
from octlib.data.load import load_named
from octlib.data.survey import unit
from octlib.data.types import Dataset, Scan
from octlib.errors import MissingDataError
from octlib.inference.segmenter import Segmenter
from octlib.papers.lwbna.datasets import CONTROLS
from octlib.papers.lwbna.names import LWBNA, MINOR
from octlib.training.grid import Grid
from octlib.training.scoring import score_masks


def table2(cases: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
    """Each model's overlap and extra contours, beside its full-size cost."""
    rows = cases.reset_index(drop=True)
    rows = rows.assign(jaccard=jaccard, any_extra=rows.extra_contours > 0)
    table = rows.groupby(["experiment", "model"], sort=False).agg(
        n=("dice", "count"),
        dice=("dice", "mean"),
        dice_sd=("dice", "std"),
        jaccard=("jaccard", "mean"),
        extra_contours=("extra_contours", "sum"),
        images_with_extra=("any_extra", "sum"),
        dice_largest=("dice_largest", "mean"),
        dice_largest_sd=("dice_largest", "std"),
    )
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
    readings["manual"] = readings[LWBNA].assign(area=readings[LWBNA].manual_area)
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


def shapes(cohort: Dataset, masks: Mapping[str, Iterable[np.ndarray]]) -> pd.DataFrame:
    """The area, perimeter and circularity of each model's masks, with diagnoses."""
    measures = RegionMeasures(unit(cohort))
    scans = [case.read() for case in cohort]
    rows = []
    for model, own in masks.items():
        for case, scan, mask in zip(cohort, scans, own, strict=True):
            row = {
                "data": cohort.name,
                "case": case.name,
                "group": case.group,
                "diagnosis": case.diagnosis,
                "truth": case.diagnosis not in CONTROLS,
                "unit": measures.unit,
            }
            rows.append({**row, **measures.shape(mask, scan), "model": model})
    return pd.DataFrame(rows)


def images_a_second(model: Segmenter, scans: Sequence[Scan]) -> float:
    """From scans in memory to masks, on one thread, after a pass that warms up."""
    list(model.masks(scans))
    began = time.perf_counter()
    list(model.masks(scans))
    return len(scans) / (time.perf_counter() - began)
