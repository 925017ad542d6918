"""What the LWBNA notebook asks of a data set, and measures on its masks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.morphometry import largest_contour, measure
from octlib.analysis.overlap import counts
from octlib.data.types import Dataset, Scan
from octlib.errors import OctlibError

CONTROLS = ("normal", "healthy", "control", "no", "0")
LEAST_GROUPS = 5


def faz_data(data: Dataset) -> Dataset:
    """The cases that have a mask, which must be of one class."""
    labelled = data.subset(case for case in data if case.labelled)
    if len(data.classes) != 1 or not labelled.cases:
        first = {
            int(k): case.name for case in labelled.cases[::-1] for k in np.unique(case.read().labels()) if k
        }
        found = ", ".join(f"{data.classes[k - 1]} (as in '{name}')" for k, name in sorted(first.items()))
        raise OctlibError(
            f"This notebook needs masks of one class, but '{data.name}' has {found or 'none'}. "
            "Give each scan a mask, and mark the FAZ with the same value in all of them."
        )
    return labelled


def common_field(data: Dataset) -> tuple[float, float] | None:
    """The height and width in mm that all the scans share to within 2%, if there is one."""
    scans = (case.read() for case in data)
    fields = np.array([np.multiply(scan.pixels.shape, scan.spacing_mm or np.nan) for scan in scans])
    return (float(fields[0, 0]), float(fields[0, 1])) if np.allclose(fields, fields[0], rtol=0.02) else None


@dataclass(frozen=True)
class FazMeasures:
    """Measures in a data set's `unit()`."""

    unit: str

    def shape(self, mask: np.ndarray, scan: Scan) -> dict[str, float]:
        return vars(measure(mask, scan.spacing_mm if self.unit == "mm" else None))

    def __call__(self, truth: np.ndarray, predicted: np.ndarray, scan: Scan) -> dict[str, Any]:
        largest, extra = largest_contour(predicted)
        count = counts(truth, largest)
        dice = 2 * count["tp"] / (truth.sum() + largest.sum()) if truth.any() else np.nan
        manual = {f"manual_{name}": value for name, value in self.shape(truth, scan).items()}
        return {
            "extra_contours": extra,
            "dice_largest": dice,
            "unit": self.unit,
            **self.shape(largest, scan),
            **manual,
        }

    def table(self, data: Dataset, masks: Iterable[np.ndarray]) -> pd.DataFrame:
        """The measures of each case's mask, with its diagnosis."""
        rows = [
            {"data": data.name, "case": case.name, "group": case.group, "diagnosis": case.diagnosis}
            | {"truth": case.diagnosis not in CONTROLS, "unit": self.unit, **self.shape(mask, case.read())}
            for case, mask in zip(data, masks, strict=True)
        ]
        return pd.DataFrame(rows)


def two_groups(data: Dataset) -> Dataset | None:
    """The controls and one diagnosis: glaucoma, else diabetic, else the commonest. None if too few."""
    groups = Counter(
        diagnosis for diagnosis, _ in sorted({(c.diagnosis, c.group) for c in data if c.diagnosis})
    )
    ill = [name for name, count in groups.most_common() if name not in CONTROLS and count >= LEAST_GROUPS]
    if not ill or sum(groups[name] for name in CONTROLS) < LEAST_GROUPS:
        return None
    chosen = next((name for name in ("glaucoma", "diabetic") if name in ill), ill[0])
    return data.subset(case for case in data if case.diagnosis in (chosen, *CONTROLS))
