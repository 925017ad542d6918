"""Maetschke et al.'s Cirrus volumes of the optic nerve head, with and without glaucoma."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from octlib.data.reading import find_files, read_scan
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

_FILE = re.compile(r"(?P<diagnosis>Normal|POAG)-(?P<patient>\d+)-\d{4}-\d\d-\d\d-(?P<eye>O[DS])\.npy")
_DIAGNOSES = {"Normal": "normal", "POAG": "glaucoma"}

OWNERS_SHAPE = (64, 128, 64)
"""The owners' files hold (slices, depth, columns), over about 6 x 2 x 6 mm."""
REDUCED_SHAPE = (22, 64, 64)
"""The copy that `fetch` downloads holds (depth, slices, columns), with every sixth of the owners' depths."""
LATERAL_MM = 6 / 64
OWNERS_ROW_MM = 2 / 128


def nyu_onh(root: Path) -> Dataset:
    """A case is an eye and a group is a patient. Case names leave out the date in a file's name."""
    paths: dict[str, Path] = {}
    cases = []
    for path in find_files(root, [".npy"]):
        if not (found := _FILE.fullmatch(path.name)):
            continue
        name = f"nyu-{found['patient']}-{found['eye']}"
        if paths.setdefault(name, path) != path:
            raise OctlibError(f"{paths[name]} and {path} are the same eye. Keep one copy of the set.")
        read = partial(_read, path, left_eye=found["eye"] == "OS")
        diagnosis = _DIAGNOSES[found["diagnosis"]]
        cases.append(Case(name, found["patient"], read, diagnosis=diagnosis, vendor="Cirrus"))
    return Dataset("nyu_onh", tuple(cases), ())


def _read(path: Path, left_eye: bool) -> Scan:
    """A left eye is mirrored, so that the nose is on the same side in every volume."""
    pixels = read_scan(path).pixels
    row_mm = OWNERS_ROW_MM
    if pixels.shape == REDUCED_SHAPE:
        pixels = pixels.swapaxes(0, 1)
        row_mm = 6 * OWNERS_ROW_MM
    elif pixels.shape != OWNERS_SHAPE:
        raise OctlibError(
            f"{path} has the shape {pixels.shape}, not {REDUCED_SHAPE} or {OWNERS_SHAPE}. "
            "Delete it and download it again."
        )
    if left_eye:
        pixels = pixels[..., ::-1]
    return Scan(np.ascontiguousarray(pixels), (LATERAL_MM, row_mm, LATERAL_MM))
