"""Which scans a command was given, what to call each, and how large their pixels are."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from octlib.data.folder import subfolders
from octlib.data.reading import find_scans, without_suffix
from octlib.data.types import Scan
from octlib.errors import OctlibError, Report
from octlib.prepare.layout import as_volume

MARKER = "predictions.json"
"""The file that marks a folder of predictions."""
OUTPUTS = ("masks", "overlays", "scans", "measurements.csv", "problems.csv")


def named_scans(inputs: Iterable[Path], slices: bool, report: Report) -> dict[str, Path]:
    """Each scan once, under its path below the folder that was given. A name that is taken gets a number."""
    found: dict[Path, tuple[str, Path]] = {}
    for given in inputs:
        root = given.parent
        paths = [given]
        if given.is_dir():
            folders = subfolders(given)
            root = folders["images"] if {"images", "masks"} <= folders.keys() else given
            earlier = [marker.parent / name for marker in root.rglob(MARKER) for name in OUTPUTS]
            paths = [p for p in find_scans(root, slices) if not any(map(p.is_relative_to, earlier))]
            if not paths:
                report(f"{given} holds no scans in a format that octlib reads.")
        for path in paths:
            name = path.resolve().name if path == root else without_suffix(path.relative_to(root)).as_posix()
            found.setdefault(path.resolve(), (name, path))
    wanted = {name.casefold() for name, _ in found.values()}
    taken = set()
    scans = {}
    for name, path in found.values():
        unique = name
        number = 1
        while unique.casefold() in taken or (number > 1 and unique.casefold() in wanted):
            number += 1
            unique = f"{name}-{number}"
        taken.add(unique.casefold())
        scans[unique] = path
    return scans


def check_destination(out: Path, scans: Iterable[Path]) -> None:
    """Only an earlier prediction's files may be replaced, and never while they are inputs."""
    places = [(out / name).resolve() for name in OUTPUTS]
    if not (out / MARKER).exists() and (theirs := [place for place in places if place.exists()]):
        raise OctlibError(f"{theirs[0]} exists and is not from `octlib predict`. Choose another --out.")
    for path in scans:
        if any(map(path.resolve().is_relative_to, places)):
            raise OctlibError(f"{path} is an input, and lies where results go. Choose another --out.")


def inside_margins(pixels: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that are left when white margins are cut off."""
    scanned = as_volume(pixels < pixels.max()).any(axis=0)
    rows, columns = (np.flatnonzero(np.any(scanned, axis=axis)) for axis in (1, 0))
    return (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)) if rows.size else np.s_[:, :]


def with_field(scan: Scan, field_mm: float) -> Scan:
    rows, columns = scan.pixels.shape[-2:]
    if abs(rows / columns - 1) > 0.02:
        raise OctlibError(
            f"It is {columns}x{rows}, and --field-mm is for square fields. Crop it to the scan, or give "
            "--spacing-mm."
        )
    return scan.spaced((field_mm / rows, field_mm / columns))
