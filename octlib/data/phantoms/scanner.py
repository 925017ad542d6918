"""What an OCT scanner makes of a synthetic eye."""

from dataclasses import dataclass, replace

import numpy as np

from octlib.data.phantoms.eye import INDEX, LAYERS, Eye
from octlib.data.phantoms.noise import blur, clouds, to_bytes
from octlib.data.types import Scan

FLUIDS = ("IRF", "SRF", "PED")


@dataclass(frozen=True)
class Scanner:
    """A device's geometry, as in the RETOUCH challenge, and its look.

    Attributes:
        shape, extent_mm: across B-scans, in depth and along a B-scan.
        speckle: multiplicative noise, low where the device averages frames.
        floor: the brightness of empty space.
        motion_mm: the SD of the eye's movement in depth from one B-scan to the next.
    """

    name: str
    shape: tuple[int, int, int]
    extent_mm: tuple[float, float, float]
    speckle: float
    floor: float
    gain: float
    motion_mm: float

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        return tuple(extent / side for extent, side in zip(self.extent_mm, self.shape, strict=True))

    def sampling(self, shape: tuple[int, int, int]) -> "Scanner":
        """The same field and look on another grid."""
        return replace(self, shape=shape)


CIRRUS = Scanner("Cirrus", (128, 1024, 512), (6.0, 2.0, 6.0), 0.42, 0.15, 0.72, 0.008)
SPECTRALIS = Scanner("Spectralis", (49, 496, 512), (5.9, 1.92, 5.8), 0.2, 0.05, 0.95, 0.003)
TOPCON = Scanner("Topcon", (128, 885, 512), (6.0, 2.3, 6.0), 0.34, 0.22, 0.6, 0.006)
SCANNERS = (CIRRUS, SPECTRALIS, TOPCON)


def b_scan(eye: Eye, scanner: Scanner, index: int, seed: int) -> tuple[Scan, np.ndarray]:
    """One slice of a volume with its fluid mask, and the index in `LAYERS` of each pixel (-1 above them)."""
    (slices, rows, columns) = scanner.shape
    (step, axial, lateral) = scanner.spacing_mm
    acquisition = np.random.default_rng([4, seed])
    random = np.random.default_rng([5, seed, index])
    signal = acquisition.uniform(0.6, 1.05)
    drift = acquisition.normal(0, scanner.motion_mm, slices).cumsum()
    x = (np.arange(columns) + 0.5 - columns / 2) * lateral
    y = (index + 0.5 - slices / 2) * step
    z = ((np.arange(rows, dtype=np.float32) + 0.5) * axial)[:, None]
    surfaces = (eye.surfaces(x, y) + drift[index] - drift.mean()).astype(np.float32)
    layer: np.ndarray = (z >= surfaces[:, None]).sum(axis=0, dtype=np.int8) - 1
    clarity = _cysts(eye, x, y, z, surfaces, random)
    mask = np.select([clarity > 0, layer == INDEX["SRF"], layer == INDEX["PED"]], [1, 2, 3]).astype(np.uint8)
    tissue = _reflectivity(eye, layer, random) * (1 - clarity) * _light(eye, x, y, z, surfaces)
    tissue = blur(tissue * signal, max(0.3, 0.009 / lateral), max(0.3, 0.004 / axial))
    # A coarse grid averages speckle away, as shrinking a real scan would.
    grain = min(1.0, np.sqrt(0.0117 * 0.0039 / (lateral * axial)))
    noise = blur(random.standard_normal((rows, columns), np.float32), 0.5, 0.7) * (2 * grain)
    pixels = scanner.floor + scanner.gain * tissue + noise * scanner.speckle * (0.12 + 0.45 * tissue)
    boundaries = surfaces[[0, INDEX["BM"]]] / axial - 0.5
    return Scan(to_bytes(pixels), (axial, lateral), mask, boundaries), layer


