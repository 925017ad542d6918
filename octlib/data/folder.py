"""A folder with `images/` and `masks/`, paired by file name."""

import re
from pathlib import Path

from octlib.data.entries import Entry, find_files
from octlib.errors import OctlibError


def read_folder(root: Path) -> list[Entry]:
    """Pair `images/a.tif` with `masks/a.png` or `masks/a_mask.png`, in any letter case.

    A subfolder of `images/` is a group. An image outside any subfolder is a group of its own.
    """
    folders = {path.name.lower(): path for path in root.iterdir() if path.is_dir()}
    if not {"images", "masks"} <= folders.keys():
        raise OctlibError(f"{root} needs an images/ and a masks/ folder. Or pass a CSV manifest instead.")
    images, masks = _by_name(folders["images"]), _by_name(folders["masks"])
    if not images:
        raise OctlibError(f"{folders['images']} holds no PNG, JPEG, BMP, TIFF or GIF files. Add your scans.")
    masks = {key if key in images else re.sub(r"[_-]mask$", "", key): path for key, path in masks.items()}
    for files, others, lacking in ((images, masks, "mask"), (masks, images, "image")):
        if alone := [str(path) for key, path in files.items() if key not in others]:
            raise OctlibError(
                f"{len(alone)} files have no {lacking} of the same name: {', '.join(alone[:5])}. "
                f"Add the {lacking}s, or move those files away."
            )
    entries = []
    for key, image in images.items():
        name = image.relative_to(folders["images"]).with_suffix("")
        entries.append(Entry(name.as_posix(), image, group=name.parts[0], mask=masks[key]))
    return entries


def _by_name(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in find_files(folder):
        key = path.relative_to(folder).with_suffix("").as_posix().lower()
        if files.setdefault(key, path) != path:
            raise OctlibError(f"{files[key]} and {path} have the same name. Rename or remove one.")
    return files
