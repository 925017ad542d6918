"""Retinal thickness, from the ILM to Bruch's membrane, and its means in the sectors of the ETDRS grid."""

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter1d

HALF_RPE_MM = 0.009
"""From the middle of the bright band of the RPE to its lower edge, where Bruch's membrane lies."""
RINGS_MM = {"inner": (0.5, 1.5), "outer": (1.5, 3.0)}
SIDES = ("first", "right", "last", "left")
"""Towards the first slice, the right of the B-scans, the last slice, and their left."""
LEAST_COVERED = 0.9
WHOLE_SCAN = "scan"
_GRID_MM = 0.02


def bruchs_membrane(rpe: np.ndarray, lifted: np.ndarray, row_mm: float) -> np.ndarray:
    """Its row in each column of a B-scan, from the RPE's and a mask of what lifts the RPE off it.

    It is the RPE's lower edge. Under drusen or a PED it goes on in the curve that it has beside them.
    """
    columns = np.linspace(-1, 1, len(rpe))
    edge = rpe + HALF_RPE_MM / row_mm
    attached = ~binary_dilation(lifted.any(axis=0), iterations=1 + len(rpe) // 100)
    if attached.mean() < 0.1:
        floor = len(lifted) - lifted[::-1].argmax(axis=0)
        return gaussian_filter1d(np.where(lifted.any(axis=0), floor, edge), len(rpe) / 100)
    curve = np.polyval(np.polyfit(columns[attached], edge[attached], 2), columns)
    return np.maximum(edge, curve + np.interp(columns, columns[attached], (edge - curve)[attached]))


def sector_means(thickness: np.ndarray, spacing_mm: tuple[float, float]) -> dict[str, float]:
    """Of a (slices, columns) map, about its centre. NaN for a sector that the scan does not nearly cover.

    Without both spacings there are no sectors, and only the whole scan's mean.
    """
    if not np.isfinite(spacing_mm).all():
        return {WHOLE_SCAN: float(thickness.mean())}
    steps = np.arange(-3, 3, _GRID_MM) + _GRID_MM / 2
    down, across = np.meshgrid(steps, steps, indexing="ij")
    slices = np.floor(down / spacing_mm[0] + thickness.shape[0] / 2).astype(int) + 1
    columns = np.floor(across / spacing_mm[1] + thickness.shape[1] / 2).astype(int) + 1
    padded = np.pad(thickness.astype(float), 1, constant_values=np.nan)
    values = padded[slices.clip(0, padded.shape[0] - 1), columns.clip(0, padded.shape[1] - 1)]

    radius = np.hypot(down, across)
    side = np.rint(np.arctan2(across, -down) / (np.pi / 2)) % 4
    sectors = {"central": radius < 0.5}
    for ring, (inner, outer) in RINGS_MM.items():
        for number, name in enumerate(SIDES):
            sectors[f"{ring}_{name}"] = (inner <= radius) & (radius < outer) & (side == number)
    return {
        name: float(np.nanmean(values[inside]))
        if np.isfinite(values[inside]).mean() >= LEAST_COVERED
        else np.nan
        for name, inside in sectors.items()
    }


def anatomical(sector: str, eye: str = "", first_slice: str = "") -> str:
    """A sector's name in the eye, as far as it is known, for B-scans that are horizontal and unmirrored.

    Args:
        eye: "OD" or "OS".
        first_slice: "superior" or "inferior".
    """
    names = {
        "OD": {"left": "temporal", "right": "nasal"},
        "OS": {"left": "nasal", "right": "temporal"},
        "superior": {"first": "superior", "last": "inferior"},
        "inferior": {"first": "inferior", "last": "superior"},
    }
    known = names.get(eye, {}) | names.get(first_slice, {})
    return "_".join(known.get(word, word) for word in sector.split("_"))
