"""A table with a header row, from CSV text or an Excel workbook."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from octlib.errors import OctlibError

MAX_BYTES = 50_000_000
MAX_CELLS = 5_000_000
MAX_COLUMNS = 10_000
Rows = list[tuple[int, list[str]]]


def read_sheet(path: Path, heading: str) -> tuple[list[str], Rows]:
    """The rows of `read_as_typed`, below the `column_name` of each heading."""
    typed, rows = read_as_typed(path, heading)
    return list(map(column_name, typed)), rows


def column_name(heading: str) -> str:
    return heading.lower().replace(" ", "_")


def read_as_typed(path: Path, heading: str) -> tuple[list[str], Rows]:
    """The header, which is the first row with that heading, and the numbered rows below it."""
    if path.stat().st_size > MAX_BYTES:
        raise OctlibError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a manifest. Split it.")
    try:
        for reading in _sheets(path) if path.suffix.lower() == ".xlsx" else _separated(path):
            rows = ((line, [cell.strip() for cell in cells]) for line, cells in reading)
            for _, cells in rows:
                if heading in map(column_name, cells):
                    return cells, [(line, row) for line, row in rows if any(row) and row != cells]
    except (UnicodeDecodeError, csv.Error) as error:
        raise OctlibError(
            f"{path} is not UTF-8 CSV text ({error}). Save it as 'CSV UTF-8', or as an .xlsx workbook."
        ) from None
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise OctlibError(
            f"{path} is not an Excel workbook. Save it again as .xlsx, with no password."
        ) from None
    raise OctlibError(f"{path} has no column named '{heading}'. Add a header row such as: image,mask,group")


def _separated(path: Path) -> Iterator[Iterable[tuple[int, list[str]]]]:
    text = path.read_bytes().decode("utf-8-sig")
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        yield ((reader.line_num, cells) for cells in reader)


def _sheets(path: Path) -> Iterator[Iterable[tuple[int, list[str]]]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 4 * MAX_BYTES:
            raise OctlibError(
                f"{path} unpacks to over {4 * MAX_BYTES // 10**6} MB. Keep only the manifest in it."
            )
    for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
        yield _filled_rows(sheet, path)


def _filled_rows(sheet: Any, path: Path) -> Iterator[tuple[int, list[str]]]:
    """A sheet stores only its filled cells, so a small file can span billions of empty ones."""
    sheet.reset_dimensions()  # or every row is padded to the widest
    spanned = 0
    for line, row in enumerate(sheet.iter_rows(), start=1):
        spanned += len(row) + 1
        if spanned > MAX_CELLS:
            raise OctlibError(f"{path} spans over {MAX_CELLS:,} cells. Copy the manifest to a new workbook.")
        if not row or not (filled := [cell for cell in row if cell.value is not None]):
            continue
        if filled[-1].column > MAX_COLUMNS:
            raise OctlibError(f"{path} has a stray cell at {filled[-1].coordinate}. Delete it.")
        yield line, [_shown(cell) for cell in row[: filled[-1].column]]


def _shown(cell: Any) -> str:
    """A cell as Excel shows it, so that 7 in the format 000 is patient 007."""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)
