"""Folds that spread each combination of lesions evenly."""

from dataclasses import replace

from octlib.data.splits import Split, cross_validation
from octlib.data.survey import combinations
from octlib.data.types import Dataset
from octlib.errors import OctlibError


def lesion_folds(data: Dataset, folds: int, validation: float) -> list[Split]:
    """They train and validate on scans with a lesion, and test on every scan."""
    lesions = combinations(data)
    splits = []
    for split in cross_validation(data, folds, lesions, validation):
        train = data.subset(case for case in split.train if lesions[case.name])
        held = data.subset(case for case in split.validation if lesions[case.name])
        if not (train.cases and held.cases):
            raise OctlibError(
                f"Fold {split.fold} of '{data.name}' has no lesion to train or "
                "validate on. Add scans with lesions from more patients, or lower "
                "`folds`."
            )
        splits.append(replace(split, train=train, validation=held))
    return splits
