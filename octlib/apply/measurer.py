"""One case at a time: outline it, or take a person's correction, and measure it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from octlib.apply import flags, volumes
from octlib.apply.inputs import Input, as_text
from octlib.apply.journal import Record, pixel_hash
from octlib.apply.marks import Box, angiogram, inside_white
from octlib.apply.masks import CaseFiles
from octlib.apply.reader import Reader
from octlib.apply.rows import Rows
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.inference.outline import Outline


@dataclass(frozen=True)
class Measurer:
    """A model, with the sizes that the command gave."""

    reader: Reader
    field_mm: float | None
    spacing_mm: tuple[float, ...] | None

    def problem(self, given: Input) -> str:
        """Why this scan cannot be measured, if it cannot. Nothing is written."""
        try:
            _, cut = self._prepared(given.scan().spaced(self.spacing_mm), given.path)
            (self.reader.outline or self.reader.measure)(cut)
        except Exception as error:
            return _message(error, given.path)
        return ""

    def updated(self, record: Record, given: Input, files: CaseFiles) -> Record:
        """The record, brought up to date with the scan and its mask. A failure goes in its `problem`."""
        try:
            scan = given.scan().spaced(self.spacing_mm)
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
            now = self._measured(now, scan, files, record if same_scan else None)
            left = now.correction and files.correction_hash()  # one of another scan has been moved away
            return replace(now, correction=left)
        except Exception as error:  # whatever one odd scan sets off, the others must finish
            return replace(record, problem=_message(error, files.source))

    def _prepared(self, scan: Scan, source: Path) -> tuple[Box, Scan]:
        """Where the scan lies in the file's picture, and what the model is shown."""
        if self.reader.one_region and scan.pixels.ndim == 2:
            inside, pixels = angiogram(scan.pixels, source)
        else:
            inside = inside_white(scan.pixels)
            pixels = scan.pixels[..., *inside]
        return inside, _with_field(replace(scan, pixels=pixels), self.field_mm)

    def _measured(self, record: Record, scan: Scan, files: CaseFiles, earlier: Record | None) -> Record:
        """Measure a scan and write its files. Only a scan with an `earlier` record can have a correction."""
        inside, cut = self._prepared(scan, files.source)
        doubts = flags.joined(flags.of_scan(cut.pixels, self.reader.scans), self.reader.flag)
        if not self.reader.outline:
            return replace(record, rows=[row | {"flag": doubts} for row in self.reader.measure(cut)])
        outline = self.reader.outline(cut)
        drawn = np.zeros(scan.pixels.shape, np.uint8)
        drawn[..., *inside] = outline.mask
        mask = self._correction(drawn, scan, files, earlier) if earlier else None
        if mask is None:
            mask = drawn
            files.write_mask(mask, scan, self.reader.classes)
        files.write_overlay(mask, scan, self.reader.classes)

        cut = replace(cut, mask=mask[..., *inside])
        pixel_mm = list(map(float, cut.spacing_mm or ())) if cut.calibrated else []
        edited = "" if np.array_equal(mask, drawn) else flags.EDITED
        rows = [row | {"flag": flags.joined(edited, row["flag"], doubts)} for row in self._rows(cut, outline)]
        record = replace(record, rows=rows, mask=pixel_hash(mask), pixel_mm=pixel_mm, slices=[], thickness=[])
        return self._with_volume(record, cut, outline, files) if mask.ndim == 3 else record

    def _rows(self, scan: Scan, outline: Outline) -> Rows:
        pairs = zip(self.reader.measure(scan), outline.uncertainty(), strict=True)
        return [row | {"uncertainty": float(uncertainty)} for row, uncertainty in pairs]

    def _with_volume(self, record: Record, scan: Scan, outline: Outline, files: CaseFiles) -> Record:
        files.write_map(volumes.en_face_map(scan, self.reader.classes))
        slices = [
            {"slice": index + 1, **{name: value for name, value in row.items() if name != "flag"}}
            for index in range(len(scan.pixels))
            for row in self._rows(scan.slice(index), outline.slice(index))
        ]
        has_retina = self.reader.scans == "B-scan"
        thickness = (
            volumes.thickness_rows(scan, self.reader.classes, outline.boundaries) if has_retina else []
        )
        return replace(record, slices=slices, thickness=thickness)

    def _correction(
        self, drawn: np.ndarray, scan: Scan, files: CaseFiles, earlier: Record
    ) -> np.ndarray | None:
        """The mask that a person saved, if any. Format 1 kept no hashes, so there its content must tell."""
        if not files.corrections():
            return None
        mask = files.read_mask(drawn.shape, self.reader.classes)
        if not earlier.pixels and (np.array_equal(mask, drawn) or self._gave_rows(mask, scan, earlier.rows)):
            return None
        return mask

    def _gave_rows(self, mask: np.ndarray, scan: Scan, rows: Rows) -> bool:
        """Whether the mask, measured as in format 1, has the sizes that a model's mask had in these rows."""
        if any(flags.EDITED in row.get("flag", "") for row in rows):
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
