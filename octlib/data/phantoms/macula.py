"""Data sets drawn from the macular phantom."""

from dataclasses import replace

import numpy as np

from octlib.data.phantoms.eye import INDEX, draw_eye
from octlib.data.phantoms.scanner import TOPCON, b_scan
from octlib.data.phantoms.store import stored
from octlib.data.types import Case, Dataset, Scan


def rnfl_phantom(scans: int) -> Dataset:
    """One B-scan of each of `scans` healthy eyes, with the nerve fibre layer as its mask."""
    reader = stored(_draw_rnfl)
    cases = (Case(f"rnfl-{i:04}", f"p{i:04}", reader(i), ("RNFL",)) for i in range(scans))
    return Dataset("rnfl-phantom", tuple(cases), ("RNFL",), synthetic=True)


def _draw_rnfl(index: int) -> Scan:
    """The scan is cut to the 1 mm of depth around the retina."""
    eye = draw_eye(index, fluid=False)
    scanner = replace(TOPCON, shape=(128, 256, 256), extent_mm=(6.0, 1.0, 6.0))
    position = int(np.random.default_rng([6, index]).integers(16, 112))
    scan, layer = b_scan(replace(eye, shape=eye.shape * [0.6, 0.6, 0.5, 0.5]), scanner, position, index)
    return replace(scan, mask=(layer == INDEX["RNFL"]).astype(np.uint8))
