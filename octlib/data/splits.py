"""Splits that keep a group, and every copy of an image, on one side. A given split is kept."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from octlib.data.survey import survey
from octlib.data.types import Case, Dataset, Role
from octlib.errors import OctlibError


def join_copies(data: Dataset) -> Dataset:
    """Merge groups that share an image, under the first of their names."""
    groups = DisjointSet(case.group for case in data)
    first: dict[str, str] = {}
    for case, facts in zip(data, survey(data), strict=True):
        for picture in facts.pictures:
            if (other := first.setdefault(picture, case.group)) != case.group:
                groups.merge(case.group, other)
    names = {group: min(joined) for joined in groups.subsets() for group in joined}
    return data.subset(replace(case, group=names[case.group]) for case in data)


@dataclass(frozen=True)
class Split:
    """Training, validation and test cases. One that leaks, by group or by image, cannot be made."""

    train: Dataset
    validation: Dataset
    test: Dataset
    fold: int = 0

    def __post_init__(self) -> None:
        seen: dict[tuple[str, str], tuple[str, Case]] = {}
        for role, part in self.parts().items():
            for case, facts in zip(part, survey(part), strict=True):
                for key in (("group", case.group), *(("image", picture) for picture in facts.pictures)):
                    other_role, other = seen.setdefault(key, (role, case))
                    if other_role != role:
                        raise OctlibError(
                            f"'{other.name}' ({other_role}) and '{case.name}' ({role}) have the same "
                            f"{key[0]}. Put them in one group, on one side of the split."
                        )

    def parts(self) -> dict[str, Dataset]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    def table(self) -> pd.DataFrame:
        """The rows of `splits.csv`."""
        rows = [(d.name, self.fold, c.name, c.group, role) for role, d in self.parts().items() for c in d]
        return pd.DataFrame(rows, columns=["data", "fold", "case", "group", "role"])


def _groups(data: Dataset, least: int) -> list[str]:
    groups = sorted({case.group for case in data})
    if len(groups) < least:
        raise OctlibError(
            f"'{data.name}' has {len(groups)} groups of distinct images, and this split needs {least}. "
            "Add scans of more patients."
        )
    return groups


def _given(data: Dataset, validation: float) -> Split:
    """The user's own split. If it has no validation cases, that share of the training groups becomes them."""
    train, held, test = (data.subset(c for c in data if c.role == role) for role in get_args(Role))
    if not (train.cases and test.cases):
        raise OctlibError(
            f"The split of '{data.name}' needs train and test cases. Add them, or drop the column."
        )
    if not held.cases:
        groups = np.random.default_rng(0).permutation(_groups(train, least=2)).tolist()
        chosen = set(groups[: max(1, round(validation * len(groups)))])
        train, held = (data.subset(c for c in train if (c.group in chosen) == side) for side in (False, True))
    return Split(train, held, test)


def holdout(data: Dataset, validation: float, test: float, seed: int = 0) -> Split:
    """Set aside these shares of the groups, at random. The order of the cases plays no part."""
    data = join_copies(data)
    if any(case.role for case in data):
        return _given(data, validation)
    groups = np.random.default_rng(seed).permutation(_groups(data, least=3)).tolist()
    n_test = min(max(1, round(test * len(groups))), len(groups) - 2)
    n_held = min(n_test + max(1, round(validation * len(groups))), len(groups) - 1)
    sides = set(groups[n_held:]), set(groups[n_test:n_held]), set(groups[:n_test])
    train, held, tested = (data.subset(case for case in data if case.group in side) for side in sides)
    return Split(train, held, tested)


def cross_validation(data: Dataset, folds: int, strata: Mapping[str, str], validation: float) -> list[Split]:
    """Folds of whole groups, with each case's stratum spread evenly, and a validation set inside each."""
    data = join_copies(data)
    if any(case.role for case in data):
        return [_given(data, validation)]
    _groups(data, least=2 * folds)
    splits = []
    for fold, (rest, test) in enumerate(_stratified(data, folds, strata)):
        train, held = next(
            _stratified(rest, min(max(2, round(1 / validation)), len(_groups(rest, 2))), strata)
        )
        splits.append(Split(train, held, test, fold))
    return splits


def _stratified(data: Dataset, folds: int, strata: Mapping[str, str]) -> Iterator[tuple[Dataset, Dataset]]:
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    labels = [strata[case.name] for case in data]
    groups = [case.group for case in data]
    parts = []
    if pd.Series(labels).value_counts().max() >= folds:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            parts = list(
                StratifiedGroupKFold(folds, shuffle=True, random_state=0).split(labels, labels, groups)
            )
    if not parts or not all(len(held) for _, held in parts):  # too few cases to stratify
        parts = list(GroupKFold(folds).split(labels, labels, groups))
    for rest, held in parts:
        yield data.subset(data.cases[i] for i in rest), data.subset(data.cases[i] for i in held)


def sample(data: Dataset, size: int, seed: int = 0) -> Dataset:
    """Up to `size` random cases. With one seed, a larger sample contains every smaller one."""
    order = np.random.default_rng(seed).permutation(len(data))
    return data.subset(data.cases[index] for index in sorted(order[:size]))


def at_most(data: Dataset, size: int) -> Dataset:
    """A sample that cuts no test or validation set that the user gave."""
    given = [case for case in data if case.role in ("validation", "test")]
    rest = data.subset(case for case in data if case.role not in ("validation", "test"))
    kept = {case.name for case in (*given, *sample(rest, size))}
    return data.subset(case for case in data if case.name in kept)
