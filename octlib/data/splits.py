"""Splits that keep a group, and every copy of an image, on one side."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from octlib.data.types import Case, Dataset
from octlib.digest import digest
from octlib.errors import OctlibError


def _content(case: Case) -> str:
    """A hash of the picture that is the same at any bit depth."""
    pixels = case.read().pixels
    return digest(np.rint(pixels * np.float32(255 / (float(pixels.max()) or 1))).astype(np.uint8))


def join_copies(data: Dataset) -> Dataset:
    """Merge groups that share an image, under the first of their names."""
    groups = DisjointSet(case.group for case in data)
    first: dict[str, str] = {}
    for case in data:
        groups.merge(case.group, first.setdefault(_content(case), case.group))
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
            for case in part:
                for key in (("group", case.group), ("image", _content(case))):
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


def holdout(data: Dataset, validation: float, test: float, seed: int = 0) -> Split:
    """Set aside these shares of the groups, at random. The order of the cases plays no part."""
    data = join_copies(data)
    groups = np.random.default_rng(seed).permutation(_groups(data, least=3)).tolist()
    n_test = min(max(1, round(test * len(groups))), len(groups) - 2)
    n_held = min(n_test + max(1, round(validation * len(groups))), len(groups) - 1)
    sides = set(groups[n_held:]), set(groups[n_test:n_held]), set(groups[:n_test])
    train, held, tested = (data.subset(case for case in data if case.group in side) for side in sides)
    return Split(train, held, tested)


def sample(data: Dataset, size: int, seed: int = 0) -> Dataset:
    """Up to `size` random cases. With one seed, a larger sample contains every smaller one."""
    order = np.random.default_rng(seed).permutation(len(data))
    return data.subset(data.cases[index] for index in sorted(order[:size]))
