"""A mask, or a classifier's answer, as rows of `measurements.csv`."""

import math
from typing import Any

import numpy as np

from octlib.analysis.morphometry import largest_contour, measure
from octlib.apply.flags import FAZ_MM2, WIDTH_MM, raised
from octlib.data.types import Scan

Rows = list[dict[str, Any]]


def region_rows(scan: Scan) -> Rows:
    """The area counts every marked pixel, as a corrected mask may have holes and islands."""
    mask = scan.labels()
    spacing = scan.spacing_mm if scan.calibrated else None
    area = np.count_nonzero(mask) * math.prod(spacing or ())
    shape = measure(mask, spacing)
    flags = {
        "no FAZ": not area,
        "not one region": largest_contour(mask)[1],
        "cut by the border": mask[[0, -1]].any() or mask[:, [0, -1]].any(),
        "implausible size": spacing and area and not FAZ_MM2[0] <= area <= FAZ_MM2[1],
    }
    row = {
        "area_mm2" if spacing else "area_px": float(area) or math.nan,
        "perimeter_mm" if spacing else "perimeter_px": shape.perimeter or math.nan,
        "circularity": shape.circularity,
        "flag": raised(flags),
    }
    return [row]


def lesion_rows(classes: tuple[str, ...], scan: Scan) -> Rows:
    mask = scan.labels()
    spacing = scan.spacing_mm if scan.calibrated else None
    kind = "volume" if mask.ndim == 3 else "area"
    column = f"{kind}_mm{mask.ndim}" if spacing else f"{kind}_px"
    pixel = math.prod(spacing or ())
    sides = np.multiply(mask.shape, spacing or math.nan)
    flag = raised({"implausible size": sides[-1] < WIDTH_MM[0] or sides.max() > WIDTH_MM[1]})
    return [
        {"label": name, column: pixel * int(np.count_nonzero(mask == number)), "flag": flag}
        for number, name in enumerate(classes, start=1)
    ]


def diagnosis_rows(model: Any, scan: Scan) -> Rows:
    (found,) = model.probabilities([scan])
    row = {"slices": math.prod(scan.pixels.shape[:-2]), "diagnosis": model.classes[found.argmax()]}
    row |= {f"p_{name}": float(p) for name, p in zip(model.classes, found, strict=True)}
    return [row | {"flag": "", "uncertainty": float((found * (1 - found)).sum())}]
