"""MetaImage, NIfTI and NRRD, through SimpleITK. Its arrays are (z, y, x), and its spacing (x, y, z)."""

import gzip
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from octlib.data.formats.header import believable, check_size
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.files import atomic

SUFFIXES = (".mhd", ".mha", ".nii", ".nii.gz", ".nrrd")
_MOST_COMPRESSION = 1100  # deflate cannot shrink anything further


def _header(path: Path) -> Any:
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _bytes_described(header: Any) -> int:
    import SimpleITK

    pixels = math.prod(header.GetSize())
    if header.HasMetaDataKey("vox_offset"):  # NIfTI, whose stored type may not be the one that is returned
        return int(float(header.GetMetaData("vox_offset"))) + pixels * int(header.GetMetaData("bitpix")) // 8
    return int(pixels * SimpleITK.Image([1, 1], header.GetPixelID()).GetSizeOfPixelComponent())


def _bytes_held(path: Path, enough: int) -> int:
    """An upper limit, exact where the format allows. ITK would fill a cut NIfTI file with zeros unasked."""
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as packed:
            return packed.seek(enough)
    with path.open("rb") as file:
        text = file.read(4096).decode("latin-1")
    named = re.search(r"ElementDataFile\s*=\s*(?!LOCAL)(\S.*)", text)
    data = path.parent / named[1].strip() if named else path
    deflated = re.search(r"CompressedData\s*=\s*True|encoding:\s*gz", text, re.IGNORECASE)
    return data.stat().st_size * (_MOST_COMPRESSION if deflated else 1)


def _axes(header: Any) -> list[int]:
    """The array's axes in the order slices, depth, A-scans. Depth is the finest, and slices the coarsest.

    Where the spacing does not tell, the file's own order is kept. Axes of one pixel are left out.
    """
    spacing = header.GetSpacing()[::-1]
    axes = [axis for axis, side in enumerate(header.GetSize()[::-1]) if side > 1]
    if len(axes) == 3 and max(spacing[axis] for axis in axes) < 1:
        finest, second, _ = sorted(axes, key=spacing.__getitem__)
        depth = finest if spacing[finest] < 0.8 * spacing[second] else axes[1]
        slices, across = (axis for axis in axes if axis != depth)
        return (
            [across, depth, slices] if spacing[across] > 1.25 * spacing[slices] else [slices, depth, across]
        )
    return axes


def read(path: Path, like: Path | None = None) -> Scan:
    """`like` is a mask's scan, whose order of axes it shares whatever spacing it was saved with."""
    import SimpleITK

    header = _header(path)
    if header.GetNumberOfComponents() > 1:
        raise OctlibError(f"{path} has several values a pixel. Export it in grey.")
    check_size(path, header.GetSize())
    described = _bytes_described(header)
    check_size(path, header.GetSize(), described, _bytes_held(path, described))
    scan = _header(like) if like and like.name.lower().endswith(SUFFIXES) else header
    axes = _axes(scan if scan.GetSize() == header.GetSize() else header)
    pixels = SimpleITK.GetArrayFromImage(header.Execute()).squeeze().transpose(np.argsort(np.argsort(axes)))
    return Scan(np.ascontiguousarray(pixels), believable([header.GetSpacing()[::-1][axis] for axis in axes]))


def write_nifti(array: np.ndarray, path: Path, spacing: tuple[float, ...] | None, like: Path | None) -> None:
    """Write a volume on the grid of `like`, a file of these formats, or else with `spacing` (1 if unknown).

    Only the geometry is taken from `like`, so none of its notes can pass on.
    """
    import SimpleITK

    if like:
        header = _header(like)
        image = SimpleITK.GetImageFromArray(array.transpose(np.argsort(_axes(header))))
        image.SetSpacing(header.GetSpacing()[:3])
        if header.GetDimension() == 3:
            image.SetOrigin(header.GetOrigin())
            image.SetDirection(header.GetDirection())
    else:
        image = SimpleITK.GetImageFromArray(array)
        image.SetSpacing(np.nan_to_num(spacing or (1.0, 1.0, 1.0), nan=1).tolist()[::-1])
    with atomic(path) as draft:
        SimpleITK.WriteImage(image, str(draft))
