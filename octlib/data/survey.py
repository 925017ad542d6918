"""What is known of a data set's scans, for which each is read once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from octlib.data.copies import fingerprints
from octlib.data.types import Case, Dataset, Scan
from octlib.digest import digest
from octlib.errors import UnsuitableDataError
from octlib.pool import in_parallel


@dataclass(frozen=True)
class Facts:
    """A scan without its pixels.

    Attributes:
        key: a hash of all that the scan holds.
        pictures: the fingerprint of each slice, by which copies are recognised.
        field_mm: its size along each axis; NaN where that is unknown.
        marked: the pixels of each class in its mask, by the class's number.
    """

    key: str
    pictures: list[str]
    shape: tuple[int, ...]
    field_mm: np.ndarray
    marked: dict[int, int]


@cache
def _known() -> WeakKeyDictionary[Callable[[], Scan], Facts]:
    """Behind a function, since the cache key of code covers the globals that it reads."""
    return WeakKeyDictionary()


def _facts(read: Callable[[], Scan]) -> Facts:
    scan = read()
    numbers = range(0) if scan.mask is None else range(1, int(scan.mask.max()) + 1)
    return Facts(
        key=digest(vars(scan)),
        pictures=fingerprints(scan.pixels),
        shape=scan.pixels.shape,
        field_mm=np.multiply(scan.pixels.shape, scan.spacing_mm or np.nan),
        marked={number: int(np.count_nonzero(scan.mask == number)) for number in numbers},
    )


def survey(data: Dataset) -> list[Facts]:
    """The facts of each case."""
    unread = [case.read for case in data if case.read not in _known()]
    if unread:
        _known().update(zip(unread, in_parallel(_facts, unread), strict=True))
    return [_known()[case.read] for case in data]


def unit(data: Dataset) -> str:
    """Lengths are in "mm" only if every scan has a spacing, so that a column has one unit. Else "px"."""
    return "mm" if all(np.isfinite(facts.field_mm).all() for facts in survey(data)) else "px"


def coverage(data: Dataset) -> pd.DataFrame:
    """The share of each scan (rows) that each class (columns) covers. NaN where a class is not labelled."""
    numbers = range(1, len(data.classes) + 1)
    shares = [[facts.marked.get(k, 0) / np.prod(facts.shape) for k in numbers] for facts in survey(data)]
    table = pd.DataFrame(shares, index=[case.name for case in data], columns=list(data.classes))
    return table.where(data.labelled())


def combinations(data: Dataset) -> dict[str, str]:
    """Each scan's lesions, as in "IRF+PED". Empty for a scan with none."""
    covered = coverage(data)
    return {
        name: "+".join(covered.columns[shares > 0])
        for name, shares in zip(covered.index, covered.to_numpy(), strict=True)
    }


def with_masks(data: Dataset) -> Dataset:
    """The cases in which some class is labelled."""
    labelled = data.subset(case for case in data if case.labelled)
    if not labelled.cases:
        raise UnsuitableDataError(f"'{data.name}' has no masks. Give its scans some, as in docs/data.md.")
    return labelled


def b_scans(data: Dataset) -> Dataset:
    """A case for each slice of each volume. Single B-scans stay as they are."""
    cases = []
    for case, facts in zip(data, survey(data), strict=True):
        if len(facts.shape) == 2:
            cases.append(case)
        else:
            for index in range(facts.shape[0]):
                cases.append(replace(case, name=f"{case.name}/{index:03}", read=partial(_slice, case, index)))
    return data.subset(cases)


def _slice(volume: Case, index: int) -> Scan:
    return volume.read().slice(index)
