"""The anatomy of a synthetic macula, in millimetres: its layers, and the fluid that displaces them.

x runs along a B-scan and y across B-scans, both from -3 to 3 about the scan's centre; z is depth.
"""

from dataclasses import dataclass, field

import numpy as np

# Each layer lies below the surface of the same index: name, reflectivity, thickness outside the pit.
LAYERS = (
    ("RNFL", 0.80, 0.030),
    ("GCL", 0.42, 0.038),
    ("IPL", 0.56, 0.036),
    ("INL", 0.31, 0.034),
    ("OPL", 0.52, 0.026),
    ("ONL", 0.24, 0.066),
    ("ELM", 0.45, 0.008),
    ("myoid", 0.29, 0.016),
    ("EZ", 0.85, 0.014),
    ("OS", 0.50, 0.020),
    ("SRF", 0.0, 0.0),
    ("RPE", 0.95, 0.028),
    ("PED", 0.0, 0.0),
    ("BM", 0.62, 0.008),
    ("choroid", 0.50, 0.22),
)
INDEX = {name: index for index, (name, _, _) in enumerate(LAYERS)}


@dataclass(frozen=True)
class Dome:
    """A lump of some height over an ellipse with a wavy rim."""

    x: float
    y: float
    radii: tuple[float, float]
    height: float
    phase: float

    def at(self, x: np.ndarray, y: np.ndarray | float, steepness: float = 1.0) -> np.ndarray:
        dx = (x - self.x) / self.radii[0]
        dy = (y - self.y) / self.radii[1]
        reach = np.hypot(dx, dy) * (1 + 0.1 * np.sin(3 * np.arctan2(dy, dx) + self.phase))
        return (
            self.height
            * (1 - reach**2).clip(0) ** steepness
            * (1 + 0.13 * np.sin(4 * dx + 3 * dy + self.phase))
        )


def _heights(domes: list[Dome], x: np.ndarray, y: float, steepness: float) -> np.ndarray:
    near = (dome for dome in domes if abs(y - dome.y) < 1.2 * dome.radii[1])
    return np.max([0 * x, *(dome.at(x, y, steepness) for dome in near)], axis=0)


@dataclass(frozen=True)
class Eye:
    """One eye at one visit.

    Attributes:
        shape: the depth of Bruch's membrane at the centre, its tilts along x and y, and its curvature.
        thickness: a factor for each layer.
        cysts: ellipsoids, as rows of x, y, relative depth between the IPL and the ELM, lateral radius,
            relative half height and clarity.
        vessels: rows of x, slope and radius.
        turbidity: the reflectivity of subretinal fluid, and of what fills a PED.
        atrophy: where the outer retina and the RPE are lost, wholly so where a dome's height passes 1.
    """

    fovea: np.ndarray
    nasal: int
    shape: np.ndarray
    thickness: np.ndarray
    oedema: list[Dome]
    srf: list[Dome]
    ped: list[Dome]
    cysts: np.ndarray
    vessels: np.ndarray
    turbidity: tuple[float, float]
    atrophy: list[Dome] = field(default_factory=list)

    def lost(self, x: np.ndarray, y: float) -> np.ndarray:
        """The share of the outer retina that atrophy has taken."""
        return 0.9 * _heights(self.atrophy, x, y, 1).clip(max=1)

    def surfaces(self, x: np.ndarray, y: float) -> np.ndarray:
        """The depth of each layer's top and of the choroid's bottom along one B-scan: (layers + 1, x)."""
        dx = x - self.fovea[0]
        dy = y - self.fovea[1]
        reach = np.hypot(dx, dy)
        pit = np.exp(-((reach / 0.48) ** 2))
        layers = np.outer(self.thickness * [layer[2] for layer in LAYERS], np.ones_like(x))
        layers[: INDEX["ONL"]] *= 1 - 0.94 * pit
        layers[INDEX["RNFL"]] *= 0.35 + reach * (0.22 + 0.2 * self.nasal * dx / (reach + 0.1)) + 0.1 * dy**2
        layers[INDEX["GCL"]] *= 0.6 + 0.9 * np.exp(-(((reach - 1.1) / 0.8) ** 2))
        layers[INDEX["ONL"]] *= 1 + 0.55 * pit
        layers[INDEX["ONL"] : INDEX["PED"]] *= 1 - self.lost(x, y)
        swelling = _heights(self.oedema, x, y, 1.6)
        ped = _heights(self.ped, x, y, 1.1)
        layers[INDEX["INL"]] += 0.35 * swelling
        layers[INDEX["ONL"]] += 0.65 * swelling
        layers[INDEX["PED"]] = ped
        layers[INDEX["SRF"]] = (_heights(self.srf, x, y, 1.2) - 0.55 * ped).clip(0)
        tops = np.vstack([0 * x, layers.cumsum(axis=0)])
        depth, tilt_x, tilt_y, curvature = self.shape
        return tops - tops[INDEX["BM"]] + depth + tilt_x * x + tilt_y * y - curvature * (x**2 + y**2)


