"""Rows of `cases.csv`: pixel counts on each test scan, at its own resolution."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import tee
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.overlap import counts, dice
from octlib.data.survey import survey
from octlib.data.types import Dataset, Scan
from octlib.inference.device import pick_device
from octlib.pool import in_parallel
from octlib.training.cache import Stopping, TrainedModel

Measures = Callable[[np.ndarray, np.ndarray, Scan], dict[str, Any]]
"""More columns, from one class's reference mask and predicted mask, and their scan."""


def score_masks(
    data: Dataset, masks: Iterable[np.ndarray], measures: Measures | None = None, /, **keys: Any
) -> pd.DataFrame:
    """A row for each class that is labelled in each case. `keys` name the experiment and the model."""
    return _rows(data, (case.read() for case in data), masks, measures, keys)


def _rows(
    data: Dataset,
    scans: Iterable[Scan],
    masks: Iterable[np.ndarray],
    measures: Measures | None,
    keys: dict[str, Any],
) -> pd.DataFrame:
    keys = {"experiment": "", "data": data.name, "model": "", "seed": math.nan, "fold": 0} | keys
    setting = keys.pop("setting", "")
    rows = []
    for case, scan, mask in zip(data, scans, masks, strict=True):
        for number, label in enumerate(data.classes, start=1):
            if label in case.labelled:
                truth = scan.labels() == number
                predicted = mask == number
                names = {"case": case.name, "group": case.group, "label": label}
                more = measures(truth, predicted, scan) if measures else {}
                about = {"vendor": case.vendor, "setting": setting}
                rows.append(keys | names | counts(truth, predicted) | about | more)
    return pd.DataFrame(rows).assign(dice=dice) if rows else pd.DataFrame()


def _scored(stopping: Stopping, measures: Measures | None, trained: TrainedModel) -> pd.DataFrame:
    test = trained.job.data.split.test
    scans, again = tee(case.read() for case in test)
    masks = trained.predictor(stopping).masks(scans)
    return _rows(test, again, masks, measures, trained.job.keys())


def for_each(function: Callable[[TrainedModel], pd.DataFrame], grid: Iterable[TrainedModel]) -> pd.DataFrame:
    """The tables that `function` makes of each model, joined. On the CPU, models are spread over workers."""
    models = list(grid)
    if not models:
        return pd.DataFrame()
    if pick_device().type != "cpu":
        return pd.concat(map(function, models), ignore_index=True)
    largest = max(math.prod(facts.shape) for model in models for facts in survey(model.job.data.split.test))
    tables = in_parallel(function, models, gigabytes=3 + 60 * largest / 1e9)
    return pd.concat(tables, ignore_index=True)


def score(
    grid: Iterable[TrainedModel], stopping: Stopping = "early stopping", measures: Measures | None = None
) -> pd.DataFrame:
    """Score each model on its own test set, with the weights of its best epoch or of its last."""
    return for_each(partial(_scored, stopping, measures), grid).assign(stopping=stopping)
