"""Limits on what a `model.json` may ask for, so that a small file cannot take all memory or time."""

import math
from collections.abc import Iterator
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from octlib.errors import OctlibError

MOST_ARGUMENT = 4096
MOST_SIDE = 2048
MOST_LEVELS = 8
MOST_PATCHES = 128**2
MOST_VOXELS = 100_000_000
FINEST_PIXEL_MM = 0.001
_SPARE_VALUES = 10e6
_LEAST_VALUES = 5000  # a tensor counts for at least this many, which limits the number of layers
_REMEDY = "Restore the file from the run that made it."


def check_arguments(build: partial[Any], folder: Path) -> None:
    """Refuse the builder of a network or a preprocessing, if its arguments and defaults ask for too much."""
    defaults = {name: parameter.default for name, parameter in signature(build).parameters.items()}
    if excess := next(_excesses(defaults | build.keywords), None):
        raise OctlibError(f"{folder / 'model.json'} asks for {excess}. {_REMEDY}")


def _excesses(arguments: dict[str, Any]) -> Iterator[str]:
    for name, value in arguments.items():
        items = value if isinstance(value, tuple | list) else [value]
        if len(items) > MOST_LEVELS:
            yield f"over {MOST_LEVELS} levels in '{name}'"
        if not all(0 <= item <= MOST_ARGUMENT for item in items if isinstance(item, int | float)):
            yield f"'{name}' outside 0 to {MOST_ARGUMENT}"
    if "size" not in arguments:
        return
    side = arguments["size"]
    if not 1 <= side <= MOST_SIDE:
        yield f"an input whose side is outside 1 to {MOST_SIDE} pixels"
    if arguments.get("slices", 1) * side**2 > MOST_VOXELS:
        yield f"an input of over {MOST_VOXELS:,} voxels"
    if min(arguments.get("field_mm") or [math.inf]) / side < FINEST_PIXEL_MM:
        yield f"pixels finer than {FINEST_PIXEL_MM} mm"
    tilings = (arguments.get("patch") or side, arguments.get("overlap", 0)), arguments.get("confined_to")
    for patch, overlap in filter(None, tilings):
        if side**2 > MOST_PATCHES * (np.broadcast_to(patch, 2) * (1 - overlap)).prod():
            yield f"over {MOST_PATCHES:,} patches in a slice"
    if arguments.get("closing", 0) > side / 2:
        yield "a closing that is wider than its input"


class _Budget(TorchFunctionMode):
    """Stops a network's construction at the first tensor that its weights file could not fill."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.left = (folder / "weights.safetensors").stat().st_size + _SPARE_VALUES

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.empty, torch.zeros, torch.ones, torch.randn) and args:
            shape = args[0] if isinstance(args[0], tuple | list) else args
            self.left -= math.prod(shape) + _LEAST_VALUES
            if self.left < 0:
                raise OctlibError(
                    f"{self.folder / 'model.json'} describes a far larger network than its weights hold. "
                    + _REMEDY
                )
        return function(*args, **(kwargs or {}))


def build_within_limits(build: partial[nn.Module], folder: Path) -> nn.Module:
    check_arguments(build, folder)
    with _Budget(folder):
        return build()
