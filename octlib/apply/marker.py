"""`predictions.json`, which marks a folder of predictions and says what made them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from octlib.errors import OctlibError
from octlib.files import read_json

FORMAT = 2
MARKER = "predictions.json"
TABLE = "measurements.csv"
PROBLEMS = "problems.csv"
SLICES = "slices.csv"
THICKNESS = "thickness.csv"
REVIEW = "review.csv"
SUBFOLDERS = ("masks", "overlays", "scans", "maps")
_RESULTS = (MARKER, *SUBFOLDERS, TABLE, PROBLEMS, SLICES, THICKNESS, REVIEW)
_OPTIONS = ("field_mm", "spacing_mm", "slices")
_SINCE_FORMAT_2 = ("weights", "slices")


def read_marker(folder: Path) -> dict[str, Any]:
    """Empty if there is none, or if the file of that name is another program's."""
    try:
        marker = read_json(folder / MARKER)
    except (OSError, ValueError):
        return {}
    ours = isinstance(marker, dict) and isinstance(marker.get("format"), int) and "octlib" in marker
    return marker if ours else {}


def is_output(path: Path, folder: Path) -> bool:
    """Whether `path` lies where predictions into `folder` go."""
    if not path.is_relative_to(folder) or path == folder:
        return False
    first = path.parts[len(folder.parts)]
    return first in _RESULTS or bool(re.fullmatch(r"kept-\d+", first))


def check_destination(folder: Path, scans: Iterable[Path]) -> None:
    """Refuse a folder in which other files have the names of results, or results would land on inputs."""
    if folder.is_file():
        raise OctlibError(f"{folder} is a file. Give --out a folder.")
    taken = [folder / name for name in _RESULTS if (folder / name).exists()]
    marker = read_marker(folder)
    if taken and not marker:
        raise OctlibError(f"{taken[0]} exists and is not from `octlib predict`. Choose another --out.")
    if marker and marker["format"] > FORMAT:
        raise OctlibError(
            f"{folder} is in format {marker['format']}. Upgrade octlib, or choose another --out."
        )
    resolved = folder.resolve()
    for path in scans:
        if is_output(path.resolve(), resolved):
            raise OctlibError(f"{path} is an input, and lies where results go. Choose another --out.")


def differences(marker: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """What the folder was made with, in words, wherever that is not `settings`."""
    unrecorded = _SINCE_FORMAT_2 if marker["format"] == 1 else ()
    changed = [name for name in settings if name not in unrecorded and marker.get(name) != settings[name]]
    model = ["another model"] if set(changed) - set(_OPTIONS) else []
    return model + [_as_option(name, marker.get(name)) for name in changed if name in _OPTIONS]


def _as_option(name: str, value: Any) -> str:
    option = "--" + name.replace("_", "-")
    if not value:
        return f"no {option}"
    return option if value is True else f"{option} {'x'.join(map(str, np.ravel(value)))}"
