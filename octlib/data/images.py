"""Image files as grey pixels, and mask files as label values."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from octlib.data.formats import tiff
from octlib.data.formats.decoded import Picture, grey, through_opencv, upright
from octlib.data.labels import from_picture
from octlib.errors import OctlibError

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif")
MAX_PIXELS = 64_000_000
MAX_LABELS = 32
_PNG_BIT_DEPTH = 24  # its place in the file

Convert = Callable[[Picture, Path], np.ndarray]
"""`as_pixels` for a scan, or `labels.from_picture` for a mask."""


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise OctlibError(f"{path} does not exist. Correct the path, or restore the file.") from None
    except Image.DecompressionBombError:
        raise OctlibError(f"{path} has over {MAX_PIXELS:,} pixels. Crop or shrink it.") from None
    except (OSError, SyntaxError, ValueError, LookupError, struct.error) as error:
        raise OctlibError(f"{path} cannot be read ({error}). Export it again as PNG or TIFF.") from None


def open_image(path: Path) -> Image.Image:
    """Decode a file's only picture, as stored. One that is too large is refused on its header alone."""
    with _explained(path), Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF", "GIF")) as image:
        if image.format != "MPO":
            _check_single(path, getattr(image, "n_frames", 1))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        return image


def _check_single(path: Path, count: int) -> None:
    if count > 1:
        raise OctlibError(f"{path} holds {count} pictures. Save each as a file of its own.")


def read_pages(path: Path, convert: Convert) -> list[np.ndarray]:
    """A TIFF's slices or any other file's one picture, turned as viewers show them."""
    with _explained(path):
        if tiff.is_tiff(path):
            return [convert(picture, path) for picture in tiff.pictures(path, MAX_PIXELS)]
        image = open_image(path)
        if _is_deep_colour(image, path):
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            return [convert(upright(through_opencv(path)[0], orientation), path)]
        ImageOps.exif_transpose(image, in_place=True)
        return [convert(image, path)]


def _is_deep_colour(image: Image.Image, path: Path) -> bool:
    """Of a 16-bit colour PNG, Pillow keeps only the upper 8 bits."""
    if image.format != "PNG" or image.mode not in ("RGB", "RGBA"):
        return False
    with path.open("rb") as file:
        return file.read(_PNG_BIT_DEPTH + 1)[-1] == 16


def read_picture(path: Path, convert: Convert) -> np.ndarray:
    pages = read_pages(path, convert)
    _check_single(path, len(pages))
    return pages[0]


def check_finite(pixels: np.ndarray, path: Path) -> None:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise OctlibError(f"{path} has NaN or infinite pixels. Replace them with the background's value.")


def as_pixels(picture: Picture, path: Path) -> np.ndarray:
    pixels = grey(picture)
    check_finite(pixels, path)
    return pixels


def read_image(path: Path) -> np.ndarray:
    """Grey pixels, at the file's bit depth. Colour becomes luma."""
    return read_picture(path, as_pixels)


def read_labels(path: Path) -> np.ndarray:
    """A mask's label values, with 0 for background."""
    return read_picture(path, from_picture)


def label_values(labels: np.ndarray, path: Path) -> list[int]:
    """The foreground values of a mask."""
    marked = labels[labels != 0]
    values = marked[:1] if (marked == marked[:1]).all() else np.unique(marked)  # one value needs no sorting
    if len(values) > MAX_LABELS:
        raise OctlibError(
            f"{path} has {len(values)} different values, so it is a picture or a smoothly resized mask. "
            "Save the mask with one value for each class, and resize it only by nearest neighbour."
        )
    return [int(value) for value in values]


def binary(labels: np.ndarray, path: Path) -> np.ndarray:
    """A mask of one class, whatever value marks it."""
    if len(values := label_values(labels, path)) > 1:
        raise OctlibError(f"{path} should mark one class, but has the values {values}. Save it with one.")
    return labels != 0
