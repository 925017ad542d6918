"""Which scans a command was given, and what to call each."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from octlib.apply.marker import MARKER, is_output, read_marker
from octlib.data.folder import subfolders
from octlib.data.reading import Listing, files_of, list_scans, without_suffix
from octlib.errors import Report


@dataclass(frozen=True, slots=True)
class Input:
    """A scan's file or folder of slices, and the name of its case."""

    name: str
    path: Path


def given_scans(inputs: Sequence[Path], slices: bool, report: Report) -> tuple[list[Input], list[Path]]:
    """Each scan once, and the files in the given folders that are part of none. Two may share a name."""
    # A shell's * also names the files that belong to a scan, such as an XML export's pictures.
    parts = {part for given in inputs if given.is_file() for part in files_of(given) if part != given}
    found: dict[str, Input] = {}
    skipped: list[Path] = []
    for given in (given for given in inputs if given not in parts):
        root = given.parent
        listing = Listing([given], [])
        if given.is_dir():
            folders = subfolders(given)
            root = folders["images"] if {"images", "masks"} <= folders.keys() else given
            listing = _without_results(list_scans(root, slices, report))
            if not listing.scans:
                report(f"{given} holds no scans in a format that octlib reads.")
        for path in listing.scans:
            name = root.resolve().name if path == root else without_suffix(path.relative_to(root)).as_posix()
            found.setdefault(os.path.realpath(path), Input(as_text(name), path))
        skipped += listing.skipped
    skipped = [path for path in dict.fromkeys(skipped) if os.path.realpath(path) not in found]
    return list(found.values()), skipped


def _without_results(listing: Listing) -> Listing:
    """What an earlier `predict` wrote among the scans is neither a scan nor skipped."""
    earlier = [path.parent for path in listing.skipped if path.name == MARKER and read_marker(path.parent)]

    def others(paths: list[Path]) -> list[Path]:
        return [path for path in paths if not any(is_output(path, folder) for folder in earlier)]

    return Listing(others(listing.scans), others(listing.skipped))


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