def draw_eye(patient: int, visit: int = 0, fluid: bool = True) -> Eye:
    """A patient's anatomy and lesion sites stay from visit to visit; pose and lesion size change."""
    random = np.random.default_rng([2, patient])
    day = np.random.default_rng([3, patient, visit])
    fovea = random.normal(0, 0.12, 2)

    def domes(share: float, radius: float, height: float) -> list[Dome]:
        present = random.random() < share and fluid
        drawn = []
        for rank in range(random.integers(1, 4)):
            size = min(1.5, random.lognormal(0, 0.35) * day.lognormal(-0.05, 0.25)) / (1 + rank)
            x, y = fovea + random.normal(0, [0.55 + 0.6 * rank, 0.4 + 0.3 * rank])
            wide, long, tall = size * random.uniform(0.75, 1.25, 3)
            drawn.append(
                Dome(x, y, (radius * wide, 1.1 * radius * long), height * tall, random.uniform(0, 7))
            )
        return drawn if present else []

    oedema = domes(0.6, 1.25, 0.145)
    srf = domes(0.62, 1.13, 0.135)
    ped = domes(0.7, 1.35, 0.215)
    count = random.integers(5, 9)
    return Eye(
        fovea=fovea,
        nasal=int(random.choice([-1, 1])),
        shape=np.array(
            [day.uniform(1.0, 1.3), day.normal(0, 0.04), day.normal(0, 0.02), random.uniform(0, 0.022)]
        ),
        thickness=random.lognormal(0, 0.1, len(LAYERS)),
        oedema=oedema,
        srf=srf,
        ped=ped,
        cysts=np.vstack([np.empty((0, 6)), *(cysts_in(day, dome) for dome in oedema)]),
        vessels=random.uniform([-3, -0.6, 0.02], [3, 0.6, 0.06], (count, 3)),
        turbidity=(0.3 * random.beta(1.2, 2.5), random.uniform(0.08, 0.5)),
    )


def cysts_in(random: np.random.Generator, swelling: Dome) -> np.ndarray:
    """Large cysts in the outer layers at the heart of a swelling, small ones in the INL and at its rim."""
    count = int(62 * swelling.radii[0] * swelling.radii[1]) + 4
    reach = 0.85 * np.sqrt(random.random(count))
    angle = random.uniform(0, 2 * np.pi, count)
    outer = random.random(count) < 0.55
    size = (1 - 0.8 * reach**2) * random.uniform(0.45, 1.2, count)
    return np.column_stack(
        [
            swelling.x + swelling.radii[0] * reach * np.cos(angle),
            swelling.y + swelling.radii[1] * reach * np.sin(angle),
            np.where(outer, 0.66, 0.17) + random.normal(0, 0.03, count),
            np.where(outer, 0.21, 0.13) * size,
            np.where(outer, 0.31, 0.16) * np.sqrt(size),
            random.uniform(0.3, 0.8) + random.uniform(-0.12, 0.15, count),
        ]
    )
