"""Volumes with no spacing: a picture for each slice, the pages of a TIFF, or a NumPy array."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from octlib.data.formats.header import check_size
from octlib.data.images import read_image
from octlib.errors import OctlibError

ReadPage = Callable[[Path, int | None], np.ndarray]


def read_slices(paths: Sequence[Path], read: ReadPage = read_image, pages: int = 0) -> np.ndarray:
    """Stack one picture from each file, or that many `pages` of a single file."""
    places: list[tuple[Path, int | None]] = [(paths[0], page) for page in range(pages)]
    places = places or [(path, None) for path in paths]
    slices = [read(*places[0])]
    check_size(paths[0] if pages else paths[0].parent, (len(places), *slices[0].shape))
    for path, page in places[1:]:
        slices.append(read(path, page))
        if slices[-1].shape != slices[0].shape:
            where = f"Page {page + 1} of {path}" if page else path
            raise OctlibError(
                f"{where} is not the size of the first slice, {paths[0].name}. Keep only the B-scans."
            )
    return np.stack(slices)


def read_array(path: Path) -> np.ndarray:
    """(rows, columns) or (slices, rows, columns). A last axis of 3 or 4 is colour."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    check_size(path, array.shape)
    if array.dtype.kind not in "buif":
        raise OctlibError(f"{path} holds {array.dtype}, not real numbers. Save the pixels alone.")
    array = np.array(array).squeeze()
    return array[..., :3].mean(axis=2, dtype=np.float32) if array.shape[2:] in ((3,), (4,)) else array
