"""What each kind of model makes of a scan: a mask, if it gives one, and rows of `measurements.csv`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from octlib.analysis.morphometry import largest_contour, measure
from octlib.analysis.quality import resembles_octa
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.files import read_json

READY = "faz"
Reading = tuple[np.ndarray | None, list[dict[str, Any]]]


@dataclass(frozen=True)
class Reader:
    """Attributes:
    needs_volumes: a folder of pictures is one volume to this model.
    parallel: several scans may be read at once.
    about: what to record of the model.
    """

    read: Callable[[Scan], Reading]
    classes: tuple[str, ...]
    about: dict[str, Any]
    needs_volumes: bool = False
    parallel: bool = False


def open_reader(model: str | Path) -> Reader:
    """The ready model, which needs no torch, or a model folder."""
    if str(model) == READY:
        from octlib.ready.faz import FazModel

        return Reader(partial(_faz, FazModel(threads=1)), FazModel.classes, {"model": READY}, parallel=True)
    if not (Path(model) / "model.json").is_file():
        raise OctlibError(f"{model} is not a model. Give '{READY}', or a folder from a run's models/ folder.")
    from octlib.inference.classifier import Classifier
    from octlib.inference.saved import load
    from octlib.prepare.view import Resize

    opened = load(model)
    about = read_json(Path(model) / "model.json").get("training", {})
    if isinstance(opened, Classifier):
        return Reader(partial(_diagnosis, opened), opened.classes, about, needs_volumes=True)
    if isinstance(opened.preprocessing, Resize) and len(opened.classes) == 1:
        return Reader(partial(_faz, opened), opened.classes, about)
    needs_volumes = getattr(opened.preprocessing, "mode", "2D") != "2D"
    return Reader(partial(_lesions, opened), opened.classes, about, needs_volumes)


def _faz(model: Any, scan: Scan) -> Reading:
    if scan.pixels.ndim != 2:
        raise OctlibError("It is a volume, and this model takes an en face image. Export one.")
    region = largest_contour(next(model.masks([scan])))[0]
    shape = measure(region, scan.spacing_mm if scan.calibrated else None)
    unit = "mm" if scan.calibrated else "px"
    flags = {
        "no FAZ": not region.any(),
        "cut by the border": region[[0, -1]].any() or region[:, [0, -1]].any(),
        "unlike OCTA": not resembles_octa(scan.pixels),
    }
    sizes = {"area_mm2" if scan.calibrated else "area_px": shape.area, f"perimeter_{unit}": shape.perimeter}
    row: dict[str, Any] = {name: size or math.nan for name, size in sizes.items()}
    row |= {"circularity": shape.circularity, "flag": "; ".join(name for name, on in flags.items() if on)}
    return region.view(np.uint8), [row]


def _lesions(model: Any, scan: Scan) -> Reading:
    by_slice = scan.pixels.ndim == 3 and not hasattr(model, "coarse")
    parts = map(scan.slice, range(len(scan.pixels))) if by_slice else [scan]
    mask = np.reshape(list(model.masks(parts)), scan.pixels.shape)
    kind = "volume" if mask.ndim == 3 else "area"
    column = f"{kind}_mm{mask.ndim}" if scan.calibrated else f"{kind}_px"
    pixel = math.prod(scan.spacing_mm or ()) if scan.calibrated else 1
    numbered = enumerate(model.classes, start=1)
    return mask, [{"label": name, column: pixel * np.count_nonzero(mask == k)} for k, name in numbered]


def _diagnosis(model: Any, scan: Scan) -> Reading:
    (found,) = model.probabilities([scan])
    row = {"slices": math.prod(scan.pixels.shape[:-2]), "diagnosis": model.classes[found.argmax()]}
    return None, [row | {f"p_{name}": float(p) for name, p in zip(model.classes, found, strict=True)}]
