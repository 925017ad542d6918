"""Phantom scans are drawn once, on first use, and kept in the cache."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from octlib.data.types import Scan
from octlib.digest import digest
from octlib.files import atomic, cache_home


def drawn_once(draw: Callable[[int], Scan]) -> Callable[[int], Callable[[], Scan]]:
    """Turn `draw(index)` into a maker of `Case.read` functions. Changing its code draws the scans anew."""
    folder = cache_home() / "phantoms" / digest(draw)
    return lambda index: partial(_read, draw, index, folder / f"{index}.npz")


def _read(draw: Callable[[int], Scan], index: int, path: Path) -> Scan:
    try:
        return _opened(path)
    except (FileNotFoundError, BadZipFile, EOFError, ValueError):  # not drawn yet, or cut short
        fields = {name: value for name, value in vars(draw(index)).items() if value is not None}
        with atomic(path) as draft:
            np.savez(draft, **fields)
        return _opened(path)


def _opened(path: Path) -> Scan:
    with path.open("rb") as stream, np.load(stream) as file:
        return Scan(
            file["pixels"], tuple(file["spacing_mm"].tolist()), file.get("mask"), file.get("boundaries")
        )
