"""Where DICOM slices lie: their order and their spacing. `files` are one file, or one for each slice."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from octlib.data.formats.header import slice_distance


def spacing(files: Sequence[Any]) -> tuple[float, ...]:
    """Between slices, rows and columns, with 0 or NaN for what is not known."""
    in_plane = _measure(files, "PixelSpacing") or (0, 0)
    if _is_radial(files):
        return (math.nan, *in_plane)
    places = _positions(files)
    stepped = slice_distance(places[:, None]) if len(places) > 1 else 0
    stated = _measure(files, "SpacingBetweenSlices") or _measure(files, "SliceThickness") or 0
    return (stepped or stated, *in_plane)


def is_volume(files: Sequence[Any]) -> bool:
    """Whether the headers themselves say that these files are slices, one beside the other."""
    return len(np.unique(_positions(files), axis=0)) == len(files) or "SpacingBetweenSlices" in files[0]


def in_order(series: Mapping[Path, Any]) -> list[Path]:
    """By position, else by instance number, else as given."""
    paths = sorted(series, key=lambda path: int(series[path].get("InstanceNumber") or 0))
    files = [series[path] for path in paths]
    places = _positions(files)
    if len(places) != len(files) or _is_radial(files):
        return paths
    orientations = _orientations(files)
    if len(orientations):
        heights = places @ np.cross(orientations[0, :3], orientations[0, 3:])
    else:
        heights = places[:, np.ptp(places, axis=0).argmax()]
    return [paths[index] for index in np.argsort(heights, kind="stable")]


def _values(files: Sequence[Any], sequence: str, name: str) -> list[Any]:
    """An attribute, wherever each file has it: in its frames' groups, in the shared group, or on its own."""
    found = []
    for file in files:
        frames = file.get("PerFrameFunctionalGroupsSequence") or []
        shared = file.get("SharedFunctionalGroupsSequence") or []
        items = [item for group in (*shared, *frames) for item in group.get(sequence) or []]
        values = [item.get(name) for item in items if item.get(name)]
        found += values or ([file.get(name)] if file.get(name) else [])
    return found


def _measure(files: Sequence[Any], name: str) -> Any:
    return next(iter(_values(files[:1], "PixelMeasuresSequence", name)), None)


def _positions(files: Sequence[Any]) -> np.ndarray:
    return np.array(_values(files, "PlanePositionSequence", "ImagePositionPatient"), float).reshape(-1, 3)


def _orientations(files: Sequence[Any]) -> np.ndarray:
    values = _values(files, "PlaneOrientationSequence", "ImageOrientationPatient")
    return np.array(values, float).reshape(-1, 6)


def _is_radial(files: Sequence[Any]) -> bool:
    """By the pattern's name, or by slices that are not parallel, in space or on the fundus picture."""
    patterns = files[0].get("ScanPatternTypeCodeSequence") or []
    named = any("radial" in str(pattern.get("CodeMeaning")).lower() for pattern in patterns)
    lines = _values(files, "OphthalmicFrameLocationSequence", "ReferenceCoordinates")
    on_fundus = np.array([np.subtract(line[-2:], line[:2]) for line in lines])
    return named or _fan_out(_orientations(files)[:, :3]) or _fan_out(on_fundus)


def _fan_out(directions: np.ndarray) -> bool:
    """Whether any direction is over 5 degrees off the line of the first."""
    if len(directions) < 2:
        return False
    lengths = np.linalg.norm(directions, axis=1)
    along = np.abs(directions @ directions[0])
    return bool((along < math.cos(math.radians(5)) * lengths * lengths[0]).any())
