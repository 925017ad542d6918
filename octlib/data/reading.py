"""Any supported file, or a folder of slices, as a scan. Training and prediction both read through here."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from octlib.data import images
from octlib.data.formats import dicom, heidelberg, itk, stacks
from octlib.data.types import Scan
from octlib.errors import OctlibError

_READERS: dict[str, Callable[[Path], Scan]] = {
    **dict.fromkeys(itk.SUFFIXES, itk.read),
    **dict.fromkeys((".dcm", ".dicom"), dicom.read),
    **dict.fromkeys((".vol", ".e2e", ".xml"), heidelberg.read),
    ".npy": lambda path: Scan(stacks.read_array(path)),
}
SUFFIXES = (*images.SUFFIXES, *_READERS)


def suffix(path: Path) -> str:
    """In lower case. Empty for what is no scan's suffix, as in a folder named `visit.2`."""
    return next((ending for ending in SUFFIXES if path.name.lower().endswith(ending)), "")


def without_suffix(path: Path) -> Path:
    return path.with_name(path.name[: len(path.name) - len(suffix(path))] or path.name)


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which 2.tif precedes 10.tif."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).lower()))
    ]


def find_files(root: Path, suffixes: Sequence[str] = images.SUFFIXES, pattern: str = "**/*") -> list[Path]:
    """Files below `root` in natural order, less hidden files and what macOS adds to archives."""
    found = (p for p in root.glob(pattern) if p.name.lower().endswith(tuple(suffixes)) and not p.is_dir())
    kept = (p for p in found if not any(x.startswith((".", "__MACOSX")) for x in p.relative_to(root).parts))
    return sorted(kept, key=natural_order)


def find_scans(root: Path, slices: bool = False) -> list[Path]:
    """The scans below a folder. With `slices`, the pictures of each folder together are one volume."""
    files = find_files(root, SUFFIXES)
    exports = {path: heidelberg.xml_pictures(path) for path in files if suffix(path) == ".xml"}
    parts = {picture for pictures in exports.values() for picture in pictures}
    files = [path for path in files if path not in parts and exports.get(path, True)]
    if slices:
        files = [p.parent if suffix(p) in images.SUFFIXES and images.pages(p) == 1 else p for p in files]
    return list(dict.fromkeys(files))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Each library fails in its own ways. Its words could quote a header, so only their kind is kept."""
    if not path.exists():
        raise OctlibError(f"{path} does not exist. Correct the path, or restore the file.")
    try:
        yield
    except OctlibError:
        raise
    except FileNotFoundError as error:
        raise OctlibError(
            f"{path} needs {error.filename}, which is missing. Copy the two together."
        ) from None
    except Exception as error:
        raise OctlibError(
            f"{path} cannot be read as {suffix(path)} ({type(error).__name__}). It may be damaged, or "
            "compressed in an unusual way. Export it again, uncompressed."
        ) from error


def _pictures(path: Path, read: stacks.ReadPage) -> np.ndarray:
    if path.is_dir():
        if not (files := find_files(path, pattern="*")):
            raise OctlibError(f"{path} holds no pictures. A volume's folder has one for each slice.")
        stack = stacks.read_slices(files, read)
        return stack[0] if len(stack) == 1 else stack
    pages = images.pages(path)
    return stacks.read_slices([path], read, pages) if pages > 1 else read(path, None)


def read_scan(path: Path | str) -> Scan:
    """Grey pixels as (rows, columns) or (slices, depth, A-scans), with the spacing that the file gives."""
    path = Path(path)
    with _naming(path):
        if path.is_dir() or suffix(path) not in _READERS:
            return Scan(_pictures(path, images.read_image))
        return _remembered(path, None)


def _remembered(path: Path, like: Path | None) -> Scan:
    """A volume and its mask are often read once for each of their slices."""
    files = (file.stat() for file in (path, path.with_suffix(".raw")) if file.exists())
    return _read(path.absolute(), like, tuple((file.st_mtime_ns, file.st_size) for file in files))


@lru_cache(2)
def _read(path: Path, like: Path | None, version: tuple[tuple[int, int], ...]) -> Scan:
    scan = itk.read(path, like) if suffix(path) in itk.SUFFIXES else _READERS[suffix(path)](path)
    images.check_finite(scan.pixels, path)
    scan.pixels.flags.writeable = False
    return scan


def read_mask(path: Path, scan: Path | None = None) -> np.ndarray:
    """A mask's label values, as in `images.read_labels`, with the axes of the `scan` that it belongs to."""
    with _naming(path):
        if path.is_dir() or suffix(path) not in _READERS:
            return _pictures(path, images.read_labels)
        return images.whole_numbers(_remembered(path, scan).pixels, path)
