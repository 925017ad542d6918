"""The paper's nine diagnoses, as lesions of the macular phantom.

These are caricatures. RVO differs from DME mainly in lying to one side of the fovea,
and Stargardt's disease from GA in being centred on it. The lesion of CNV3 is small
enough to fall between sampled slices.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from octlib.data.phantoms.eye import INDEX, Dome, Eye, cysts_in, draw_eye
from octlib.data.phantoms.scanner import SCANNERS, Scanner, small_volume
from octlib.data.phantoms.store import drawn_once
from octlib.data.types import Case, Dataset, Scan

SHARES = {
    "healthy": 3,
    "iAMD": 4,
    "CNV1": 3,
    "CNV2": 2,
    "CNV3": 2,
    "GA": 2,
    "DME": 4,
    "RVO": 3,
    "Stargardt": 1,
}
"""Patients of each diagnosis in every 24."""
SLICES = {25: 14, 31: 8, 49: 30, 61: 10, 97: 8, 128: 20, 145: 3, 193: 4, 261: 3}
"""The percentage of volumes with each number of slices, in every diagnosis."""
_PRETRAINING_PATIENTS = 1_000_000


def diagnosis_phantom(volumes: int, side: int, pretraining: bool = False) -> Dataset:
    """A volume for each patient, of B-scans `side` pixels wide and twice as high.

    The `pretraining` set is modelled on Duke's: other patients, healthy or with iAMD.
    """
    first = _PRETRAINING_PATIENTS * pretraining
    reader = drawn_once(partial(_draw, side))
    cases = (
        Case(
            f"p{i:04}",
            f"p{i:04}",
            reader(i),
            diagnosis=_diagnosis(i),
            vendor=_setup(i)[1].name,
        )
        for i in range(first, first + volumes)
    )
    return Dataset(
        "amd-phantom" if pretraining else "phantom", tuple(cases), (), synthetic=True
    )


def _diagnosis(patient: int) -> str:
    if patient >= _PRETRAINING_PATIENTS:
        return "iAMD" if patient % 3 else "healthy"
    turns = [
        name
        for turn in range(max(SHARES.values()))
        for name, share in SHARES.items()
        if turn < share
    ]
    return turns[patient % len(turns)]


def _setup(patient: int) -> tuple[int, Scanner]:
    random = np.random.default_rng([8, patient])
    slices = random.choice(list(SLICES), p=np.array(list(SLICES.values())) / 100)
    return int(slices), SCANNERS[random.integers(len(SCANNERS))]


def _draw(side: int, patient: int) -> Scan:
    slices, scanner = _setup(patient)
    scan = small_volume(
        diseased_eye(patient, _diagnosis(patient)),
        scanner,
        (slices, 2 * side, side),
        patient,
        2,
    )
    return Scan(scan.pixels, scan.spacing_mm)


def telling_slice(case: Case) -> int:
    """The slice of a phantom that passes through its main lesion."""
    patient = int(case.name.removeprefix("p"))
    eye = diseased_eye(patient, _diagnosis(patient))
    slices, scanner = _setup(patient)
    domes = [*eye.oedema, *eye.atrophy, *eye.srf, *eye.ped]
    y = domes[0].y if domes else eye.fovea[1]
    return int(np.clip(slices * (0.5 + y / scanner.extent_mm[0]), 0, slices - 1))


def diseased_eye(patient: int, diagnosis: str) -> Eye:
    eye = draw_eye(patient, fluid=False)
    random = np.random.default_rng([9, patient])
    severity = float(np.clip(random.lognormal(0, 0.25), 0.5, 1.5))

    def dome(
        radius: float, height: float, away: float = 0, angle: float | None = None
    ) -> Dome:
        """About `away` mm from the fovea."""
        angle = random.uniform(0, 2 * np.pi) if angle is None else angle
        x, y = (
            eye.fovea
            + away * np.array([np.cos(angle), np.sin(angle)])
            + random.normal(0, 0.15, 2)
        )
        wide, long, tall = severity * random.uniform(0.8, 1.2, 3)
        return Dome(
            x, y, (radius * wide, radius * long), height * tall, random.uniform(0, 7)
        )

    def drusen(least: int, most: int) -> list[Dome]:
        return [
            dome(0.36, 0.1, random.uniform(0, 1.7))
            for _ in range(random.integers(least, most + 1))
        ]

    match diagnosis:
        case "iAMD":
            eye = replace(eye, ped=drusen(6, 14))
        case "CNV1":  # vessels under the RPE, which leak into the space above it
            eye = replace(
                eye, ped=[dome(1.4, 0.2), *drusen(0, 3)], srf=[dome(1.2, 0.13, 0.6)]
            )
        case "CNV2":  # a bright membrane above the RPE
            eye = replace(
                eye, srf=[dome(1.0, 0.2, 0.3)], turbidity=(random.uniform(0.5, 0.8), 0)
            )
        case "CNV3":  # cysts above a small detachment
            site = dome(0.5, 0.15, 0.8)
            eye = replace(
                eye, ped=[site, *drusen(2, 7)], oedema=[replace(site, radii=(0.7, 0.6))]
            )
        case "GA":
            patches = [dome(0.9, 2.5, 1.0) for _ in range(random.integers(2, 5))]
            eye = replace(eye, atrophy=patches, ped=drusen(0, 4))
        case "DME":
            eye = replace(eye, oedema=[dome(1.3, 0.24, 0.2)])
        case "RVO":  # a branch vein drains the upper or the lower half
            eye = replace(
                eye,
                oedema=[
                    dome(
                        1.3,
                        0.26,
                        1.35,
                        random.choice([-1, 1]) * random.normal(1.57, 0.3),
                    )
                ],
            )
        case "Stargardt":
            thinned = eye.thickness * np.where(
                np.arange(len(eye.thickness)) == INDEX["ONL"], 0.6, 1
            )
            eye = replace(eye, atrophy=[dome(1.3, 2.5)], thickness=thinned)
    cysts = np.vstack(
        [eye.cysts, *(cysts_in(random, swelling) for swelling in eye.oedema)]
    )
    return replace(
        eye, cysts=cysts, turbidity=(eye.turbidity[0], random.uniform(0.25, 0.5))
    )
