"""One case at a time: outline it, or take a person's correction, and measure it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from octlib.apply.inputs import as_text
from octlib.apply.journal import Record, pixel_hash
from octlib.apply.marks import Box, angiogram, inside_white
from octlib.apply.masks import CaseFiles
from octlib.apply.readings import Reader, Rows
from octlib.data.reading import read_scan
from octlib.data.types import Scan
from octlib.errors import OctlibError

EDITED = "edited"


@dataclass(frozen=True)
class Measurer:
    """A model, with the sizes that the command gave."""

    reader: Reader
    field_mm: float | None
    spacing_mm: tuple[float, ...] | None

    def problem(self, path: Path) -> str:
        """Why this scan cannot be measured, if it cannot. Nothing is written."""
        try:
            _, cut = self._prepared(read_scan(path).spaced(self.spacing_mm), path)
            (self.reader.outline or self.reader.measure)(cut)
        except Exception as error:
            return _message(error, path)
        return ""

    def updated(self, record: Record, files: CaseFiles) -> Record:
        """The record, brought up to date with the scan and its mask. A failure goes in its `problem`."""
        try:
            scan = read_scan(files.source).spaced(self.spacing_mm)
            now = replace(
                record,
                pixels=pixel_hash(scan.pixels),
                spacing=str(scan.spacing_mm),
                correction=files.correction_hash(),
                problem="",
            )
            if now == record and record.rows and (files.complete() or not self.reader.outline):
                return record
            same_scan = record.pixels == now.pixels or (bool(record.rows) and not record.pixels)
            rows = self._rows(scan, files, record if same_scan else None)
            left = now.correction and files.correction_hash()  # one of another scan has been moved away
            return replace(now, rows=rows, correction=left)
        except Exception as error:  # whatever one odd scan sets off, the others must finish
            return replace(record, problem=_message(error, files.source))

    def _prepared(self, scan: Scan, source: Path) -> tuple[Box, Scan]:
        """Where the scan lies in the file's picture, and what the model is shown."""
        if self.reader.en_face and scan.pixels.ndim == 2:
            inside, pixels = angiogram(scan.pixels, source)
        else:
            inside = inside_white(scan.pixels)
            pixels = scan.pixels[..., *inside]
        return inside, _with_field(replace(scan, pixels=pixels), self.field_mm)

    def _rows(self, scan: Scan, files: CaseFiles, earlier: Record | None) -> Rows:
        """Measure a scan and write its files. Only a scan with an `earlier` record can have a correction."""
        inside, cut = self._prepared(scan, files.source)
        if not self.reader.outline:
            return self.reader.measure(cut)
        drawn = np.zeros(scan.pixels.shape, np.uint8)
        drawn[..., *inside] = self.reader.outline(cut)
        mask = self._correction(drawn, scan, files, earlier) if earlier else None
        if mask is None:
            mask = drawn
            files.write_mask(mask, scan, self.reader.classes)
        files.write_overlay(mask, scan, self.reader.classes)
        rows = self.reader.measure(replace(cut, mask=mask[..., *inside]))
        if np.array_equal(mask, drawn):
            return rows
        return [row | {"flag": f"{EDITED}; {row['flag']}".removesuffix("; ")} for row in rows]

    def _correction(
        self, drawn: np.ndarray, scan: Scan, files: CaseFiles, earlier: Record
    ) -> np.ndarray | None:
        """The mask that a person saved, if any. Format 1 kept no hashes, so there its content must tell."""
        if not files.corrections():
            return None
        mask = files.read_correction(drawn.shape, self.reader.classes)
        if not earlier.pixels and (np.array_equal(mask, drawn) or self._gave_rows(mask, scan, earlier.rows)):
            return None
        return mask

    def _gave_rows(self, mask: np.ndarray, scan: Scan, rows: Rows) -> bool:
        """Whether the mask, measured as in format 1, has the sizes that a model's mask had in these rows."""
        if any(EDITED in row.get("flag", "") for row in rows):
            return False
        inside = (..., *inside_white(scan.pixels))
        cut = _with_field(replace(scan, pixels=scan.pixels[inside], mask=mask[inside]), self.field_mm)
        before = _sizes(rows)
        now = _sizes(self.reader.measure(cut))
        return len(before) == len(now) and np.allclose(before, now, rtol=1e-5, atol=0)


def _with_field(scan: Scan, field_mm: float | None) -> Scan:
    """With the spacing of a square field of that side, if one is given."""
    if field_mm is None:
        return scan
    rows, columns = scan.pixels.shape[-2:]
    if abs(rows / columns - 1) > 0.02:
        raise OctlibError(
            f"It is {columns}x{rows}, and --field-mm is for square fields. Crop it to the scan, or give "
            "--spacing-mm."
        )
    return scan.spaced((field_mm / rows, field_mm / columns))


def _sizes(rows: Rows) -> list[float]:
    values = (row[column] for row in rows for column in sorted(row))
    return [value for value in values if not isinstance(value, str) and not math.isnan(value)]


def _message(error: Exception, path: Path) -> str:
    words = str(error) if isinstance(error, OctlibError) else repr(error)
    return as_text(words if words.startswith(str(path)) else f"{path}: {words}")
