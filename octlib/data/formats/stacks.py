"""Volumes made of pictures, as files or as the pages of a TIFF, and NumPy arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from octlib.data.formats.header import check_size
from octlib.data.images import Convert, as_pixels, read_pages, read_picture
from octlib.errors import OctlibError


def read_slices(paths: Sequence[Path], convert: Convert = as_pixels) -> np.ndarray:
    """Stack one picture from each file."""
    first = read_picture(paths[0], convert)
    check_size(paths[0].parent, (len(paths), *first.shape))
    slices = [first]
    for path in paths[1:]:
        slices.append(read_picture(path, convert))
        _check_alike(slices[-1], first, str(path))
    return np.stack(slices)


def read_file(path: Path, convert: Convert) -> np.ndarray:
    """A file's picture, or the stack of its pages."""
    pages = read_pages(path, convert)
    for number, page in enumerate(pages, start=1):
        _check_alike(page, pages[0], f"Page {number} of {path}")
    return np.stack(pages) if len(pages) > 1 else pages[0]


def _check_alike(image: np.ndarray, first: np.ndarray, where: str) -> None:
    if image.shape != first.shape:
        raise OctlibError(f"{where} is not the size of the first slice. Keep only the B-scans.")


def read_array(path: Path) -> np.ndarray:
    """(rows, columns) or (slices, rows, columns). A last axis of 3 or 4 is colour."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    check_size(path, array.shape)
    if array.dtype.kind not in "buif":
        raise OctlibError(f"{path} holds {array.dtype}, not real numbers. Save the pixels alone.")
    array = np.array(array).squeeze()
    return array[..., :3].mean(axis=2, dtype=np.float32) if array.shape[2:] in ((3,), (4,)) else array
