"""What the notebook asks of a data set, and how it splits one."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from octlib.data.load import PHANTOM, load
from octlib.data.splits import Split, cross_validation
from octlib.data.survey import survey
from octlib.data.types import Dataset
from octlib.errors import MissingDataError, UnsuitableDataError

LEAST_GROUPS = 3


def with_diagnoses(data: Dataset) -> Dataset:
    """The cases that have a diagnosis, of which there must be two or more."""
    known = data.subset(case for case in data if case.diagnosis)
    pairs = sorted({(str(case.diagnosis), case.group) for case in known})
    groups = Counter(diagnosis for diagnosis, _ in pairs)
    if len(groups) < 2 or min(groups.values()) < LEAST_GROUPS:
        found = ", ".join(f"{name} ({count})" for name, count in groups.items())
        raise UnsuitableDataError(
            f"It needs two or more diagnoses, each in {LEAST_GROUPS} groups, but "
            f"'{data.name}' has {found or 'none'}. Give a manifest a diagnosis column, "
            "or use volumes/<diagnosis>/<patient>/."
        )
    return known


def accepts(data: Dataset) -> Dataset:
    known = with_diagnoses(data)
    if data.classes and not any(case.read().pixels.ndim == 3 for case in known):
        raise UnsuitableDataError(
            f"It classifies volumes, but '{data.name}' has single images with masks."
        )
    return known


def pretraining_data(data: str, phantom: Callable[[], Dataset]) -> Dataset:
    """The phantom stands in for a public set that is not here."""
    try:
        return phantom() if data == PHANTOM else accepts(load(data, diagnoses=True))
    except MissingDataError as absent:
        print(f"Pre-training uses a phantom. {absent}")
        return phantom()


def slice_counts(data: Dataset) -> pd.Series:
    counts = [math.prod(facts.shape[:-2]) for facts in survey(data)]
    return pd.Series(counts, [case.name for case in data])


def diagnosis_folds(
    data: Dataset, folds: int, validation: float, least_tested: int = 1
) -> list[Split]:
    """As many folds as it takes to test that many volumes, or all of them."""
    diagnoses = {case.name: str(case.diagnosis) for case in data}
    splits = cross_validation(data, folds, diagnoses, validation)
    tested = np.cumsum([len(split.test) for split in splits])
    return splits[: 1 + tested.searchsorted(least_tested)]
