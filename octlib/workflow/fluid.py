"""What the lesion notebooks ask of a data set, and measure on its masks."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.lesions import lesions, surface_distances
from octlib.data.splits import Split
from octlib.data.types import Dataset, Scan
from octlib.errors import OctlibError


def lesion_data(data: Dataset) -> Dataset:
    """The cases in which some class is labelled."""
    labelled = data.subset(case for case in data if case.labelled)
    if not labelled.cases:
        raise OctlibError(f"'{data.name}' has no marked lesions. Give its scans masks, as in docs/data.md.")
    return labelled


def coverage(data: Dataset) -> pd.DataFrame:
    """The share of each scan (rows) that each class (columns) covers. NaN where a class is not labelled."""

    def shares(mask: np.ndarray, labelled: tuple[str, ...]) -> dict[str, float]:
        numbered = enumerate(data.classes, start=1)
        return {name: np.count_nonzero(mask == k) / mask.size for k, name in numbered if name in labelled}

    rows = {case.name: shares(case.read().labels(), case.labelled) for case in data}
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(data.classes))


def combinations(covered: pd.DataFrame) -> dict[str, str]:
    """Each scan's lesions, as in "IRF+PED". Empty for a scan with none."""
    return {name: "+".join(covered.columns[row > 0]) for name, row in covered.iterrows()}


def lesions_only(split: Split, combination: dict[str, str]) -> Split:
    """Train and validate on scans with a lesion. The test keeps the others, to show false alarms."""
    train, held = (
        part.subset(c for c in part if combination[c.name]) for part in (split.train, split.validation)
    )
    if not (train.cases and held.cases):
        raise OctlibError(
            f"Fold {split.fold} of '{train.name}' has no lesion to train or validate on. Add scans with "
            "lesions from more patients, or lower `folds`."
        )
    return replace(split, train=train, validation=held)


@dataclass(frozen=True)
class LesionMeasures:
    """Measures in a data set's `unit()`. The column `lesions` holds a list for `lesion_table`."""

    unit: str

    def __call__(self, truth: np.ndarray, predicted: np.ndarray, scan: Scan) -> dict[str, Any]:
        spacing = (scan.spacing_mm if self.unit == "mm" else None) or (1.0, 1.0)
        pixel = spacing[0] * spacing[1]
        return {
            "unit": self.unit,
            "area": pixel * np.count_nonzero(predicted),
            "manual_area": pixel * np.count_nonzero(truth),
            **surface_distances(truth, predicted, spacing),
            "lesions": [(pixel * size, found) for size, found in lesions(truth, predicted)],
        }


def lesion_table(cases: pd.DataFrame) -> pd.DataFrame:
    """A row for each separate lesion of the reference, with its area and whether the model found it."""
    rows = (
        cases[["model", "case", "group", "label", "unit", "lesions"]]
        .explode("lesions")
        .dropna(subset="lesions")
    )
    found = pd.DataFrame(rows.pop("lesions").tolist(), columns=["area", "found"])
    return rows.reset_index(drop=True).join(found)


@dataclass(frozen=True)
class Amounts:
    """How much of a class each mask holds: its volume or area in a data set's `unit()`."""

    unit: str

    def __call__(self, truth: np.ndarray, predicted: np.ndarray, scan: Scan) -> dict[str, Any]:
        pixel = math.prod(scan.spacing_mm or ()) if self.unit == "mm" else 1
        amounts = {
            "amount": pixel * np.count_nonzero(predicted),
            "manual_amount": pixel * np.count_nonzero(truth),
        }
        return {"unit": f"mm{truth.ndim}" if self.unit == "mm" else "px", **amounts}
