"""Heidelberg's `.vol` and `.e2e` files, through eyepy. Only pixels and spacing are taken."""

import math
import struct
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from octlib.data.formats.header import check_size
from octlib.data.types import Scan
from octlib.errors import OctlibError

_RADIAL = 5


def read(path: Path) -> Scan:
    if not find_spec("eyepy"):
        raise OctlibError(f"{path} is a Heidelberg file, which needs eyepy. Run: pip install eyepy")
    pixels, spacing = {".vol": _vol, ".e2e": _e2e}[path.suffix.lower()](path)
    return Scan(pixels[0] if len(pixels) == 1 else pixels, spacing)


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
        records = series[0].get_bscan_meta()
        if not records:
            raise OctlibError(
                f"{path} lacks the records that describe its B-scans, as one of only fundus pictures does. "
                "Export the OCT scan itself, as .e2e, .vol or XML."
            )
        meta = records[0]
        shape = series[0].n_bscans, meta["size_y"], meta["size_x"]
        check_size(path, shape, 2 * math.prod(shape), path.stat().st_size)
        # eyepy's own stack needs the patient's and the eye's records too
        slices = [one.get_bscan() for _, one in sorted(series[0].slices.items())]
        return from_e2e_intensity(np.array(slices, np.float32)), (math.nan, meta["scale_y"], math.nan)
