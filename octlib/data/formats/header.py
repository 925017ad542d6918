"""What to believe of a stated size or spacing."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from octlib.errors import OctlibError

MAX_VOXELS = 1_000_000_000
LARGEST_PIXEL_MM = 0.5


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


def believable(spacing: Sequence[float]) -> tuple[float, ...] | None:
    """Programs write 0 or 1 for a spacing that they do not know. No retinal scan has such pixels."""
    limits = (1, LARGEST_PIXEL_MM, LARGEST_PIXEL_MM)[-len(spacing) :]
    sizes = [float(s) if 0 < s < limit else math.nan for s, limit in zip(spacing, limits, strict=True)]
    return None if all(map(math.isnan, sizes)) else tuple(sizes)


def parse_spacing(text: str, where: str) -> tuple[float, ...]:
    """Millimetres a pixel: one number; one between rows and one between columns; or slices, rows, columns."""
    try:
        words = re.split(r"\s*[x\u00d7]\s*|\s+", text.lower().replace("mm", "").strip())
        sizes = tuple(float(word.replace(",", ".")) for word in words)
    except ValueError:
        sizes = (math.nan,)
    sizes *= 2 if len(sizes) == 1 else 1
    if len(sizes) > 3 or believable(sizes) != sizes:
        raise OctlibError(
            f"{where}: spacing '{text}' is not a pixel size in mm. Write one number, such as 0.0094; the row "
            "and column spacing, such as 0.0039x0.0117; or for a volume, 0.12x0.0039x0.0117."
        )
    return sizes
