"""Synthetic scans for the study notebook, with a second, simulated grader."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from octlib.data.phantoms.macula import fluid_phantom
from octlib.data.phantoms.noise import clouds
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.types import Case, Dataset, Scan

_SKIPPED = 400


def with_two_graders(scans: int, en_face: bool) -> list[Dataset]:
    """The first grader is the truth. The second strays from it by a pixel or two."""
    first = octa_phantom(scans) if en_face else _unseen_b_scans(scans)
    again = (replace(case, read=partial(_retraced, case, seed)) for seed, case in enumerate(first))
    return [first, first.subset(again)]


def _unseen_b_scans(scans: int) -> Dataset:
    """The ready model was trained on the first eyes."""
    every = fluid_phantom(_SKIPPED + scans, coarser=2)
    return every.subset(every.cases[_SKIPPED:])


def _retraced(case: Case, seed: int) -> Scan:
    scan = case.read()
    random = np.random.default_rng(seed)
    rows, columns = (
        axis + 1.5 * clouds(random, axis.shape, (12, 12))
        for axis in np.indices(scan.pixels.shape, np.float32)
    )
    return replace(scan, mask=cv2.remap(scan.labels(), columns, rows, cv2.INTER_NEAREST))
