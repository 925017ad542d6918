"""Folders of scans: `images/` and `masks/` paired by name, or `volumes/` sorted by diagnosis."""

import re
from collections.abc import Container
from pathlib import Path

from octlib.data.entries import Entry
from octlib.data.reading import dicom_files, list_scans, without_suffix
from octlib.data.spelling import spelling
from octlib.errors import OctlibError, Report, refuse

_MASK_ENDING = re.compile(r"([_-]mask)?(\.seg)?$")


def subfolders(root: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in root.iterdir() if path.is_dir()}


def read_folder(root: Path, report: Report = refuse) -> list[Entry]:
    folders = scan_folders(root)
    if len(folders) == 1:
        return _by_diagnosis(folders[0], report)
    return _paired(folders[0], folders[1], report)


def scan_folders(root: Path) -> list[Path]:
    """`images/` and `masks/`, or else `volumes/`."""
    folders = subfolders(root)
    if {"images", "masks"} <= folders.keys():
        return [folders["images"], folders["masks"]]
    if "volumes" in folders:
        return [folders["volumes"]]
    raise OctlibError(
        f"{root} needs an images/ and a masks/ folder, or volumes/<diagnosis>/. Or pass a manifest."
    )


def _paired(image_folder: Path, mask_folder: Path, report: Report) -> list[Entry]:
    """Pair `images/a.tif` with `masks/a.png`, `a_mask.png` or Slicer's `a.seg.nrrd`, in any letter case.

    A subfolder of `images/` is a group. An image outside any subfolder is a group of its own.
    """
    masks = _by_name(mask_folder, report)
    images = _by_name(image_folder, report, volumes={_MASK_ENDING.sub("", key) for key in masks})
    if not images:
        raise OctlibError(f"{image_folder} holds no scans in a format that octlib reads. Add your scans.")
    masks = {key if key in images else _MASK_ENDING.sub("", key): path for key, path in masks.items()}
    for files, others, lacking in ((images, masks, "mask"), (masks, images, "image")):
        for path in (path for key, path in files.items() if key not in others):
            report(
                f"There is no {lacking} of the same name: {path}. Add the {lacking}, or move this file away."
            )
    names = {key: without_suffix(image.relative_to(image_folder)) for key, image in images.items()}
    return [Entry(name.as_posix(), images[key], name.parts[0], masks.get(key)) for key, name in names.items()]


def _key(folder: Path, path: Path) -> str:
    return spelling(without_suffix(path.relative_to(folder)).as_posix()) if path != folder else ""


def _by_name(folder: Path, report: Report, volumes: Container[str] = ()) -> dict[str, Path]:
    """A DICOM series is paired slice by slice, unless its folder is one of the `volumes`."""
    paths = []
    for scan in list_scans(folder, report=report).scans:
        paths += dicom_files(scan) if scan.is_dir() and _key(folder, scan) not in volumes else [scan]
    files: dict[str, Path] = {}
    for path in dict.fromkeys(paths):
        key = _key(folder, path)
        if files.setdefault(key, path) != path:
            report(f"{files[key]} and {path} have the same name. Rename or remove one.")
    return files


def _by_diagnosis(folder: Path, report: Report) -> list[Entry]:
    """`<diagnosis>/<patient>[/...]` is a volume's file or its folder of slices. A patient is a group."""
    entries = []
    for path in list_scans(folder, slices=True, report=report).scans:
        name = without_suffix(path.relative_to(folder)) if path != folder else Path()
        if len(name.parts) < 2:
            report(f"{path} is not a volume in a diagnosis's folder. Use volumes/<diagnosis>/<patient>/.")
        else:
            entries.append(
                Entry(name.as_posix(), path, spelling(name.parts[1]), diagnosis=spelling(name.parts[0]))
            )
    return entries
