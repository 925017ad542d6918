"""What a data set's masks are like, and which of a model's classes each of its own resembles."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.morphometry import largest_contour
from octlib.analysis.overlap import mask_agreement
from octlib.data.splits import sample
from octlib.data.survey import coverage
from octlib.data.types import Dataset
from octlib.prepare.band import band

_LOOKED_AT = 12


def has_one_region(data: Dataset) -> bool:
    if len(data.classes) > 1:
        return False
    masks = (case.read().labels() for case in sample(data, _LOOKED_AT))
    return bool(
        np.median([mask.any() and mask_agreement(mask, largest_contour(mask)[0]) for mask in masks]) > 0.95
    )


def lie_in_the_retina(data: Dataset) -> bool:
    """Whether confining these B-scans' masks to the retina would leave nearly all of each class."""
    shares = coverage(data)
    for number, name in enumerate(data.classes, start=1):
        scans = (case.read() for case in _having(data, shares[name]))
        kept = [np.mean(band(scan).confined(scan.labels())[scan.labels() == number] > 0) for scan in scans]
        if np.mean(kept) < 0.9:
            return False
    return True


def _having(data: Dataset, shares: pd.Series) -> Dataset:
    return sample(data.subset(case for case in data if shares[case.name] > 0), _LOOKED_AT)


def matching(model: Any, data: Dataset) -> dict[str, int]:
    """For each class, the number of the model's that has its name or else overlaps it most; 0 for none."""
    if len(model.classes) == len(data.classes) == 1:
        return {data.classes[0]: 1}
    names = [name.lower() for name in model.classes]
    shares = coverage(data)
    matches = {}
    for number, name in enumerate(data.classes, start=1):
        if name.lower() in names:
            matches[name] = 1 + names.index(name.lower())
            continue
        scans = [case.read() for case in _having(data, shares[name])]
        truth = np.concatenate([scan.labels().ravel() == number for scan in scans])
        drawn = np.concatenate([mask.ravel() for mask in model.masks(scans)])
        overlaps = [mask_agreement(truth, drawn == theirs + 1) for theirs in range(len(names))]
        matches[name] = 1 + int(np.argmax(overlaps)) if max(overlaps) > 0.1 else 0
    return matches


def in_words(matches: Mapping[str, int], model: Any) -> str:
    """The matches that their names do not give away, each after a semicolon."""
    theirs = {name: model.classes[number - 1] for name, number in matches.items() if number}
    differing = [name for name in theirs if name != theirs[name] and len(model.classes) > 1]
    return "".join(f"; {name} from its {theirs[name]}" for name in differing)
