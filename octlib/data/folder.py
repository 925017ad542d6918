"""Folders of scans: `images/` and `masks/` paired by name, or `volumes/` sorted by diagnosis."""

import re
from pathlib import Path

from octlib.data.entries import Entry
from octlib.data.reading import find_scans, without_suffix
from octlib.errors import OctlibError, Report, refuse


def subfolders(root: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in root.iterdir() if path.is_dir()}


def read_folder(root: Path, report: Report = refuse) -> list[Entry]:
    folders = subfolders(root)
    if {"images", "masks"} <= folders.keys():
        return _paired(folders["images"], folders["masks"], report)
    if "volumes" in folders:
        return _by_diagnosis(folders["volumes"], report)
    raise OctlibError(
        f"{root} needs an images/ and a masks/ folder, or volumes/<diagnosis>/. Or pass a manifest."
    )


def _paired(image_folder: Path, mask_folder: Path, report: Report) -> list[Entry]:
    """Pair `images/a.tif` with `masks/a.png` or `masks/a_mask.png`, in any letter case.

    A subfolder of `images/` is a group. An image outside any subfolder is a group of its own.
    """
    images = _by_name(image_folder, report)
    masks = _by_name(mask_folder, report)
    if not images:
        raise OctlibError(f"{image_folder} holds no scans in a format that octlib reads. Add your scans.")
    masks = {key if key in images else re.sub(r"[_-]mask$", "", key): path for key, path in masks.items()}
    for files, others, lacking in ((images, masks, "mask"), (masks, images, "image")):
        for path in (path for key, path in files.items() if key not in others):
            report(
                f"There is no {lacking} of the same name: {path}. Add the {lacking}, or move this file away."
            )
    names = {key: without_suffix(image.relative_to(image_folder)) for key, image in images.items()}
    return [Entry(name.as_posix(), images[key], name.parts[0], masks.get(key)) for key, name in names.items()]


def _by_name(folder: Path, report: Report) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in find_scans(folder):
        key = without_suffix(path.relative_to(folder)).as_posix().lower()
        if files.setdefault(key, path) != path:
            report(f"{files[key]} and {path} have the same name. Rename or remove one.")
    return files


def _by_diagnosis(folder: Path, report: Report) -> list[Entry]:
    """`<diagnosis>/<patient>[/...]` is a volume's file or its folder of slices. A patient is a group."""
    entries = []
    for path in find_scans(folder, slices=True):
        name = without_suffix(path.relative_to(folder)) if path != folder else Path()
        if len(name.parts) < 2:
            report(f"{path} is not a volume in a diagnosis's folder. Use volumes/<diagnosis>/<patient>/.")
        else:
            entries.append(
                Entry(name.as_posix(), path, name.parts[1].lower(), diagnosis=name.parts[0].lower())
            )
    return entries
