"""`octlib check`: what a data set holds, and everything that is wrong with it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from octlib.data import doubts
from octlib.data.copies import fingerprints
from octlib.data.entries import Entry, dataset_from_entries
from octlib.data.folder import scan_folders, subfolders
from octlib.data.load import PHANTOM, is_public, load
from octlib.data.manifest import read_manifest, repeating_columns
from octlib.data.named import SOURCES
from octlib.data.reading import format_of, list_scans
from octlib.data.types import Dataset
from octlib.errors import OctlibError, Report, reporting

_LISTED = 6
_MOST_PROBLEMS = 30


@dataclass
class Findings:
    """What a data set holds, and its problems.

    Attributes:
        errors: what stops a run.
        doubts: what a run copes with, but may not be meant.
    """

    summary: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def problems(self) -> list[str]:
        errors = [f"error: {text}" for text in dict.fromkeys(self.errors)]
        return errors + [f"doubt: {text}" for text in self.doubts]


def check(data: str | Path, loose_scans: bool = False) -> Findings:
    """Read every file of a named set, manifest or folder. With `loose_scans`, any scans will do."""
    found = Findings()
    path = Path(data).expanduser()
    with reporting(found.errors.append):
        loose = loose_scans and not is_public(data) and is_loose(path)
        dataset = _loose(path, found.errors.append) if loose else load(data, report=found.errors.append)
        if not (dataset.cases or found.errors):
            found.errors.append(f"{data} holds no scans in a format that octlib reads.")
        _survey(dataset, found)
        if not loose:
            found.doubts += doubts.about_cases(dataset)
        if data in SOURCES and (note := SOURCES[str(data)].note):
            found.summary["note"] = note
        if not is_public(data):
            _count_skipped(_skipped(path, loose), found)
            if path.is_file() and not loose:
                found.doubts += doubts.about_columns(path, repeating_columns(path))
    return found


def refuse_errors(data: str) -> None:
    """Print the doubts. Of a public set only the listing is checked: its files are known, and large."""
    if data in SOURCES:
        load(data)
    elif data != PHANTOM:
        found = check(data)
        more = len(problems := found.problems()) - _MOST_PROBLEMS
        listed = problems[:_MOST_PROBLEMS] + [f"`octlib check` lists {more} more."] * (more > 0)
        if found.errors:
            raise OctlibError("\n".join([f"{data} has problems.", *listed]))
        print(*listed, sep="\n", end="\n" * bool(listed))


def is_loose(path: Path) -> bool:
    """Whether this is a scan, or a folder that is not laid out as a data set."""
    return not {"masks", "volumes"} & subfolders(path).keys() if path.is_dir() else bool(format_of(path))


def _loose(path: Path, report: Report) -> Dataset:
    scans = list_scans(path, report=report).scans if path.is_dir() else [path]
    return dataset_from_entries(path.name, [Entry(str(scan), scan) for scan in scans], report=report)


def _skipped(path: Path, loose: bool) -> list[Path]:
    """The files that are part of no scan, in the folders that were read."""
    skipped = []
    if loose or path.is_dir():
        for folder in [path] if loose else scan_folders(path):
            skipped += list_scans(folder, report=_listed_already).skipped
        return skipped
    for entry in read_manifest(path, report=_listed_already):
        for volume in filter(Path.is_dir, entry.files()):
            listing = list_scans(volume, slices=True, report=_listed_already)
            skipped += listing.skipped + [other for other in listing.scans if other != volume]
    return skipped


def _listed_already(problem: str) -> None:
    """The report of a second look at the same files."""


def _count_skipped(files: list[Path], found: Findings) -> None:
    kinds = Counter(file.suffix.lower() or "no suffix" for file in files)
    found.summary["skipped"] = f"{len(files)}: {_tally(kinds)}" if files else "none"
    found.doubts += doubts.about_skipped(files)


def _survey(data: Dataset, found: Findings) -> None:
    sizes: Counter[str] = Counter()
    spacings: Counter[str] = Counter()
    marked: dict[str, list[str]] = {name: [] for name in data.classes}
    copies = defaultdict(list)
    looks = {}
    for case in data:
        with reporting(found.errors.append):
            scan = case.read()
            sizes[" x ".join(map(str, scan.pixels.shape))] += 1
            known = (
                f"{size:.4g}" if np.isfinite(size) else "unknown" for size in scan.spacing_mm or [np.nan]
            )
            spacings[" x ".join(known)] += 1
            for number, name in enumerate(data.classes, start=1):
                if scan.mask is not None and (scan.mask == number).any():
                    marked[name].append(case.name)
            if scan.mask is not None:
                looks[case.name] = doubts.look(scan.mask)
            for picture in fingerprints(scan.pixels):
                copies[picture].append(case)
    found.summary = {
        "cases": f"{len(data)}, in {len({case.group for case in data})} groups",
        "sizes": _tally(sizes),
        "spacing (mm)": _tally(spacings),
        "classes": _tally(Counter({name: len(cases) for name, cases in marked.items()})),
        "diagnoses": _tally(Counter(case.diagnosis for case in data if case.diagnosis)),
        "given split": _tally(Counter(case.role for case in data if case.role)),
    }
    found.doubts += doubts.about_values(marked) + doubts.about_masks(looks)
    for cases in dict.fromkeys(tuple(cases) for cases in copies.values() if len(cases) > 1):
        named = " and ".join(f"'{case.name}'" for case in cases)
        if len({case.role for case in cases}) > 1:
            found.errors.append(f"{named} hold the same image, on two sides of the split. Keep one.")
        else:
            found.doubts.append(f"{named} hold the same image. Splits will keep them together.")
    roles = defaultdict(set)
    for case in data:
        roles[case.group].add(str(case.role))
    for group, sides in roles.items():
        if len(sides) > 1:
            found.errors.append(f"Group '{group}' is in {' and '.join(sorted(sides))}. Keep it on one side.")


def _tally(counts: Counter) -> str:
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(_LISTED))
    return (listed or "none") + (f", and {len(counts) - _LISTED} more" if len(counts) > _LISTED else "")
