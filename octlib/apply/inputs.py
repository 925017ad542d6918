"""Which scans a command was given, what to call each, and how large their pixels are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from octlib.apply.marker import MARKER, is_output, read_marker
from octlib.data.folder import subfolders
from octlib.data.formats import itk
from octlib.data.reading import find_scans, suffix, without_suffix
from octlib.data.types import Scan
from octlib.errors import OctlibError, Report, reporting


@dataclass(frozen=True, slots=True)
class Input:
    """A scan's file or folder of slices, and the name of its case."""

    name: str
    path: Path


def given_scans(inputs: Iterable[Path], slices: bool, report: Report) -> list[Input]:
    """Each scan once, named by its path below the folder that was given. Two may share a name."""
    found: dict[Path, Input] = {}
    for given in inputs:
        root = given.parent
        paths = [given]
        if given.is_dir():
            folders = subfolders(given)
            root = folders["images"] if {"images", "masks"} <= folders.keys() else given
            earlier = [marker.parent for marker in root.rglob(MARKER) if read_marker(marker.parent)]
            paths = [p for p in find_scans(root, slices) if not any(is_output(p, out) for out in earlier)]
            if not paths:
                report(f"{given} holds no scans in a format that octlib reads.")
        for path in paths:
            name = path.resolve().name if path == root else without_suffix(path.relative_to(root)).as_posix()
            with reporting(report):
                if suffix(path) in itk.SUFFIXES:
                    check_itk_path(path)
                found.setdefault(path.resolve(), Input(as_text(name), path))
    return list(found.values())


def unique_names(scans: Sequence[Input], taken: Iterable[str]) -> list[Input]:
    """A name that is taken gets a number, such that it is no other scan's own name."""
    used = set(map(_folded, taken))
    wanted = {_folded(scan.name) for scan in scans}
    repeats: Counter[str] = Counter()
    named = []
    for scan in scans:
        own = _folded(scan.name)
        name = scan.name
        while _folded(name) in used or (name != scan.name and _folded(name) in wanted):
            repeats[own] += 1
            name = f"{scan.name}-{repeats[own] + 1}"
        used.add(_folded(name))
        named.append(Input(name, scan.path))
    return named


def _folded(name: str) -> str:
    """The same for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def as_text(words: str) -> str:
    """Bytes of a file name that are not UTF-8 are read as Latin-1, so that a table can hold them."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), words)


def check_itk_path(path: Path) -> None:
    """SimpleITK would end the whole process at a path that is not UTF-8."""
    whole = str(path.absolute())
    if as_text(whole) != whole:
        raise OctlibError(f"{as_text(whole)} is a volume whose path is not UTF-8. Rename it, or its folder.")


def with_field(scan: Scan, field_mm: float | None) -> Scan:
    """With the spacing of a square field of that side, if one is given."""
    if field_mm is None:
        return scan
    rows, columns = scan.pixels.shape[-2:]
    if abs(rows / columns - 1) > 0.02:
        raise OctlibError(
            f"It is {columns}x{rows}, and --field-mm is for square fields. Crop it to the scan, or give "
            "--spacing-mm."
        )
    return scan.spaced((field_mm / rows, field_mm / columns))
