"""MetaImage, NIfTI and NRRD, through SimpleITK. Its arrays are (z, y, x), and its spacing (x, y, z)."""

import gzip
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from octlib.data.formats import segments
from octlib.data.formats.header import check_size, unit_mm
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.files import atomic

SUFFIXES = (".mhd", ".mha", ".nii", ".nii.gz", ".nrrd")
_MOST_COMPRESSION = 1100  # deflate cannot shrink anything further


def _check_path(path: Path) -> None:
    """SimpleITK would end the whole process at a path that is not UTF-8."""
    try:
        str(path.absolute()).encode()
    except UnicodeEncodeError:
        raise OctlibError(f"{path} is a volume whose path is not UTF-8. Rename it, or its folder.") from None


def _header(path: Path) -> Any:
    import SimpleITK

    _check_path(path)
    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _text(path: Path) -> str:
    """The start of a file, where MetaImage and NRRD have their header."""
    with path.open("rb") as file:
        return file.read(4096).decode(errors="replace")


def data_file(path: Path) -> Path:
    """The file that holds the pixels, which a MetaImage header may name."""
    named = re.search(r"ElementDataFile\s*=\s*(?!LOCAL)(\S.*)", _text(path))
    return path.parent / named[1].strip() if named else path


def _spacing_mm(header: Any) -> list[float]:
    """Along the array's axes. ITK applies NIfTI's unit, but not NRRD's."""
    spacing = header.GetSpacing()
    line = re.search(r"^(?:space )?units:(.*)", _text(Path(header.GetFileName())), re.MULTILINE)
    units = re.findall(r'"([^"]*)"', line[1])[-len(spacing) :] if line else []
    scales = [unit_mm(unit or "mm") for unit in units] or [1.0]
    return (np.array(spacing) * scales).tolist()[::-1]


def _bytes_described(header: Any) -> int:
    import SimpleITK

    pixels = math.prod(header.GetSize()) * header.GetNumberOfComponents()
    if header.HasMetaDataKey("vox_offset"):  # NIfTI, whose stored type may not be the one that is returned
        return int(float(header.GetMetaData("vox_offset"))) + pixels * int(header.GetMetaData("bitpix")) // 8
    return int(pixels * SimpleITK.Image([1, 1], header.GetPixelID()).GetSizeOfPixelComponent())


def _bytes_held(path: Path, enough: int) -> int:
    """An upper limit, exact where the format allows. ITK would fill a cut NIfTI file with zeros unasked."""
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as packed:
            return packed.seek(enough)
    deflated = re.search(r"CompressedData\s*=\s*True|encoding:\s*gz", _text(path), re.IGNORECASE)
    return data_file(path).stat().st_size * (_MOST_COMPRESSION if deflated else 1)


def _axes(header: Any) -> list[int]:
    """The array's axes in the order slices, depth, A-scans. Depth is the finest, and slices the coarsest.

    Where the spacing does not tell, the file's own order is kept. Axes of one pixel are left out.
    """
    spacing = _spacing_mm(header)
    axes = [axis for axis, side in enumerate(header.GetSize()[::-1]) if side > 1]
    if len(axes) == 3 and all(spacing[axis] < 1 for axis in axes):
        finest, second, _ = sorted(axes, key=spacing.__getitem__)
        depth = finest if spacing[finest] < 0.8 * spacing[second] else axes[1]
        slices, across = (axis for axis in axes if axis != depth)
        return (
            [across, depth, slices] if spacing[across] > 1.25 * spacing[slices] else [slices, depth, across]
        )
    return axes


def _image(path: Path, header: Any) -> Any:
    check_size(path, header.GetSize())
    described = _bytes_described(header)
    check_size(path, header.GetSize(), described, _bytes_held(path, described))
    return header.Execute()


def _array(image: Any, axes: list[int]) -> np.ndarray:
    import SimpleITK

    pixels = SimpleITK.GetArrayFromImage(image).squeeze()
    return np.ascontiguousarray(pixels.transpose(np.argsort(np.argsort(axes))))


def _check_grey(path: Path, header: Any) -> None:
    if header.GetNumberOfComponents() > 1:
        raise OctlibError(f"{path} has several values a pixel. Export it in grey.")


def read(path: Path) -> Scan:
    header = _header(path)
    _check_grey(path, header)
    image = _image(path, header)
    axes = _axes(header)
    spacing = _spacing_mm(header)
    return Scan(_array(image, axes), tuple(spacing[axis] for axis in axes))


def read_mask(path: Path, scan: Path | None) -> np.ndarray:
    """A mask on the grid of its `scan`, if that is in one of these formats too."""
    header = _header(path)
    if path.suffix.lower() != ".nrrd":
        _check_grey(path, header)
    image = segments.flattened(_image(path, header))
    if scan and scan.name.lower().endswith(SUFFIXES) and scan.is_file():
        grid = _header(scan)
        image = segments.placed(image, grid, path)
        if image.GetSize() == grid.GetSize():
            return _array(image, _axes(grid))
    return _array(image, _axes(header))


def as_stored(array: np.ndarray, like: Path) -> np.ndarray:
    """A volume whose axes are as `read` orders those of `like`, in that file's own order."""
    return array.transpose(np.argsort(_axes(_header(like))))


def write_nifti(array: np.ndarray, path: Path, spacing: tuple[float, ...] | None, like: Path | None) -> None:
    """Write a volume on the grid of `like`, a file of these formats, or else with `spacing` (1 if unknown).

    Only the geometry is taken from `like`, so none of its notes can pass on.
    """
    import SimpleITK

    _check_path(path)
    if like:
        header = _header(like)
        image = SimpleITK.GetImageFromArray(as_stored(array, like))
        image.SetSpacing(header.GetSpacing()[:3])
        if header.GetDimension() == 3:
            image.SetOrigin(header.GetOrigin())
            image.SetDirection(header.GetDirection())
    else:
        image = SimpleITK.GetImageFromArray(array)
        image.SetSpacing(np.nan_to_num(spacing or (1.0, 1.0, 1.0), nan=1).tolist()[::-1])
    with atomic(path) as draft:
        SimpleITK.WriteImage(image, str(draft))
