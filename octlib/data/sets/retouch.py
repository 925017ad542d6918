"""The RETOUCH challenge's training volumes."""

import re
from functools import partial
from pathlib import Path

from octlib.data.reading import files_of, read_mask, read_scan
from octlib.data.recent import remembered
from octlib.data.sets.finding import matching, partner
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

CLASSES = ("IRF", "SRF", "PED")


def retouch(root: Path) -> Dataset:
    """A case and a group for each volume. The test volumes have no reference, and are left out."""
    references = matching(root, r"(TRAIN\d+)/reference", [".mhd"])
    cases = []
    for name, path in matching(root, r"(TRAIN\d+)/oct", [".mhd"]).items():
        vendor = re.search("cirrus|spectralis|topcon", str(path.relative_to(root)).lower())
        read = partial(_read, path, partner(references, name, path))
        cases.append(Case(name, name, read, CLASSES, vendor=vendor[0].title() if vendor else None))
    return Dataset("retouch", tuple(cases), CLASSES)


def _read(path: Path, reference: Path) -> Scan:
    return remembered(
        path, partial(_with_mask, path, reference), lambda: files_of(path) + files_of(reference)
    )


def _with_mask(path: Path, reference: Path) -> Scan:
    scan = read_scan(path)
    mask = read_mask(reference, path)
    if mask.shape != scan.pixels.shape:
        raise OctlibError(f"{reference} is not the size of {path}. Unpack the archive again.")
    return Scan(scan.pixels, scan.spacing_mm, mask)
