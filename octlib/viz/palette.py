"""Colour-blind-safe colours, the same for a model or a class everywhere."""

import zlib
from collections.abc import Iterable, Mapping

# Okabe and Ito's palette, with three of Paul Tol's.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
SKY = "#56B4E9"
PINK = "#CC79A7"
YELLOW = "#F0E442"
INDIGO = "#332288"
OLIVE = "#999933"
WINE = "#882255"
GREY = "#777777"
BLACK = "#222222"
_CLASSES = {
    "IRF": SKY,
    "cyst": SKY,
    "SRF": RED,
    "other_fluid": RED,
    "PED": YELLOW,
    "SHRM": PINK,
    "IS/OS": GREEN,
    **dict(zip((f"label_{n}" for n in range(1, 6)), (SKY, RED, YELLOW, PINK, GREEN), strict=True)),
    "FAZ": ORANGE,
    "RNFL": ORANGE,
    "vessel": ORANGE,
}
_SPARE = (WINE, GREEN, PINK, ORANGE, SKY, OLIVE)
Colours = Mapping[str, str]
"""A paper's colours for its models."""


def colour(name: str, known: Colours = _CLASSES) -> str:
    """Of a class, or of one of the `known` models. "Model, variant" has the model's unless it has its own."""
    base = name.partition(",")[0]
    return known.get(name) or known.get(base) or _SPARE[zlib.crc32(base.encode()) % len(_SPARE)]


def palette(names: Iterable[str], known: Colours) -> dict[str, str]:
    return {name: colour(name, known) for name in names}
