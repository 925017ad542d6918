"""Image files as grey pixels, and mask files as label values."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from octlib.errors import OctlibError

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif")
MAX_PIXELS = 64_000_000
MAX_LABELS = 32


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF", "GIF")) as image:
            yield image
    except FileNotFoundError:
        raise OctlibError(f"{path} does not exist. Correct the path, or restore the file.") from None
    except Image.DecompressionBombError:
        raise OctlibError(f"{path} has over {MAX_PIXELS:,} pixels. Crop or shrink it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise OctlibError(f"{path} cannot be read ({error}). Export it again as PNG or TIFF.") from None


def pages(path: Path) -> int:
    """The pictures in a TIFF file. Any other file counts as one."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return 1
    with _opened(path) as image:
        return int(getattr(image, "n_frames", 1))


def open_image(path: Path, page: int | None = None) -> Image.Image:
    """Decode a file's only picture, or one page. One that is too large is refused on its header alone."""
    with _opened(path) as image:
        if page is None and (count := getattr(image, "n_frames", 1)) > 1 and image.format != "MPO":
            raise OctlibError(f"{path} holds {count} pictures. Save each as a file of its own.")
        image.seek(page or 0)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        return image


def check_finite(pixels: np.ndarray, path: Path) -> None:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise OctlibError(f"{path} has NaN or infinite pixels. Replace them with the background's value.")


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def read_image(path: Path, page: int | None = None) -> np.ndarray:
    """Grey pixels, at the file's bit depth. Colour becomes luma."""
    image = open_image(path, page)
    pixels = np.asarray(image if _is_deep(image) else image.convert("L"))
    check_finite(pixels, path)
    return pixels


def read_labels(path: Path, page: int | None = None) -> np.ndarray:
    """A mask's label values, with 0 for background.

    A value is a grey level, a palette index, or 0xRRGGBB + 2**24 for a colour. Transparent pixels are
    background. A JPEG cannot hold exact values, so it is one label, 255, wherever it is bright.
    """
    image = open_image(path, page)
    if image.format == "JPEG":
        bright = np.asarray(image.convert("RGB")).max(axis=2)
        return np.where(bright > max(int(bright.max()) // 2, 31), 255, 0)
    if _is_deep(image) or image.mode == "L":
        labels = np.asarray(image)
    else:
        red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), 2, 0)
        labels = np.where((red == green) & (green == blue), red, 1 << 24 | red << 16 | green << 8 | blue)
        if alpha.any() and not alpha.all():
            labels = (alpha > 0) * (labels if labels[alpha > 0].any() else 255)
        elif image.mode == "P" and not np.asarray(image)[labels == 0].any():
            labels = np.asarray(image)  # unless black has another index than 0, the indices are the labels
    return whole_numbers(labels, path)


def whole_numbers(labels: np.ndarray, path: Path) -> np.ndarray:
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise OctlibError(f"{path} holds fractions, not labels. Threshold it and save whole numbers.")
    return labels


def label_values(labels: np.ndarray, path: Path) -> list[int]:
    """The foreground values of a mask."""
    values = np.unique(labels[labels != 0])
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
