"""What to believe of a stated size or spacing."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from octlib.errors import OctlibError

MAX_VOXELS = 1_000_000_000
LARGEST_PIXEL_MM = 0.5
UNKNOWN = "unknown"
_WIDEST_FIELD_MM = 40
_NARROWEST_FIELD_MM = 1.5
_FINEST_CROP_MM = 0.005
_PRINT_DPI = (72, 96, 100, 120, 144, 150, 200, 240, 300, 400, 600, 1200, 2400)
_UNITS_MM = {
    "nm": 1e-6,
    **dict.fromkeys(("um", "\u00b5m", "\u03bcm", "\\u00b5m", "micron", "micrometer", "micrometre"), 1e-3),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1.0),
    "cm": 10.0,
    **dict.fromkeys(("m", "meter", "metre"), 1000.0),
}


def check_size(path: Path, shape: Sequence[int], described: int = 0, held: int = 0) -> None:
    """Refuse, unread, what is no scan, is too large, or describes more bytes than it holds."""
    sides = [side for side in shape if side != 1]
    if len(sides) not in (2, 3) or min(sides) < 1:
        raise OctlibError(f"{path} has the shape {tuple(shape)}. Export one image, or one volume.")
    if math.prod(shape) > MAX_VOXELS:
        raise OctlibError(f"{path} has over {MAX_VOXELS:,} pixels. Crop or shrink it.")
    if described > held:
        raise OctlibError(
            f"{path} describes {described:,} bytes of pixels, but holds at most {held:,}. Copy it again."
        )


def unit_mm(unit: str) -> float:
    """The length of a header's unit. NaN for one that measures no eye, such as inches or pixels."""
    return _UNITS_MM.get(unit.strip().lower().removesuffix("s"), math.nan)


def believable(spacing: Sequence[float], shape: Sequence[int]) -> tuple[float, ...] | None:
    """A header's spacing for pixels of this shape, less what no retinal scan has."""
    sizes = _pixel_sizes(spacing[-len(shape) :])
    if len(shape) == 3 and _is_no_field(sizes[0], shape[0]):
        sizes[0] = math.nan
    too_high = sizes[-2] * shape[-2] > _WIDEST_FIELD_MM
    for_print = all(round(25.4 / size, 1) in _PRINT_DPI for size in sizes[-2:])
    if too_high or for_print or _is_no_field(sizes[-1], shape[-1]) or all(map(math.isnan, sizes)):
        return None
    return tuple(sizes)


def _pixel_sizes(spacing: Sequence[float]) -> list[float]:
    """With NaN for the 0 or 1 that programs write when they do not know."""
    limits = (1, LARGEST_PIXEL_MM, LARGEST_PIXEL_MM)[-len(spacing) :]
    return [float(s) if 0 < s < limit else math.nan for s, limit in zip(spacing, limits, strict=True)]


def _is_no_field(size: float, count: int) -> bool:
    """Wider than a retina, or narrow with pixels too fine for a crop of a real scan."""
    field = size * count
    return field > _WIDEST_FIELD_MM or (field < _NARROWEST_FIELD_MM and size < _FINEST_CROP_MM)


def slice_distance(places: np.ndarray) -> float:
    """The step between slices, from one or more points on each: (slices, points, coordinates).

    NaN unless all steps are alike, which they are not in a radial scan or where a slice is missing.
    """
    steps = np.diff(places, axis=0).reshape(-1, places.shape[-1])
    distance = float(np.linalg.norm(steps, axis=1).mean())
    strays = np.linalg.norm(steps - steps.mean(axis=0), axis=1)
    return distance if (strays <= 0.3 * distance).all() else math.nan


def parse_spacing(text: str, where: str) -> tuple[float, ...]:
    """Millimetres a pixel: one number; one between rows and one between columns; or slices, rows, columns.

    The word "unknown" gives NaN for its axis.
    """
    words = re.split(r"\s*[x\u00d7]\s*|\s+", text.lower().replace("mm", "").strip())
    words *= 2 if len(words) == 1 else 1
    with suppress(ValueError):
        sizes = _pixel_sizes([0 if word == UNKNOWN else float(word.replace(",", ".")) for word in words])
        if sum(map(math.isnan, sizes)) == words.count(UNKNOWN) < len(words):
            return tuple(sizes)
    raise OctlibError(
        f"{where}: spacing '{text}' is not a pixel size in mm. Write one number, such as 0.0094; the row and "
        "column spacing, such as 0.0039x0.0117 or 0.0039xunknown; or for a volume, 0.12x0.0039x0.0117."
    )
