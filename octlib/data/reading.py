"""Any supported file, or a folder of slices, as a scan. Training and prediction both read through here."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from octlib.data import images, labels
from octlib.data.formats import dicom, dicom_geometry, heidelberg, heidelberg_xml, itk, stacks, tiff
from octlib.data.formats.header import believable
from octlib.data.types import Scan
from octlib.data.walk import walk
from octlib.errors import OctlibError, Report, refuse

_READERS: dict[str, Callable[[Path], Scan]] = {
    **dict.fromkeys(itk.SUFFIXES, itk.read),
    **dict.fromkeys(dicom.SUFFIXES, dicom.read),
    **dict.fromkeys((".vol", ".e2e"), heidelberg.read),
    ".xml": heidelberg_xml.read,
    ".npy": lambda path: Scan(stacks.read_array(path)),
}
SUFFIXES = (*images.SUFFIXES, *_READERS)


def suffix(path: Path) -> str:
    """In lower case. Empty for what is no scan's suffix, as in a folder named `visit.2`."""
    name = path.name.lower()
    return next(filter(name.endswith, SUFFIXES), "")


def without_suffix(path: Path) -> Path:
    return path.with_name(path.name[: len(path.name) - len(suffix(path))] or path.name)


def format_of(path: Path) -> str:
    """A file's suffix, or DICOM's for a DICOM file that has none."""
    return suffix(path) or (".dcm" if dicom.is_dicom(path) else "")


def find_files(root: Path, suffixes: Sequence[str] = images.SUFFIXES) -> list[Path]:
    """Files below `root` in natural order, as `walk` lists them."""
    return [path for path in walk(root, refuse) if path.name.lower().endswith(tuple(suffixes))]


@dataclass(frozen=True)
class Listing:
    """The scans below a folder, and the files that are part of none."""

    scans: list[Path]
    skipped: list[Path]


def list_scans(root: Path, slices: bool = False, report: Report = refuse) -> Listing:
    """A DICOM series is one scan, named by its folder. With `slices`, so are the pictures of each folder."""
    files = walk(root, report)
    companions = {path: _companions(path) for path in files}
    parts = {part for found in companions.values() for part in found}
    folders = defaultdict(list)
    skipped = []
    for path in (path for path in files if path not in parts):
        if not format_of(path) or (suffix(path) == ".xml" and not companions[path]):
            skipped.append(path)
        else:
            folders[path.parent].append(path)
    scans = {}
    for folder, paths in folders.items():
        stacked = set(_slices_among(paths, slices))
        scans.update({path: folder if path in stacked else path for path in paths})
    return Listing(list(dict.fromkeys(scans[path] for path in files if path in scans)), skipped)


def _companions(path: Path) -> list[Path]:
    """The other files that hold a scan's pixels."""
    if suffix(path) == ".xml":
        return heidelberg_xml.pictures(path)
    if suffix(path) == ".mhd":
        with suppress(OSError):  # reading it says what is wrong
            return list({itk.data_file(path)} - {path})
    return []


def _slices_among(files: list[Path], slices: bool) -> list[Path]:
    """Those of a folder's files that are its volume. Unless `slices` says so, DICOM headers must."""
    series = dicom.series_among(_of_format(files, dicom.SUFFIXES))
    if len(series) == 1 and dicom_geometry.is_volume(list(series[0].values())):
        return list(series[0])
    if not slices:
        return []
    if pictures := _of_format(files, images.SUFFIXES):
        return [path for path in pictures if not tiff.is_stack(path)]
    return [path for one in series for path in one]


def _of_format(files: list[Path], suffixes: Sequence[str]) -> list[Path]:
    return [path for path in files if format_of(path) in suffixes]


def dicom_files(folder: Path) -> list[Path]:
    return _of_format(walk(folder, refuse, deep=False), dicom.SUFFIXES)


def files_of(path: Path) -> list[Path]:
    """Everything whose change would change a scan or a mask."""
    return [path, *(walk(path, refuse, deep=False) if path.is_dir() else _companions(path))]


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
            f"{path} cannot be read as {format_of(path) or 'a scan'} ({type(error).__name__}). It may be "
            "damaged, or compressed in an unusual way. Export it again, uncompressed."
        ) from error


def read_scan(path: Path | str) -> Scan:
    """Grey pixels as (rows, columns) or (slices, depth, A-scans), with the spacing that the file gives."""
    path = Path(path)
    with _naming(path):
        if path.is_dir():
            scan = _folder(path, images.as_pixels)
        elif format_of(path) in _READERS:
            scan = _other_format(path)
        else:
            scan = Scan(stacks.read_file(path, images.as_pixels), tiff.spacing(path))
        return Scan(scan.pixels, scan.spacing_mm and believable(scan.spacing_mm, scan.pixels.shape))


def read_mask(path: Path, scan: Path | None = None) -> np.ndarray:
    """A mask's label values, as in `octlib.data.labels`, on the grid of the `scan` that it belongs to."""
    with _naming(path):
        if path.is_dir():
            return _folder(path, labels.from_picture).pixels
        if format_of(path) not in _READERS:
            return stacks.read_file(path, labels.from_picture)
        numbers = itk.read_mask(path, scan) if suffix(path) in itk.SUFFIXES else _other_format(path).pixels
        return labels.from_numbers(numbers, path)


def _folder(folder: Path, convert: images.Convert) -> Scan:
    files = walk(folder, refuse, deep=False)
    pictures = _of_format(files, images.SUFFIXES)
    if pictures and not _slices_among(files, slices=False):
        stack = stacks.read_slices(pictures, convert)
        return Scan(stack[0] if len(stack) == 1 else stack, tiff.spacing(pictures[0]))
    if series := _of_format(files, dicom.SUFFIXES):
        return dicom.read_series(folder, series)
    raise OctlibError(f"{folder} holds no pictures or DICOM files. A volume's folder has one for each slice.")


def _other_format(path: Path) -> Scan:
    scan = _READERS[format_of(path)](path)
    images.check_finite(scan.pixels, path)
    return scan
