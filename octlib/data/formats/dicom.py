"""DICOM files of one or many frames, as ophthalmic devices write them."""

from pathlib import Path
from typing import Any

import numpy as np

from octlib.data.formats.header import believable, check_size
from octlib.data.types import Scan

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read(path: Path) -> Scan:
    import pydicom
    from pydicom.pixels import apply_color_lut

    file = pydicom.dcmread(path, defer_size="1 MB")
    shape = int(file.get("NumberOfFrames") or 1), file.Rows, file.Columns
    syntax = file.file_meta.TransferSyntaxUID
    described = (
        0 if syntax.is_compressed or syntax.is_deflated else int(np.prod(shape)) * file.BitsAllocated // 8
    )
    check_size(path, shape, described, path.stat().st_size)
    pixels = file.pixel_array
    kind = file.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, file)[..., :3]
    if kind == "MONOCHROME1":
        pixels = pixels.max() - pixels
    elif kind != "MONOCHROME2":
        pixels = pixels @ _LUMA
    frames = file.get("PerFrameFunctionalGroupsSequence") or []
    groups = [*(file.get("SharedFunctionalGroupsSequence") or []), *frames[:1]]
    measures = [*(item for group in groups for item in group.get("PixelMeasuresSequence") or []), file]

    def first(name: str) -> Any:
        return next((item.get(name) for item in measures if item.get(name)), None)

    between = _frame_distance(frames) or first("SpacingBetweenSlices") or first("SliceThickness") or 0
    return Scan(pixels, believable([between, *(first("PixelSpacing") or (0, 0))][-pixels.ndim :]))


def _frame_distance(frames: Any) -> float:
    places = [
        p.get("ImagePositionPatient") for frame in frames for p in frame.get("PlanePositionSequence") or []
    ]
    if len(places) < 2 or not all(places):
        return 0
    return float(np.linalg.norm(np.diff(np.array(places, float), axis=0), axis=1).mean())
