"""Heidelberg's `.vol`, `.e2e` and XML exports, through eyepy. Only pixels and spacing are taken."""

import math
import struct
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from octlib.data.formats.header import believable, check_size
from octlib.data.types import Scan
from octlib.errors import OctlibError

_RADIAL = 5


def read(path: Path) -> Scan:
    if not find_spec("eyepy"):
        raise OctlibError(f"{path} is a Heidelberg file, which needs eyepy. Run: pip install eyepy")
    pixels, spacing = {".vol": _vol, ".e2e": _e2e, ".xml": _xml}[path.suffix.lower()](path)
    pixels = pixels[0] if len(pixels) == 1 else pixels
    return Scan(pixels, believable(spacing[-pixels.ndim :]))


def _vol(path: Path) -> tuple[np.ndarray, tuple[float, ...]]:
    """eyepy's importer refuses circular scans, so the B-scans come from its parser."""
    from eyepy.core.utils import from_vol_intensity
    from eyepy.io.he import HeVolReader

    with path.open("rb") as file:
        shape = struct.unpack("<12x3I", file.read(24))
    check_size(path, shape, 4 * math.prod(shape), path.stat().st_size)
    parsed = HeVolReader(path).parsed_file
    between = math.nan if parsed.scan_pattern == _RADIAL else parsed.distance
    pixels = np.stack([from_vol_intensity(b_scan.data.copy()) for b_scan in parsed.bscans])
    return pixels, (between, parsed.scale_y, parsed.scale_x)


def _e2e(path: Path) -> tuple[np.ndarray, tuple[float, ...]]:
    """The format holds no spacing along or between B-scans."""
    from eyepy.core.utils import from_e2e_intensity
    from eyepy.io.he import HeE2eReader

    with HeE2eReader(path) as reader:
        series = [one for one in reader.series if one.n_bscans]
        if len(series) != 1:
            raise OctlibError(f"{path} holds {len(series)} OCT scans, not one. Export each again on its own.")
        meta = series[0].get_bscan_meta()[0]
        shape = series[0].n_bscans, meta["size_y"], meta["size_x"]
        check_size(path, shape, 2 * math.prod(shape), path.stat().st_size)
        return from_e2e_intensity(series[0].get_bscans()), (math.nan, meta["scale_y"], math.nan)


def xml_pictures(path: Path) -> list[Path]:
    """The B-scans and then the fundus picture of an XML export. Empty for any other XML file."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError:
        return []
    kinds = (
        root.findall(f".//ImageType[Type='{kind}']../ImageData/ExamURL") for kind in ("OCT", "LOCALIZER")
    )
    return [path.with_name((url.text or "").split("\\")[-1]) for urls in kinds for url in urls]


def _xml(path: Path) -> tuple[np.ndarray, tuple[float, ...]]:
    from eyepy.io.he import HeXmlReader
    from eyepy.io.utils import get_bscan_spacing

    from octlib.data.formats.stacks import read_slices

    reader = HeXmlReader(path)
    values = reader.parsed_values
    between = get_bscan_spacing(reader.bscan_meta) if values["n_bscans"] > 1 else math.nan
    return read_slices(xml_pictures(path)[: values["n_bscans"]]), (
        between,
        values["scale_y"],
        values["scale_x"],
    )
