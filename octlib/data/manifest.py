"""CSV manifests: a row for each scan. The format is described in docs/data.md."""

import csv
import io
import math
import os
import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from octlib.data.entries import Entry
from octlib.errors import OctlibError

COLUMNS = ("image", "case", "group", "mask", "diagnosis", "spacing", "vendor")
MAX_BYTES = 50_000_000
_GROUP_LIKE = ("patient", "patient_id", "patientid", "subject", "subject_id")


def read_manifest(path: Path, root: Path | None = None) -> list[Entry]:
    """The rows of a manifest. Its paths are relative to `root`, by default its own folder."""
    header, rows = _table(path)
    _check_header(path, header)
    entries = []
    spellings: dict[str, str] = {}  # P01 and p01 are one group
    for line, cells in rows:
        where = f"{path}, line {line}"
        if any(cells[len(header) :]):
            raise OctlibError(
                f"{where} has more cells than the header. Put quotes around cells that hold a separator."
            )
        row = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
        for needed in ("image", "case", "group"):
            if needed in header and needed not in row:
                raise OctlibError(f"{where} has no {needed}. Fill it in, or delete the row.")
        files = {
            name: (root or path.parent) / cell.replace("\\", "/")
            for name, cell in row.items()
            if name in ("image", "mask") or name.startswith("mask_")
        }
        entries.append(
            Entry(
                case=row.get("case", ""),
                image=files.pop("image"),
                group=spellings.setdefault(row["group"].casefold(), row["group"]) if "group" in row else None,
                mask=files.pop("mask", None),
                class_masks={name.removeprefix("mask_"): file for name, file in files.items()},
                diagnosis=row.get("diagnosis", "").lower() or None,
                spacing_mm=_spacing(row["spacing"], where) if "spacing" in row else None,
                vendor=row.get("vendor"),
            )
        )
    if not entries:
        raise OctlibError(f"{path} has a header but no rows. Add a row for each scan.")
    return entries if "case" in header else _named_after_files(entries)


def _named_after_files(entries: list[Entry]) -> list[Entry]:
    """Each case takes its image's path below the folder that all the images share."""
    images = [entry.image.absolute() for entry in entries]
    shared = os.path.commonpath([image.parent for image in images])
    names = (image.relative_to(shared).with_suffix("").as_posix() for image in images)
    return [replace(entry, case=name) for entry, name in zip(entries, names, strict=True)]


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, which is the first row with an `image` cell, and the numbered rows below it."""
    if path.stat().st_size > MAX_BYTES:
        raise OctlibError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a manifest. Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
            for _, cells in rows:
                header = [cell.lower().replace(" ", "_") for cell in cells]
                if "image" in header:
                    return header, [(line, row) for line, row in rows if any(row) and row != cells]
    except (UnicodeDecodeError, csv.Error) as error:
        raise OctlibError(f"{path} is not UTF-8 CSV text ({error}). Save it as 'CSV UTF-8'.") from None
    raise OctlibError(f"{path} has no column named 'image'. Add a header row such as: image,mask,group")


def _check_header(path: Path, header: list[str]) -> None:
    """Other columns are ignored, unless that would silently lose the masks, the spacing or the groups."""
    absent = [name for name in COLUMNS if name not in header]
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


def _spacing(cell: str, where: str) -> tuple[float, ...]:
    """Millimetres a pixel: one number, or one between rows and one between columns."""
    try:
        words = re.split(r"\s*[x\u00d7]\s*|\s+", cell.lower().replace("mm", "").strip())
        sizes = [float(word.replace(",", ".")) for word in words]
    except ValueError:
        sizes = [math.nan]
    if len(sizes) > 2 or not all(0 < size < 0.5 for size in sizes):
        raise OctlibError(
            f"{where}: spacing '{cell}' is not a pixel size in mm. Write one number, such as 0.0094, "
            "or the row and column spacing, such as 0.0039 x 0.0117."
        )
    return sizes[0], sizes[-1]
