"""Decoded pictures: Pillow's own, and arrays for the bit depths that Pillow would cut short."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

Picture = Image.Image | np.ndarray
"""An array is (rows, columns), or (rows, columns, 3 or 4) for RGB and RGBA."""

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
GREYS = np.repeat(np.arange(256), 3).reshape(256, 3)
INVERTING_PALETTE = GREYS[::-1].ravel().tolist()


def is_deep(image: Image.Image) -> bool:
    """Whether it is grey, of more than 8 bits."""
    return image.mode.startswith(("I", "F"))


def grey(picture: Picture) -> np.ndarray:
    """Grey pixels, at the picture's bit depth. Colour becomes luma."""
    if isinstance(picture, Image.Image):
        return np.asarray(picture if is_deep(picture) or picture.mode == "L" else picture.convert("L"))
    if picture.ndim == 2:
        return picture
    luma = picture[..., :3] @ LUMA
    return luma if picture.dtype.kind == "f" else np.rint(luma).astype(picture.dtype)


def with_palette(indices: np.ndarray, colours: ArrayLike) -> Image.Image:
    """`colours` has the red, green and blue of each index in turn."""
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    """As viewers show a picture with this EXIF or TIFF orientation, from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return np.ascontiguousarray(samples)


def through_opencv(path: Path) -> list[np.ndarray]:
    """Every page at its full depth. OpenCV turns a TIFF upright, but not a PNG."""
    import cv2

    decoded, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if not decoded:
        raise ValueError("its pixels cannot be decoded")
    return [page if page.ndim == 2 else page[..., [2, 1, 0, 3][: page.shape[2]]] for page in pages]
