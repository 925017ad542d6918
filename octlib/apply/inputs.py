"""Which scans a command was given, and what to call each."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from octlib.apply.marker import MARKER, is_output, read_marker
from octlib.data.folder import subfolders
from octlib.data.formats.header import UNKNOWN, parse_spacing
from octlib.data.load import is_public, load
from octlib.data.manifest import read_manifest
from octlib.data.reading import Listing, files_of, list_scans, read_scan, without_suffix
from octlib.data.types import Dataset, Scan
from octlib.errors import OctlibError, Report, reporting

_MANIFESTS = (".csv", ".tsv", ".xlsx")
_EYES = {"od": "OD", "r": "OD", "right": "OD", "os": "OS", "l": "OS", "left": "OS"}
Source = str | Path | Dataset


@dataclass(frozen=True, slots=True)
class Input:
    """A scan's file or folder of slices, and the name of its case.

    Attributes:
        given: what the user said of it, as text: its `group`, `diagnosis`, `spacing`, `eye` or `first_slice`.
        read: for a case of a `Dataset`, whose `path` is only a label.
    """

    name: str
    path: Path
    given: dict[str, str] = field(default_factory=dict)
    read: Callable[[], Scan] | None = None

    def scan(self) -> Scan:
        scan = self.read() if self.read else read_scan(self.path)
        spacing = parse_spacing(self.given["spacing"], str(self.path)) if "spacing" in self.given else None
        return Scan(scan.pixels, scan.spacing_mm).spaced(spacing)


def eye_named(text: str, where: str) -> str:
    if text.lower() not in _EYES:
        raise OctlibError(f"{where}: '{text}' is not an eye. Write OD or OS.")
    return _EYES[text.lower()]


def given_scans(inputs: Sequence[Source], slices: bool, report: Report) -> tuple[list[Input], list[Path]]:
    """Each scan once, and the files in the given folders that are part of none. Two may share a name."""
    listed: list[Input] = []
    paths = []
    for source in inputs:
        if isinstance(source, Dataset):
            listed += _of_dataset(source)
        elif is_public(str(source)) and not Path(source).exists():
            listed += _of_dataset(load(str(source), diagnoses=slices))
        elif Path(source).suffix.lower() in _MANIFESTS and Path(source).is_file():
            listed += _of_manifest(Path(source), report)
        else:
            paths.append(Path(source))
    in_folders, skipped = _of_paths(paths, slices, report)
    found: dict[str, Input] = {}
    for scan in listed + in_folders:
        found.setdefault(os.path.realpath(scan.path), scan)
    skipped = [path for path in dict.fromkeys(skipped) if os.path.realpath(path) not in found]
    return list(found.values()), skipped


def _of_dataset(data: Dataset) -> list[Input]:
    return [
        Input(
            _as_file_name(case.name),
            Path(f"{data.name}:{case.name}"),
            _said(group=case.group, diagnosis=case.diagnosis),
            case.read,
        )
        for case in data
    ]


def _of_manifest(path: Path, report: Report) -> list[Input]:
    found: dict[Path, Input] = {}
    for entry in read_manifest(path, report=report):
        with reporting(report):
            if entry.image in found:
                raise OctlibError(f"{path} lists {entry.image} twice. Delete one of the rows.")
            spacing = entry.spacing_mm and "x".join(map(str, entry.spacing_mm)).replace("nan", UNKNOWN)
            eye = entry.eye and eye_named(entry.eye, f"{path}, case {entry.case}")
            given = _said(group=entry.group, diagnosis=entry.diagnosis, spacing=spacing or None, eye=eye)
            found[entry.image] = Input(_as_file_name(entry.case), entry.image, given)
    return list(found.values())


def _said(**words: str | None) -> dict[str, str]:
    return {name: word for name, word in words.items() if word}


def _as_file_name(case: str) -> str:
    """A case's name becomes a path below the folder of predictions, and must not lead out of it."""
    parts = (re.sub(r'[<>:"|?*\x00-\x1f]', "_", part) for part in re.split(r"[/\\]", case))
    return "/".join(part if part.strip(". ") else "_" for part in parts)


def _of_paths(paths: Sequence[Path], slices: bool, report: Report) -> tuple[list[Input], list[Path]]:
    # A shell's * also names the files that belong to a scan, such as an XML export's pictures.
    parts = {part for given in paths if given.is_file() for part in files_of(given) if part != given}
    found = []
    skipped: list[Path] = []
    for given in (given for given in paths if given not in parts):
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
            found.append(Input(as_text(name), path))
        skipped += listing.skipped
    return found, skipped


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
        named.append(replace(scan, name=name))
    return named


def _folded(name: str) -> str:
    """The same for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def as_text(words: str) -> str:
    """Bytes of a file name that are not UTF-8 are read as Latin-1, so that a table can hold them."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), words)
