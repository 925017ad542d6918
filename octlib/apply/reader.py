"""Any model, as `predict` uses it."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from octlib.analysis.morphometry import largest_contour
from octlib.analysis.quality import Kind
from octlib.apply import flags
from octlib.apply.rows import Rows, diagnosis_rows, lesion_rows, region_rows
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.files import read_json
from octlib.inference.outline import Outline
from octlib.owned import content_hash
from octlib.prepare.view import Resize
from octlib.ready import folder
from octlib.ready.model import OnnxModel
from octlib.ready.shipped import METHODS, ready_model


@dataclass(frozen=True)
class Reader:
    """A model, with all that `predict` must know of it.

    Attributes:
        measure: a scan's rows, from its mask if the model gives masks.
        about: what to record of the model.
        scans: the kind that it was trained on.
        flag: raised on all its rows.
        needs_volumes: a folder of pictures is one volume to this model.
        outline: None for a classifier.
        one_region: it outlines one region in en face images.
        parallel: several scans may be read at once.
    """

    measure: Callable[[Scan], Rows]
    classes: tuple[str, ...]
    about: dict[str, Any]
    scans: Kind
    flag: str
    needs_volumes: bool
    outline: Callable[[Scan], Outline] | None
    one_region: bool
    parallel: bool


def load_model(model: str | Path) -> Any:
    """The ready model "faz" or "lesions", or the model in a folder."""
    if str(model) in METHODS:
        return ready_model(str(model))
    if not (Path(model) / "model.json").is_file():
        raise OctlibError(
            f"{model} is not a model. Give 'faz', 'lesions', a folder from `octlib train`, or one from "
            "a run's models/ folder."
        )
    if opened := folder.load(Path(model)):
        return opened
    from octlib.inference.saved import load

    return load(model)


def open_reader(model: str | Path) -> Reader:
    opened = load_model(model)
    is_onnx = isinstance(opened, OnnxModel)
    if str(model) in METHODS:
        training = opened.training
        about = {"model": str(model), "weights": _hash([opened.weights])}
    else:
        files = [Path(model) / name for name in ("model.json", "weights.safetensors", "network.onnx")]
        training = read_json(files[0]).get("training", {})
        about = training | {"weights": _hash(files)}

    outline = getattr(opened, "outline", None)
    one_region = _is_for_one_region(opened)
    measure: Callable[[Scan], Rows] = partial(lesion_rows, opened.classes)
    if one_region:
        outline = partial(_one_region, opened)
        measure = region_rows
    elif not outline:
        measure = partial(diagnosis_rows, opened)
    profile = training.get("profile", Path(model).resolve().parent.parent.name)  # 0.2.0 recorded none
    return Reader(
        measure=measure,
        classes=opened.classes,
        about=about,
        scans=training.get("scans", "angiogram" if one_region else "B-scan"),
        flag=flags.raised({"quick model": profile == "quick", "phantom model": training.get("synthetic")}),
        needs_volumes=opened.needs_volumes,
        outline=outline,
        one_region=one_region,
        parallel=is_onnx,
    )


def _is_for_one_region(model: Any) -> bool:
    if isinstance(model, OnnxModel):
        return model.method == "faz"
    return isinstance(model.preprocessing, Resize) and len(model.classes) == 1


def _hash(files: Iterable[Path]) -> str:
    hashes = "".join(content_hash(file) for file in files if file.exists())
    return hashlib.sha256(hashes.encode()).hexdigest()[:16]


def _one_region(model: Any, scan: Scan) -> Outline:
    if scan.pixels.ndim != 2:
        raise OctlibError("It is a volume, and this model takes an en face image. Export one.")
    found: Outline = model.outline(scan)
    return replace(found, mask=largest_contour(found.mask)[0].view(np.uint8))
