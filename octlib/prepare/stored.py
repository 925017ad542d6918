"""Prepared volumes, kept on disk in 8 bits so that training reads only what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from octlib.digest import digest
from octlib.files import atomic, cache_home

_LEVELS_PER_SD = 24  # int8 then spans 5.3 SDs either way


def quantised(standardised: np.ndarray) -> np.ndarray:
    return np.rint(standardised * _LEVELS_PER_SD).clip(-128, 127).astype(np.int8)


def scaled(levels: np.ndarray) -> np.ndarray:
    """Undoes `quantised`."""
    return np.asarray(levels, np.float32) / _LEVELS_PER_SD


@dataclass(frozen=True)
class Stored:
    """An array in the cache, named by a hash of its source and of the code that made it."""

    key: str

    @property
    def path(self) -> Path:
        return cache_home() / "prepared" / f"{self.key}.npy"

    def open(self) -> np.ndarray:
        """Mapped from disk: only what is indexed is read."""
        array: np.ndarray = np.load(self.path, mmap_mode="r")
        return array


_code = cache(digest)


def stored(make: Callable[..., np.ndarray], *arguments: object) -> Stored:
    array = Stored(digest(_code(make), arguments))
    if not array.path.exists():
        with atomic(array.path) as draft:
            np.save(draft, make(*arguments))
    return array
