"""A synthetic 3 x 3 mm angiogram of the superficial plexus, with its foveal avascular zone (FAZ).

Capillaries are the walls of a Voronoi mesh, and the FAZ is a union of its cells, so a capillary ring
bounds it as in an eye. The two groups' FAZ areas follow those that Sharma et al. report for normal and
glaucomatous eyes.
"""

import cv2
import numpy as np

from octlib.data.phantoms.noise import blur, clouds, to_bytes
from octlib.data.phantoms.store import drawn_once
from octlib.data.types import Case, Dataset, Scan

SIDE = 256
FIELD_MM = 3.0
AREA_MM2 = {"normal": (0.31, 0.08), "enlarged": (0.44, 0.11)}
_FINE = 2 * SIDE  # vessels are drawn at twice the resolution
_PER_MM = _FINE / FIELD_MM


def octa_phantom(scans: int) -> Dataset:
    """One scan a synthetic patient, the two groups in turn."""
    reader = drawn_once(draw_octa)
    cases = (Case(f"octa-{i:04}", f"p{i:04}", reader(i), ("FAZ",), _diagnosis(i)) for i in range(scans))
    return Dataset("phantom", tuple(cases), ("FAZ",), synthetic=True)


def _diagnosis(index: int) -> str:
    return list(AREA_MM2)[index % 2]


def draw_octa(index: int) -> Scan:
    random = np.random.default_rng([1, index])
    centre = _FINE / 2 + random.normal(0, 0.13 * _PER_MM, 2)
    radius = np.sqrt(max(0.07, random.normal(*AREA_MM2[_diagnosis(index)])) / np.pi) * _PER_MM
    mesh, faz = _capillaries(random, centre, radius)
    distance = cv2.distanceTransform((~faz).astype(np.uint8), cv2.DIST_L2, 3)
    mesh *= 0.75 + 0.45 * np.exp(-distance / 5)
    flow = (0.62 * mesh + 0.1 * (1 - np.exp(-distance / 30))) * _perfusion(random, centre, distance)
    flow = np.maximum(flow, _vessels(random, centre, distance))
    shrink = (SIDE, SIDE)
    image = _acquire(random, cv2.resize(flow, shrink, interpolation=cv2.INTER_AREA))
    mask = cv2.resize(faz.astype(np.float32), shrink, interpolation=cv2.INTER_AREA) > 0.5
    return Scan(to_bytes(image), (FIELD_MM / SIDE,) * 2, mask.astype(np.uint8))


def _capillaries(
    random: np.random.Generator, centre: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mesh and the FAZ. Seeds sit on rings, so that the cells stretch around the fovea."""
    rings = np.arange(4, _FINE, 0.05 * _PER_MM)
    reach = np.repeat(rings, (2 * np.pi * rings / (0.115 * _PER_MM)).astype(int) + 1)
    reach = reach + random.normal(0, 2.2, len(reach))
    angle = random.uniform(0, 2 * np.pi, len(reach))
    x, y = (centre[:, None] + reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < _FINE)
    x = x[inside]
    y = y[inside]
    reach = reach[inside]
    angle = angle[inside]
    seeds = np.ones((_FINE, _FINE), np.uint8)
    seeds[y, x] = 0
    cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    lobes = sum(random.normal(0, 0.14 / k) * np.cos(k * angle + random.uniform(0, 7)) for k in range(2, 7))
    cells[np.isin(cells, cells[y, x][reach < radius * (1 + lobes)])] = 0
    rows, columns = np.indices(cells.shape, np.float32)
    bent = [axis + 1.3 * clouds(random, cells.shape, (40, 40)) for axis in (columns, rows)]
    cells = cv2.remap(
        cells.astype(np.float32), bent[0], bent[1], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )
    walls = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    parts = cv2.connectedComponents((blur(cells == 0, 2) > 0.5).astype(np.uint8))[1]
    faz = parts == parts[int(centre[1]), int(centre[0])]
    return blur(walls, 0.8) * (0.5 + 0.13 * clouds(random, cells.shape, (45, 45))).clip(0.1), faz


def _perfusion(random: np.random.Generator, centre: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """1 where capillaries carry blood: less in patches of dropout, and near 0 in decoys that mimic a FAZ."""
    dropout = (clouds(random, distance.shape, (9, 9)) - random.uniform(0.7, 2.2)).clip(0, 0.4) / 0.5
    decoys = np.zeros_like(distance)
    for _ in range(random.choice(3, p=[0.5, 0.35, 0.15])):
        angle = random.uniform(0, 2 * np.pi)
        spot = centre + random.uniform(0.85, 1.3) * _PER_MM * np.array([np.cos(angle), np.sin(angle)])
        axes = random.uniform(0.25, 0.6, 2) * _PER_MM
        cv2.ellipse(decoys, (tuple(spot), tuple(axes), random.uniform(0, 180)), (1,), -1)
    return (1 - dropout) * (1 - 0.93 * blur(decoys, 4))


def _vessels(random: np.random.Generator, centre: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Arterioles and venules that wind inwards, taper, branch, and end at the FAZ's ring."""
    canvas = np.zeros((_FINE, _FINE), np.uint8)
    trunks = random.integers(9, 13)
    angles = 2 * np.pi * (np.arange(trunks) + random.uniform(0, 0.7, trunks)) / trunks
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    rim = _FINE / 2 + 0.53 * _FINE * outward / np.abs(outward).max(axis=1, keepdims=True)
    tips = [
        (point, a + np.pi + random.normal(0, 0.4), random.uniform(3.5, 8))
        for point, a in zip(rim, angles, strict=True)
    ]
    while tips:
        point, heading, width = tips.pop()
        bend = 0.0
        while width > 1.3:
            inward = np.arctan2(centre[1] - point[1], centre[0] - point[0])
            bend = 0.3 * bend + random.normal(0, 0.17)
            heading += bend + 0.04 * (width - 1.3) * np.sin(inward - heading)
            ahead = point + 8 * np.array([np.cos(heading), np.sin(heading)])
            column, row = ahead.astype(int).clip(0, _FINE - 1)
            if distance[row, column] < 3:
                break
            start = (8 * point).astype(int).tolist()
            end = (8 * ahead).astype(int).tolist()
            cv2.line(
                canvas, start, end, (min(255, 95 + 36 * width),), max(1, round(0.7 * width)), cv2.LINE_AA, 3
            )
            point = ahead
            width = width * 0.968
            if width > 2.2 and random.random() < 0.18:
                side = random.choice([-1, 1]) * random.uniform(0.6, 1.4)
                tips.append((point, heading + side, width * random.uniform(0.5, 0.72)))
    return blur(canvas / np.float32(255), 0.9)


def _acquire(random: np.random.Generator, flow: np.ndarray) -> np.ndarray:
    """Defocus, uneven signal, speckle and the scan lines that eye movements leave."""
    trouble = random.beta(1.2, 2.2)
    image = blur(flow, 0.4 + 1.3 * trouble) * (1 + 0.12 * clouds(random, flow.shape, (2, 2)))
    noise = random.standard_normal((2, SIDE, SIDE), np.float32)
    image = image * (1 + 0.16 * noise[0]) + (0.06 + 0.2 * trouble) * np.abs(blur(noise[1], 0.6, 0.3))
    image *= 1 + (0.02 + 0.1 * trouble) * random.standard_normal((SIDE, 1), np.float32)
    for row in random.integers(0, SIDE, random.poisson(6 * trouble)):
        image[row : row + random.integers(1, 3)] += random.uniform(0.08, 0.35)
    return image