def volume(eye: Eye, scanner: Scanner, seed: int) -> Scan:
    slices = [b_scan(eye, scanner, index, seed)[0] for index in range(scanner.shape[0])]
    return Scan(
        np.stack([scan.pixels for scan in slices]),
        scanner.spacing_mm,
        np.stack([scan.labels() for scan in slices]),
        np.stack([np.asarray(scan.boundaries) for scan in slices], axis=1),
    )


def small_volume(eye: Eye, scanner: Scanner, shape: tuple[int, ...], seed: int, finer: int = 3) -> Scan:
    """A volume of few pixels, drawn `finer` in depth, so that thin layers blur and do not vanish."""
    slices, rows, columns = shape
    louder = max(1, 0.4 * np.sqrt(512 * 512 / (rows * columns)))  # keeps some speckle to denoise
    fine = volume(
        eye, replace(scanner, shape=(slices, finer * rows, columns), speckle=louder * scanner.speckle), seed
    )
    return Scan(
        fine.pixels.reshape(slices, rows, finer, columns).mean(axis=2).astype(np.uint8),
        scanner.sampling((slices, rows, columns)).spacing_mm,
        fine.labels()[:, finer // 2 :: finer],
        (np.asarray(fine.boundaries) - (finer - 1) / 2) / finer,
    )


def _cysts(
    eye: Eye, x: np.ndarray, y: float, z: np.ndarray, surfaces: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The share of reflectivity that intraretinal fluid takes from each pixel."""
    top = surfaces[INDEX["INL"]]
    bottom = surfaces[INDEX["ELM"]]
    depth = (z - top) / (bottom - top)
    depth += 0.02 * clouds(random, depth.shape, (30, 50))
    clarity = np.zeros_like(depth)
    for cx, cy, cz, radius, half_height, clear in eye.cysts[np.abs(eye.cysts[:, 1] - y) < eye.cysts[:, 3]]:
        room = 1 - ((x - cx) ** 2 + (y - cy) ** 2) / radius**2
        near = room > 0
        inside = ((depth[:, near] - cz) / half_height) ** 2 < room[near]
        clarity[:, near] = np.maximum(clarity[:, near], clear * inside)
    return clarity * ((depth > 0) & (depth < 1))


def _reflectivity(eye: Eye, layer: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each layer's brightness, mottled, with dark choroidal vessels and bright foci."""
    table = np.array(
        [*(reflectivity for _, reflectivity, _ in LAYERS), 0.26, 0.0], np.float32
    )  # sclera, vitreous
    table[[INDEX["SRF"], INDEX["PED"]]] = eye.turbidity
    tissue = table[layer] * (1 + 0.09 * clouds(random, layer.shape, (45, 40)))
    lumens = (clouds(random, layer.shape, (36, 48)) - 0.1).clip(0, 0.6)
    tissue *= 1 - lumens * (layer == INDEX["choroid"])
    if eye.oedema:
        tissue += 0.5 * (clouds(random, layer.shape, (90, 120)) > 2.5) * (layer == INDEX["ONL"])
    return tissue


def _light(eye: Eye, x: np.ndarray, y: float, z: np.ndarray, surfaces: np.ndarray) -> np.ndarray:
    """The light left at each pixel: it falls with depth, faster below the RPE, and under retinal vessels."""
    below = (z - surfaces[INDEX["PED"]]).clip(0)
    if eye.atrophy:  # with the RPE gone, the choroid lights up
        below = (below - 0.2 * eye.lost(x, y) * (below > 0)).astype(np.float32)
    offset = (x - eye.vessels[:, :1] - eye.vessels[:, 1:2] * y) / eye.vessels[:, 2:]
    outside_faz = np.hypot(x - eye.fovea[0], y - eye.fovea[1]) > 0.5
    shadow = (0.6 * np.exp(-(offset**2)).max(axis=0) * outside_faz).astype(np.float32)
    shaded = 1 - shadow * ((z - surfaces[INDEX["IPL"]]) / 0.04).clip(-0.6, 1)
    return np.exp(-0.12 * z - 2.8 * below) * shaded
