"""The paper's table and our studies, from scored cases and trained models."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.intervals import COLUMNS, contrast_table, interval_table
from octlib.analysis.roc import as_detections, auc
from octlib.data.types import Dataset, Scan
from octlib.papers.patches.names import PUBLISHED, ROW
from octlib.training.cache import TrainedModel
from octlib.training.grid import Grid
from octlib.training.scoring import for_each, score_masks


@dataclass(frozen=True)
class Amounts:
    """The columns of `cases.csv` for how much of a class a mask holds."""

    unit: str

    def __call__(
        self, truth: np.ndarray, predicted: np.ndarray, scan: Scan
    ) -> dict[str, Any]:
        pixel = math.prod(scan.spacing_mm or ()) if self.unit == "mm" else 1
        return {
            "unit": f"mm{truth.ndim}" if self.unit == "mm" else "px",
            "amount": pixel * np.count_nonzero(predicted),
            "manual_amount": pixel * np.count_nonzero(truth),
        }


def with_parts(cases: pd.DataFrame) -> pd.DataFrame:
    """Adds `network`, `mode` and `input`, from each model's name."""
    parts = cases.model.str.rsplit(", ", n=2, expand=True)
    return cases.join(parts.set_axis(ROW, axis=1))


def table2(cases: pd.DataFrame, classes: Iterable[str]) -> pd.DataFrame:
    """Mean Dice by vendor and class, then the paper's figure for each."""
    vendors = sorted(cases.vendor.unique())
    columns = [f"{vendor} {label}" for vendor in vendors for label in classes]
    rows = pd.MultiIndex.from_frame(cases[ROW].drop_duplicates())
    named = cases.assign(column=cases.vendor + " " + cases.label)
    ours = named.pivot_table("dice", ROW, "column").reindex(rows, columns=columns)
    theirs = PUBLISHED.reindex(rows, columns=columns)
    return ours.join(theirs.add_prefix("paper ")).reset_index()


def in_brackets(table: pd.DataFrame) -> pd.DataFrame:
    """`table2` for reading, with the paper's figures in brackets."""
    table = table.set_index(ROW)
    ours = table.iloc[:, : table.shape[1] // 2]
    theirs = table.iloc[:, ours.shape[1] :].set_axis(ours.columns, axis=1)
    shown = ours.map("{:.2f}".format).replace("nan", "-")
    return shown + theirs.map(" ({:.2f})".format).replace(" (nan)", "")


def patch_minus_full(cases: pd.DataFrame) -> pd.DataFrame:
    """For each network and mode, and for all pairs pooled."""
    pairs = {
        f"{network}, {mode}": rows
        for (network, mode), rows in cases.groupby(["network", "mode"], sort=False)
    }
    return pd.concat(
        contrast_table(
            rows[rows.input == "patch"], rows[rows.input == "full"], "all classes"
        ).assign(model=name)
        for name, rows in (pairs | {"all pairs": cases}).items()
    )


def detection(amounts: pd.DataFrame) -> pd.DataFrame:
    """How well the predicted amount tells whether a case has the lesion, as an AUC."""
    rows = as_detections(amounts)
    mixed = rows.groupby(["label", "model"]).truth.transform("nunique") == 2
    return interval_table(rows[mixed], ["label", "model"], auc)


def _timed(test: Dataset, masks: Iterable[np.ndarray], **keys: Any) -> pd.DataFrame:
    began = time.perf_counter()
    table = score_masks(test, masks, **keys)
    return table.assign(seconds=(time.perf_counter() - began) / len(test))


def _retested(changes: dict[str, Any], trained: TrainedModel) -> pd.DataFrame:
    model = trained.predictor("fixed epochs")
    model = replace(model, preprocessing=replace(model.preprocessing, **changes))
    test = trained.job.data.split.test
    masks = model.masks(case.read() for case in test)
    return _timed(test, masks, **trained.job.keys())


def retested(grid: Grid, **changes: Any) -> pd.DataFrame:
    """Score and time trained models with changes to their `Layout`."""
    return for_each(partial(_retested, changes), grid)


def fused(one: TrainedModel, other: TrainedModel) -> pd.DataFrame:
    """Score and time the mean of two models' probabilities."""
    first = one.predictor("fixed epochs")
    second = other.predictor("fixed epochs")
    test = one.job.data.split.test

    def mask(scan: Scan) -> np.ndarray:
        return first.mask_from((first.coarse(scan) + second.coarse(scan)) / 2, scan)

    setting = f"{first.preprocessing.overlap:.0%}"
    masks = (mask(case.read()) for case in test)
    keys = one.job.keys() | {"model": "fused", "setting": setting}
    return _timed(test, masks, **keys)


def overlap(tested: pd.DataFrame) -> pd.DataFrame:
    """Dice, and seconds a case, for each model and overlap."""
    by = ["model", "setting"]
    table = interval_table(tested, by)
    return table.join(tested.groupby(by).seconds.mean(), on=by)


def vendors(cases: pd.DataFrame) -> pd.DataFrame:
    """Each model's Dice on each vendor, where `setting` is the one it trained on."""
    if cases.empty:
        return pd.DataFrame(columns=["panel", "model", "vendor", *COLUMNS, "count"])
    rows = cases.assign(panel="all classes", model="trained on " + cases.setting)
    rows = rows.sort_values("vendor", kind="stable")
    return interval_table(rows, ["panel", "model", "vendor"])
