"""`octlib export`: a segmentation model as one ONNX file."""

import json
import math
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from octlib.apply.inputs import given_scans
from octlib.apply.reader import load_model
from octlib.errors import OctlibError, refuse
from octlib.owned import Keeper
from octlib.ready.model import OnnxModel

CALIBRATION_SCANS = 16
CALIBRATION_INPUTS = 64


def export(
    model: str | Path, out: str | Path, shape: tuple[int, ...] = (), int8: str | Path | None = None
) -> str:
    """Write the file, and say how it was verified.

    Args:
        shape: replaces the last sides of the network's input.
        int8: scans to set the ranges of 8-bit arithmetic with.
    """
    out = Path(out)
    if out.suffix.lower() != ".onnx":
        raise OctlibError(f"{out} is not an .onnx file. Give --out a name such as model.onnx.")
    opened = load_model(model)
    if isinstance(opened, OnnxModel):
        if shape or int8:
            raise OctlibError("This model is ONNX already, for any size. Leave out --shape and --int8.")
        with Keeper(out.parent).writing(out.name) as draft:
            shutil.copyfile(opened.weights, draft)
        return "It is the file that `octlib predict` runs."
    from octlib.inference.export import quantise, write_onnx
    from octlib.inference.segmenter import Segmenter

    if not isinstance(opened, Segmenter):
        raise OctlibError(
            f"{model} is a classifier, and only segmentation models export. Use `octlib predict`."
        )
    if not any(True for _ in opened.network.parameters()):
        raise OctlibError(f"{model} holds a network of your own, which is there as network.onnx already.")
    own = opened.input_shape()
    if len(shape) >= len(own):
        raise OctlibError(
            f"This network's input is {own}, channels first. Give --shape at most its last {len(own) - 1}."
        )
    inputs = _calibration(opened, Path(int8)) if int8 else []
    own = inputs[0].shape if inputs else own
    preprocessing = {"name": type(opened.preprocessing).__name__, **asdict(opened.preprocessing)}  # type: ignore[call-overload]
    notes = {"classes": json.dumps(opened.classes), "preprocessing": json.dumps(preprocessing)}
    wanted = (*own[: len(own) - len(shape)], *shape)
    if int8 and wanted != own:
        raise OctlibError(f"These scans give inputs of shape {own}. Leave out --shape with --int8.")
    with Keeper(out.parent).writing(out.name) as draft:
        error = write_onnx(opened.network, wanted, draft, notes=notes)
        said = f"Its input is (batch, {', '.join(map(str, wanted))}). "
        said += f"Its logits are within {error:.1g} of torch's"
        if int8:
            dice = quantise(draft, [image for image in inputs if image.shape == own])
            said += f" in full precision. In 8 bits, its masks agree with those at Dice {dice:.4f}"
    return said + "."


def _calibration(model: Any, scans: Path) -> list[np.ndarray]:
    """An even sample of what the network is given as the model outlines these scans."""
    inputs: list[np.ndarray] = []
    model.fast.register_forward_pre_hook(lambda _, seen: inputs.extend(seen[0].cpu().numpy()))
    found, _ = given_scans([scans], model.needs_volumes, refuse)
    for given in found[:CALIBRATION_SCANS]:
        scan = given.scan()
        if scan.pixels.ndim == 3 and not model.needs_volumes:
            scan = scan.slice(len(scan.pixels) // 2)
        next(model.masks([scan]))
        inputs[:] = inputs[:: math.ceil(len(inputs) / CALIBRATION_INPUTS)]
    return inputs
