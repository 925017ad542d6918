"""DICOM as ophthalmic devices write it: a file of one or many frames, or a file for each slice."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from octlib.data.formats import dicom_geometry
from octlib.data.formats.decoded import LUMA
from octlib.data.formats.header import check_size
from octlib.data.types import Scan
from octlib.errors import OctlibError

SUFFIXES = (".dcm", ".dicom")
Series = dict[Path, Any]
"""The header of each file."""


def is_dicom(path: Path) -> bool:
    """By its mark, since devices give their files any name. A DICOMDIR only lists the others."""
    if path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
    return False


def series_among(paths: Sequence[Path]) -> list[Series]:
    """The sets of two or more files that each hold one slice, of the same series and size."""
    if len(paths) < 2:
        return []
    import pydicom

    found: dict[tuple[Any, ...], Series] = defaultdict(dict)
    for path in paths:
        with suppress(Exception):  # a damaged file is in no series, and reading it says what is wrong
            header = pydicom.dcmread(path, stop_before_pixels=True)
            if _frames(header) == 1:
                found[header.get("SeriesInstanceUID"), header.Rows, header.Columns][path] = header
    return [series for series in found.values() if len(series) > 1]


def read(path: Path) -> Scan:
    import pydicom

    file = pydicom.dcmread(path, defer_size="1 MB")
    return Scan(_grey(_decoded(path, file), file), dicom_geometry.spacing([file]))


def read_series(folder: Path, paths: Sequence[Path]) -> Scan:
    """The one series among a folder's files, as a volume."""
    import pydicom

    if len(paths) == 1:
        return read(paths[0])
    files = {path: pydicom.dcmread(path, defer_size="1 kB") for path in paths}  # a damaged slice fails here
    found = series_among(paths)
    if len(found) != 1:
        raise OctlibError(
            f"{folder} holds {len(found)} DICOM series with a file for each slice, not one. Give each series "
            "a folder of its own, or name a single file."
        )
    ordered = dicom_geometry.in_order(found[0])
    first = files[ordered[0]]
    check_size(folder, (len(ordered), first.Rows, first.Columns))
    pixels = np.stack([_decoded(path, files[path]) for path in ordered])
    return Scan(_grey(pixels, first), dicom_geometry.spacing([files[path] for path in ordered]))


def _frames(file: Any) -> int:
    return int(file.get("NumberOfFrames") or 1)


def _decoded(path: Path, file: Any) -> np.ndarray:
    from pydicom import uid
    from pydicom.pixels import get_decoder

    if "Rows" not in file:
        raise OctlibError(f"{path} is a DICOM report or raw data, with no picture. Export the scan itself.")
    shape = (_frames(file), file.Rows, file.Columns)
    syntax = file.file_meta.TransferSyntaxUID
    packed = syntax.is_compressed or syntax.is_deflated
    described = 0 if packed else int(np.prod(shape)) * file.BitsAllocated // 8
    check_size(path, shape, described, path.stat().st_size)
    if not get_decoder(syntax).is_available:
        decoders = {
            **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
            **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg pylibjpeg-openjpeg"),
        }
        decoder = decoders.get(syntax, "python-gdcm")
        raise OctlibError(f"{path} is in {syntax.name}, which needs a decoder. Run: pip install {decoder}")
    try:
        return file.pixel_array
    except RuntimeError:
        if syntax in uid.JPEG2000TransferSyntaxes and "zeiss" in str(file.get("Manufacturer")).lower():
            raise OctlibError(
                f"{path} is from a Zeiss device, which scrambles the JPEG 2000 in its DICOM files so that "
                "only its own software reads them. Export the scan as pictures instead."
            ) from None
        raise


def _grey(pixels: np.ndarray, file: Any) -> np.ndarray:
    from pydicom.pixels import apply_color_lut

    kind = file.PhotometricInterpretation
    if kind == "MONOCHROME2":
        return pixels
    if kind == "MONOCHROME1":
        return pixels.max() - pixels
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, file)[..., :3]
    return pixels @ LUMA
