"""Prepared scans, kept on disk so that training reads only what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from octlib.data.survey import survey
from octlib.data.types import Case, Dataset, Scan
from octlib.digest import digest
from octlib.files import atomic, cache_home
from octlib.pool import in_parallel

LEVELS_PER_SD = 24  # int8 then spans 5.3 SDs either way


def quantised(standardised: np.ndarray) -> np.ndarray:
    return np.rint(standardised * LEVELS_PER_SD).clip(-128, 127).astype(np.int8)


def scaled(levels: np.ndarray) -> np.ndarray:
    """Undoes `quantised`."""
    return np.asarray(levels, np.float32) / LEVELS_PER_SD


@dataclass(frozen=True)
class Stored:
    """An array in the cache, named by a hash of its source and of the code that made it."""

    key: str

    @property
    def path(self) -> Path:
        return cache_home() / "prepared" / f"{self.key}.npy"

    def open(self) -> np.ndarray:
        """Mapped from disk, so that only what is indexed is read, and all processes share it."""
        return np.asarray(np.load(self.path, mmap_mode="c"))

    def whole(self) -> bool:
        try:
            self.open()
        except (FileNotFoundError, EOFError, ValueError):
            return False
        return True

    def write(self, array: np.ndarray) -> None:
        with atomic(self.path) as draft:
            np.save(draft, array)


def prepared(data: Dataset, make: Callable[[Scan], np.ndarray]) -> tuple[Stored, ...]:
    """`make` of each case's scan. Only what the cache lacks is made."""
    method = digest(make)
    arrays = tuple(Stored(f"{method}/{facts.key}") for facts in survey(data))
    missing = [pair for pair in zip(data, arrays, strict=True) if not pair[1].whole()]
    in_parallel(partial(_make, make), missing)
    return arrays


def _make(make: Callable[[Scan], np.ndarray], pair: tuple[Case, Stored]) -> None:
    case, array = pair
    array.write(make(case.read()))


_method = lru_cache(16)(digest)


def prepared_scan(scan: Scan, make: Callable[[Scan], np.ndarray]) -> np.ndarray:
    """As `prepared`, for one scan."""
    array = Stored(f"{_method(make)}/{digest(vars(scan))}")
    if not array.whole():
        array.write(make(scan))
    return array.open()
