"""Manifests: a row for each scan. The format is described in docs/data.md."""

import os
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from octlib.data.entries import Entry
from octlib.data.formats.header import parse_spacing
from octlib.data.reading import without_suffix
from octlib.data.sheets import read_sheet
from octlib.data.types import Role
from octlib.errors import OctlibError, Report, refuse, reporting

COLUMNS = ("image", "case", "group", "mask", "diagnosis", "spacing", "vendor", "split")
_GROUP_LIKE = ("patient", "patient_id", "patientid", "subject", "subject_id")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def read_manifest(path: Path, root: Path | None = None, report: Report = refuse) -> list[Entry]:
    """The rows of a manifest. Its paths are relative to `root`, by default its own folder."""
    header, rows = read_sheet(path, "image")
    _check_header(path, header)
    if not rows:
        raise OctlibError(f"{path} has a header but no rows. Add a row for each scan.")
    entries = []
    spellings: dict[str, str] = {}  # P01 and p01 are one group
    for line, cells in rows:
        with reporting(report):
            entry = _entry(header, cells, root or path.parent, f"{path}, line {line}")
            group = entry.group and spellings.setdefault(entry.group.casefold(), entry.group)
            entries.append(replace(entry, group=group))
    return entries if "case" in header or not entries else _named_after_files(entries)


def _entry(header: list[str], cells: list[str], root: Path, where: str) -> Entry:
    if any(cells[len(header) :]):
        raise OctlibError(
            f"{where} has more cells than the header. Put quotes around cells that hold a separator."
        )
    row = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    for needed in ("image", "case", "group", "split"):
        if needed in header and needed not in row:
            raise OctlibError(f"{where} has no {needed}. Fill it in, or delete the row.")
    if row.get("split", "test").lower() not in _ROLES:
        raise OctlibError(
            f"{where}: split '{row['split']}' is not train, validation or test. "
            "Correct it, or rename the column."
        )
    files = {
        name: root / cell.replace("\\", "/")
        for name, cell in row.items()
        if name in ("image", "mask") or name.startswith("mask_")
    }
    return Entry(
        case=row.get("case", ""),
        image=files.pop("image"),
        group=row.get("group"),
        mask=files.pop("mask", None),
        class_masks={name.removeprefix("mask_"): file for name, file in files.items()},
        diagnosis=row.get("diagnosis", "").lower() or None,
        spacing_mm=parse_spacing(row["spacing"], where) if "spacing" in row else None,
        vendor=row.get("vendor"),
        role=_ROLES.get(row.get("split", "").lower()),
    )


def _named_after_files(entries: list[Entry]) -> list[Entry]:
    """Each case takes its image's path below the folder that all the images share."""
    images = [entry.image.absolute() for entry in entries]
    shared = os.path.commonpath([image.parent for image in images])
    names = (without_suffix(image.relative_to(shared)).as_posix() for image in images)
    return [replace(entry, case=name) for entry, name in zip(entries, names, strict=True)]


def _check_header(path: Path, header: list[str]) -> None:
    """Other columns are ignored, unless that would silently lose the masks, the spacing or the groups."""
    absent = [name for name in COLUMNS if name not in header and name != "split"]
    for name in filter(None, header):
        if header.count(name) > 1 and (name in COLUMNS or name.startswith("mask_")):
            raise OctlibError(f"{path} has two columns named '{name}'. Keep one.")
        if name in COLUMNS or name.startswith("mask_"):
            continue
        meant = "group" if name in _GROUP_LIKE else name
        if near := get_close_matches(meant, absent, n=1, cutoff=0.75):
            raise OctlibError(f"{path} has a column '{name}' but none named '{near[0]}'. Rename it to that.")
    if "mask" in header and any(name.startswith("mask_") for name in header):
        raise OctlibError(f"{path} has both 'mask' and 'mask_<class>' columns. Keep one kind.")
