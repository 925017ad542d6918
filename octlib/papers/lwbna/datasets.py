"""What the notebook asks of a data set, and the other sets that it uses."""

from collections import Counter

import numpy as np

from octlib.data.load import load_named, optional
from octlib.data.phantoms.macula import rnfl_phantom
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.spelling import CONTROLS
from octlib.data.survey import coverage, survey, with_masks
from octlib.data.types import Dataset
from octlib.errors import UnsuitableDataError

LEAST_GROUPS = 5


def accepts(data: Dataset) -> Dataset:
    """The cases that have a mask. They must be images, with one class."""
    labelled = with_masks(data)
    if labelled.cases[0].read().pixels.ndim != 2:
        raise UnsuitableDataError(
            f"It takes en face images, but '{data.name}' has volumes. Export images."
        )
    if len(data.classes) != 1:
        first = (coverage(labelled) > 0).idxmax()
        found = ", ".join(f"{name} (as in '{case}')" for name, case in first.items())
        raise UnsuitableDataError(
            f"It needs masks of one class, but '{data.name}' has {found}. "
            "Mark the FAZ with the same value in all of them."
        )
    return labelled


def common_field(data: Dataset) -> tuple[float, float] | None:
    """The height and width in mm that all the scans share to within 2%, if any."""
    fields = np.array([facts.field_mm for facts in survey(data)])
    height, width = fields[0].tolist()
    return (height, width) if np.allclose(fields, fields[0], rtol=0.02) else None


def rnfl_data(name: str, phantoms: int) -> Dataset:
    """B-scans with the nerve fibre layer as their mask."""
    if name == "phantom":
        return rnfl_phantom(phantoms)
    return load_named(name, label="RNFL")


def two_groups(data: Dataset) -> Dataset | None:
    """The controls, and glaucoma, else diabetes, else the commonest diagnosis.

    None if either has too few groups.
    """
    pairs = sorted({(case.diagnosis, case.group) for case in data if case.diagnosis})
    groups = Counter(diagnosis for diagnosis, _ in pairs)
    enough = [name for name, count in groups.most_common() if count >= LEAST_GROUPS]
    ill = [name for name in enough if name not in CONTROLS]
    if not ill or sum(groups[name] for name in CONTROLS) < LEAST_GROUPS:
        return None
    chosen = next((name for name in ("glaucoma", "diabetic") if name in ill), ill[0])
    return data.subset(case for case in data if case.diagnosis in (chosen, *CONTROLS))


def cohort_for(test: Dataset, phantoms_used: int) -> Dataset:
    """Two groups that no model has seen: the test set's, `fazid`'s, or phantoms."""
    cohort = two_groups(test)
    if cohort is None and not test.synthetic and test.name != "fazid":
        fazid = optional("fazid")
        cohort = fazid and two_groups(fazid)
    if cohort is None:
        phantoms = octa_phantom(phantoms_used + 40)
        cohort = phantoms.subset(phantoms.cases[phantoms_used:])
    return cohort
