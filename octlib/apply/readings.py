"""What each kind of model makes of a scan: a mask, if it gives one, and rows of `measurements.csv`."""

import hashlib
import math
from collections.abc import Callable, Iterable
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
from octlib.owned import content_hash

READY = "faz"
FAZ_MM2 = (0.05, 1.0)
WIDTH_MM = (1.5, 30.0)
"""A FAZ or a B-scan outside these is rare, and more often comes of a wrong spacing."""
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Reader:
    """A model, as `predict` uses it.

    Attributes:
        measure: a scan's rows, from its mask if the model gives masks.
        about: what to record of the model.
        needs_volumes: a folder of pictures is one volume to this model.
        outline: a scan's mask. None for a classifier.
        en_face: it takes en face images.
        parallel: several scans may be read at once.
    """

    measure: Callable[[Scan], Rows]
    classes: tuple[str, ...]
    about: dict[str, Any]
    needs_volumes: bool = False
    outline: Callable[[Scan], np.ndarray] | None = None
    en_face: bool = False
    parallel: bool = False


def load_model(model: str | Path) -> Any:
    """The ready model for "faz", which needs no torch, or the model in a folder."""
    if str(model) == READY:
        from octlib.ready.faz import FazModel

        return FazModel(threads=1)
    if not (Path(model) / "model.json").is_file():
        raise OctlibError(f"{model} is not a model. Give '{READY}', or a folder from a run's models/ folder.")
    from octlib.inference.saved import load

    return load(model)


def open_reader(model: str | Path) -> Reader:
    opened = load_model(model)
    en_face = partial(
        Reader, _measure_faz, opened.classes, outline=partial(_outline_faz, opened), en_face=True
    )
    if str(model) == READY:
        from octlib.ready.faz import WEIGHTS

        return en_face({"model": READY, "weights": _hash([WEIGHTS])}, parallel=True)
    from octlib.prepare.view import Resize

    files = [Path(model) / name for name in ("model.json", "weights.safetensors", "network.onnx")]
    about = read_json(files[0]).get("training", {}) | {"weights": _hash(files)}
    if opened.task == "classification":
        return Reader(partial(_diagnosis, opened), opened.classes, about, opened.needs_volumes)
    if isinstance(opened.preprocessing, Resize) and len(opened.classes) == 1:
        return en_face(about)
    return Reader(
        partial(_measure_lesions, opened.classes),
        opened.classes,
        about,
        needs_volumes=opened.needs_volumes,
        outline=lambda scan: next(opened.masks([scan])),
    )


def _hash(files: Iterable[Path]) -> str:
    hashes = "".join(content_hash(file) for file in files if file.exists())
    return hashlib.sha256(hashes.encode()).hexdigest()[:16]


def _flags(raised: dict[str, Any]) -> str:
    return "; ".join(name for name, on in raised.items() if on)


def _outline_faz(model: Any, scan: Scan) -> np.ndarray:
    if scan.pixels.ndim != 2:
        raise OctlibError("It is a volume, and this model takes an en face image. Export one.")
    return largest_contour(next(model.masks([scan])))[0].view(np.uint8)


def _measure_faz(scan: Scan) -> Rows:
    """The area counts every marked pixel, as a corrected mask may have holes and islands."""
    mask = scan.labels()
    spacing = scan.spacing_mm if scan.calibrated else None
    area = np.count_nonzero(mask) * math.prod(spacing or ())
    shape = measure(mask, spacing)
    flags = {
        "no FAZ": not area,
        "not one region": largest_contour(mask)[1],
        "cut by the border": mask[[0, -1]].any() or mask[:, [0, -1]].any(),
        "unlike OCTA": not resembles_octa(scan.pixels),
        "implausible size": spacing and area and not FAZ_MM2[0] <= area <= FAZ_MM2[1],
    }
    row = {
        "area_mm2" if spacing else "area_px": float(area) or math.nan,
        "perimeter_mm" if spacing else "perimeter_px": shape.perimeter or math.nan,
        "circularity": shape.circularity,
        "flag": _flags(flags),
    }
    return [row]


def _measure_lesions(classes: tuple[str, ...], scan: Scan) -> Rows:
    mask = scan.labels()
    spacing = scan.spacing_mm if scan.calibrated else None
    kind = "volume" if mask.ndim == 3 else "area"
    column = f"{kind}_mm{mask.ndim}" if spacing else f"{kind}_px"
    pixel = math.prod(spacing or ())
    sides = np.multiply(mask.shape, spacing or math.nan)
    flag = _flags({"implausible size": sides[-1] < WIDTH_MM[0] or sides.max() > WIDTH_MM[1]})
    return [
        {"label": name, column: pixel * int(np.count_nonzero(mask == number)), "flag": flag}
        for number, name in enumerate(classes, start=1)
    ]


def _diagnosis(model: Any, scan: Scan) -> Rows:
    (found,) = model.probabilities([scan])
    row = {"slices": math.prod(scan.pixels.shape[:-2]), "diagnosis": model.classes[found.argmax()]}
    return [row | {f"p_{name}": float(p) for name, p in zip(model.classes, found, strict=True)}]
