"""Data sets drawn from the macular phantom."""

from dataclasses import replace
from functools import partial

import numpy as np

from octlib.data.phantoms.eye import INDEX, draw_eye
from octlib.data.phantoms.scanner import FLUIDS, SCANNERS, TOPCON, b_scan, small_volume, volume
from octlib.data.phantoms.store import drawn_once
from octlib.data.types import Case, Dataset, Scan

VISITS = 2
SLICES = 2


def fluid_phantom(scans: int, coarser: int = 1) -> Dataset:
    """B-scans near the fovea with IRF, SRF and PED: two from each of a patient's two visits.

    Patients go to the three scanners in turn. `coarser` divides each scanner's pixels a side.
    """
    reader = drawn_once(partial(_draw_fluid, coarser))
    cases = []
    for index in range(scans):
        patient, visit, number = np.unravel_index(index, (scans, VISITS, SLICES))
        vendor = SCANNERS[patient % len(SCANNERS)].name
        cases.append(
            Case(f"p{patient:03}-v{visit}-{number}", f"p{patient:03}", reader(index), FLUIDS, vendor=vendor)
        )
    return Dataset("phantom", tuple(cases), FLUIDS, synthetic=True)


def _draw_fluid(coarser: int, index: int) -> Scan:
    acquisition, number = divmod(index, SLICES)
    patient, visit = divmod(acquisition, VISITS)
    scanner = SCANNERS[patient % len(SCANNERS)]
    slices, rows, columns = scanner.shape
    weights = np.exp(-0.5 * (np.linspace(-3, 3, slices) / 0.75) ** 2)  # an SD of 0.75 mm about the middle
    chosen = np.random.default_rng([7, acquisition]).choice(
        slices, SLICES, replace=False, p=weights / weights.sum()
    )
    scanner = scanner.sampling((slices, rows // coarser, columns // coarser))
    return b_scan(draw_eye(patient, visit), scanner, int(chosen[number]), acquisition)[0]


def volume_phantom(volumes: int, shape: tuple[int, ...] = ()) -> Dataset:
    """That many volumes from each scanner, one a patient, in its own geometry or all of one `shape`."""
    reader = drawn_once(partial(_draw_volume, shape))
    cases = (
        Case(f"p{i:03}", f"p{i:03}", reader(i), FLUIDS, vendor=SCANNERS[i % len(SCANNERS)].name)
        for i in range(volumes * len(SCANNERS))
    )
    return Dataset("phantom", tuple(cases), FLUIDS, synthetic=True)


def _draw_volume(shape: tuple[int, ...], patient: int) -> Scan:
    scanner = SCANNERS[patient % len(SCANNERS)]
    eye = draw_eye(patient)
    return small_volume(eye, scanner, shape, patient) if shape else volume(eye, scanner, patient)


def rnfl_phantom(scans: int) -> Dataset:
    """One B-scan of each of `scans` healthy eyes, with the nerve fibre layer as its mask."""
    reader = drawn_once(_draw_rnfl)
    cases = (Case(f"rnfl-{i:04}", f"p{i:04}", reader(i), ("RNFL",)) for i in range(scans))
    return Dataset("rnfl-phantom", tuple(cases), ("RNFL",), synthetic=True)


def _draw_rnfl(index: int) -> Scan:
    """The scan is cut to the 1 mm of depth around the retina."""
    eye = draw_eye(index, fluid=False)
    scanner = replace(TOPCON, shape=(128, 256, 256), extent_mm=(6.0, 1.0, 6.0))
    position = int(np.random.default_rng([6, index]).integers(16, 112))
    scan, layer = b_scan(replace(eye, shape=eye.shape * [0.6, 0.6, 0.5, 0.5]), scanner, position, index)
    return replace(scan, mask=(layer == INDEX["RNFL"]).astype(np.uint8))
