"""Duke's 2015 set of eyes with diabetic macular oedema."""

import math
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from octlib.data.sets.finding import matching, matlab_arrays
from octlib.data.types import Case, Dataset, Scan

SPACING_MM = (0.00387, math.nan)  # the lateral spacing differs between subjects, and is not in the files


def duke_dme(root: Path, grader: int = 1, label: Literal["fluid", "RNFL"] = "fluid") -> Dataset:
    """The B-scans that a grader marked, which are few enough to hold in memory."""
    cases = []
    for subject, path in matching(root, r"(Subject_\d+)", [".mat"]).items():
        names = ["images", f"manualFluid{grader}", f"manualLayers{grader}"]
        images, fluid, layers = matlab_arrays(path, names)
        for index in np.flatnonzero(np.isfinite(fluid if label == "fluid" else layers).any(axis=(0, 1))):
            pixels = images[..., index].copy()
            rows = layers[..., index] - 1  # MATLAB counts from 1
            if label == "fluid":
                read = partial(
                    Scan, pixels, SPACING_MM, (fluid[..., index] > 0).astype(np.uint8), rows[[0, -1]]
                )
            else:
                traced = np.isfinite(rows[:2]).all(axis=0)
                depth = np.arange(len(pixels))[:, None]
                mask = ((depth >= rows[0]) & (depth < rows[1])).astype(np.uint8)
                read = partial(Scan, pixels[:, traced], SPACING_MM, mask[:, traced])
            cases.append(Case(f"{subject}/{index:02}", subject, read, (label,), vendor="Spectralis"))
    return Dataset("duke_dme", tuple(cases), (label,))
