"""Manifests: a row for each scan. The format is described in docs/data.md."""

import os
import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from octlib.data.entries import Entry
from octlib.data.formats.header import parse_spacing
from octlib.data.mask_values import parse_values
from octlib.data.reading import without_suffix
from octlib.data.sheets import Rows, column_name, read_as_typed
from octlib.data.spelling import spelling, squashed
from octlib.data.types import Role
from octlib.errors import OctlibError, Report, refuse, reporting

COLUMNS = ("image", "case", "group", "mask", "diagnosis", "spacing", "vendor", "split")
_GROUP_LIKE = ("patient", "patient_id", "patientid", "subject", "subject_id")
_NAMES_A_PATIENT = re.compile(
    r"(anon(ymi[sz]ed)?|study|unique)?"
    r"(patient|pat|pt|subject|subj|participant|person|individual|animal|mouse|medicalrecord)s?"
    r"(id|uid|identifier|no|nr|num|number|name|code|key)?"
    r"|mrn|pid|(nhs|hospital|chart)(no|number)|pseudonym|(sur|last|family|full)name|(id|name)(of)?(patient|subject)"
)
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def read_manifest(path: Path, root: Path | None = None, report: Report = refuse) -> list[Entry]:
    """The rows of a manifest. Its paths are relative to `root`, by default its own folder."""
    typed, rows = read_as_typed(path, "image")
    header = list(map(column_name, typed))
    for heading in _repeating(typed, rows):
        if _NAMES_A_PATIENT.fullmatch(squashed(heading)):
            raise OctlibError(_lacks(path, heading, "group"))
    _check_header(path, header)
    if not rows:
        raise OctlibError(f"{path} has a header but no rows. Add a row for each scan.")
    entries = []
    spellings: dict[str, str] = {}  # P01 and p01 are one group
    for line, cells in rows:
        with reporting(report):
            entry = _entry(header, cells, root or path.parent, f"{path}, line {line}")
            group = entry.group and spellings.setdefault(spelling(entry.group).casefold(), entry.group)
            entries.append(replace(entry, group=group))
    entries = _with_shared_values(path, entries)
    return entries if "case" in header or not entries else _named_after_files(entries)


def repeating_columns(path: Path) -> list[str]:
    """In a manifest with no groups, the unknown columns whose values repeat, as a patient's would."""
    return _repeating(*read_as_typed(path, "image"))


def _repeating(typed: list[str], rows: Rows) -> list[str]:
    header = list(map(column_name, typed))
    if "group" in header:
        return []
    found = []
    for index, name in enumerate(header):
        if name and name not in (*COLUMNS, "values", "eye") and not name.startswith("mask_"):
            cells = [spelling(row[index]) for _, row in rows if index < len(row) and row[index]]
            if len(set(cells)) < len(cells):
                found.append(typed[index])
    return found


def _with_shared_values(path: Path, entries: list[Entry]) -> list[Entry]:
    """Values that are named once hold for every row. A class is spelt as it first was."""
    given = [entry.mask_values for entry in entries if entry.mask_values]
    if not given:
        return entries
    unnamed = any(entry.mask and not entry.mask_values for entry in entries)
    if unnamed and any(values != given[0] for values in given):
        raise OctlibError(f"{path} has 'values' cells that differ, and empty ones. Fill in one, or all.")
    spellings: dict[str, str] = {}
    shared = []
    for entry in entries:
        own = (entry.mask_values or given[0]).items()
        values = {value: name and spellings.setdefault(spelling(name), name) for value, name in own}
        shared.append(replace(entry, mask_values=values))
    return shared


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
        diagnosis=spelling(row.get("diagnosis", "")) or None,
        spacing_mm=parse_spacing(row["spacing"], where) if "spacing" in row else None,
        vendor=row.get("vendor"),
        eye=row.get("eye"),
        role=_ROLES.get(row.get("split", "").lower()),
        mask_values=parse_values(row["values"], where) if "values" in row and "mask" in header else {},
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
            raise OctlibError(_lacks(path, name, near[0]))
    if "mask" in header and any(name.startswith("mask_") for name in header):
        raise OctlibError(f"{path} has both 'mask' and 'mask_<class>' columns. Keep one kind.")


def _lacks(path: Path, name: str, meant: str) -> str:
    return f"{path} has a column '{name}' but none named '{meant}'. Rename it to that."
