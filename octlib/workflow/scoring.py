"""Rows of `cases.csv`: pixel counts on each test scan, at its own resolution."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.overlap import counts
from octlib.data.types import Dataset, Scan
from octlib.training.cache import Stopping
from octlib.training.grid import Trained

Measures = Callable[[np.ndarray, np.ndarray, Scan], dict[str, Any]]
"""More columns, from one class's reference mask and predicted mask, and their scan."""


def score_masks(
    data: Dataset, masks: Iterable[np.ndarray], measures: Measures | None = None, /, **keys: Any
) -> pd.DataFrame:
    """A row for each class that is labelled in each case. `keys` name the experiment and the model."""
    keys = {"experiment": "", "data": data.name, "model": "", "seed": 0, "fold": 0} | keys
    setting = keys.pop("setting", "")
    rows = []
    for case, mask in zip(data, masks, strict=True):
        scan = case.read()
        for number, label in enumerate(data.classes, start=1):
            if label in case.labelled:
                truth = scan.labels() == number
                predicted = mask == number
                row = {
                    **keys,
                    "case": case.name,
                    "group": case.group,
                    "label": label,
                    **counts(truth, predicted),
                }
                more = measures(truth, predicted, scan) if measures else {}
                rows.append({**row, "vendor": case.vendor, "setting": setting, **more})
    return pd.DataFrame(rows)


def score(runs: Iterable[Trained], stopping: Stopping, measures: Measures | None = None) -> pd.DataFrame:
    """Score each run on its own test set."""
    tables = []
    for shared, alike in groupby(runs, key=lambda run: run.job.task.split.test):
        test = shared.in_memory()
        for run in alike:
            masks = run.segmenter(stopping).masks(case.read() for case in test)
            tables.append(score_masks(test, masks, measures, **run.job.keys()))
    return pd.concat(tables, ignore_index=True).assign(stopping=stopping)
