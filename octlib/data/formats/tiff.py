"""TIFF files. tifffile knows their layouts and ImageJ's notes, and Pillow their many compressions."""

import io
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from octlib.data.formats.decoded import INVERTING_PALETTE, Picture, through_opencv, upright, with_palette
from octlib.data.formats.header import check_size, unit_mm
from octlib.errors import OctlibError

_WHITE_IS_ZERO = 0
_PALETTE = 3


def is_tiff(path: Path) -> bool:
    """A picture that is only named like one is left to Pillow."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    with path.open("rb") as file:
        return file.read(2) in (b"II", b"MM")


def is_stack(path: Path) -> bool:
    """Whether a picture is a TIFF of several slices. A damaged one is not: reading it says why."""
    try:
        if not is_tiff(path):
            return False
        import tifffile

        with tifffile.TiffFile(path) as file:
            return len(_full_pages(file)) > 1 or file.series[0].is_truncated
    except Exception:
        return False


def spacing(path: Path) -> tuple[float, ...] | None:
    """ImageJ's, in mm between slices, rows and columns. Any other TIFF's resolution is a printer's."""
    if not is_tiff(path):
        return None
    import tifffile

    with tifffile.TiffFile(path) as file:
        notes = file.imagej_metadata or {}
        if "unit" not in notes:
            return None
        across, down = file.pages.first.resolution  # pixels in a unit
    sizes = {
        "zunit": notes.get("spacing", math.nan),
        "yunit": 1 / (down or math.nan),
        "unit": 1 / (across or math.nan),
    }
    return tuple(size * unit_mm(str(notes.get(axis, notes["unit"]))) for axis, size in sizes.items())


def pictures(path: Path, max_pixels: int) -> Iterator[Picture]:
    """Each slice in turn, in one pass over the file."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        pages = _full_pages(file)
        first = pages[0]
        if any(page.imagelength * page.imagewidth > max_pixels for page in pages):
            raise Image.DecompressionBombError
        one_directory = len(pages) == 1 and file.series[0].is_truncated  # as ImageJ writes large stacks
        count = file.series[0].size // first.size if one_directory else len(pages)
        check_size(path, (count, first.imagelength, first.imagewidth))
        _check_no_hyperstack(path, file, pages)
        _check_whole(path, file, count)
        if one_directory:
            yield from (_picture(samples, first) for samples in file.asarray().reshape(-1, *first.shape))
        elif _suits_pillow(first):
            yield from _through_pillow(path, pages, file.tiff.offsetformat)
        elif first.compression in tifffile.TIFF.DECOMPRESSORS:
            yield from (_picture(page.asarray(), page) for page in pages)
        else:
            decoded = through_opencv(path)
            yield from (decoded[page.index] for page in pages)


def _full_pages(file: Any) -> list[Any]:
    """The pages that are not thumbnails."""
    if not file.pages:
        raise ValueError("it has no pages")
    file.pages.cache = True
    return [page for page in file.pages if not page.is_reduced] or [file.pages.first]


def _check_no_hyperstack(path: Path, file: Any, pages: list[Any]) -> None:
    if len(pages) > 1 and pages[1].is_shaped:  # a series for each page, which tifffile is slow to list
        return
    notes = file.imagej_metadata or {}
    series = file.series[0]
    sides = zip(series.axes, series.shape, strict=True)
    stacked = [axis for axis, side in sides if side > 1 and axis not in "YXS"]
    if len(stacked) > 1 or (stacked == ["C"] and notes.get("mode") in ("composite", "color")):
        raise OctlibError(
            f"{path} is a hyperstack: its pages are channels or time points, not just slices. Save one "
            "channel of one time point (in ImageJ, Image > Duplicate)."
        )


def _check_whole(path: Path, file: Any, count: int) -> None:
    """tifffile would end a cut file at its last whole page."""
    file.filehandle.seek(file.pages.next_page_offset)
    leads_nowhere = any(file.filehandle.read(file.tiff.offsetsize))
    if leads_nowhere or count < (file.imagej_metadata or {}).get("images", 1):
        raise OctlibError(f"{path} is cut short, and has lost slices. Copy it again.")


def _suits_pillow(page: Any) -> bool:
    """Pillow cuts deep colour to 8 bits, and has no 64-bit pixels."""
    if page.samplesperpixel > 1:
        return bool(page.dtype.itemsize == 1)
    return page.dtype.name in ("bool", "uint8", "uint16", "int16", "int32", "float32")


def _through_pillow(path: Path, pages: list[Any], offset_format: str) -> Iterator[Picture]:
    """A copy's header is pointed at each page in turn. To seek one, Pillow's libtiff would count them all."""
    copy = io.BytesIO(path.read_bytes())
    for page in pages:
        copy.seek(struct.calcsize(offset_format))  # where the header holds the first page's offset
        copy.write(struct.pack(offset_format, page.offset))
        image = Image.open(copy, formats=["TIFF"])
        image.load()
        if page.photometric == _WHITE_IS_ZERO and image.mode in ("1", "L"):
            yield with_palette(255 - np.asarray(image.convert("L")), INVERTING_PALETTE)
        else:
            yield image


def _picture(samples: np.ndarray, page: Any) -> Picture:
    """A page's stored samples, as Pillow would have given them."""
    if "S" in page.axes:
        samples = np.moveaxis(samples, page.axes.index("S"), -1)
    if page.samplesperpixel == 2:  # grey and alpha
        samples = samples[..., [0, 0, 0, 1]]
    samples = upright(samples, page.tags.valueof("Orientation", 1))
    if samples.dtype != np.uint8:
        return samples
    if page.photometric == _PALETTE:
        return with_palette(samples, page.colormap.T >> 8)
    if page.photometric == _WHITE_IS_ZERO:
        return with_palette(samples, INVERTING_PALETTE)
    return Image.fromarray(samples)
