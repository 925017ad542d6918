"""Limits on what a `model.json` may ask for, so that a small file cannot take all memory or time."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from octlib.errors import OctlibError

MOST_ARGUMENT = 4096
"""No side, width or count in a description may be larger."""
_SPARE_VALUES = 50e6
_LEAST_VALUES = 5000  # a tensor counts for at least this many, which limits the number of layers


def check_arguments(arguments: dict[str, Any], folder: Path) -> None:
    for name, value in arguments.items():
        numbers = [item for item in np.ravel(value).tolist() if isinstance(item, int | float)]
        if len(numbers) > 32 or not all(0 <= number <= MOST_ARGUMENT for number in numbers):
            raise OctlibError(
                f"{folder / 'model.json'} sets {name} to {value!s:.40}, and the limit is {MOST_ARGUMENT}. "
                "Restore the file from the run that made it."
            )


class _Budget(TorchFunctionMode):
    """Stops a network's construction at the first tensor that its weights file could not fill."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.left = (folder / "weights.safetensors").stat().st_size + _SPARE_VALUES

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.empty, torch.zeros, torch.ones) and args:
            shape = args[0] if isinstance(args[0], tuple | list) else args
            self.left -= math.prod(shape) + _LEAST_VALUES
            if self.left < 0:
                raise OctlibError(
                    f"{self.folder / 'model.json'} describes a far larger network than its weights hold. "
                    "Restore the file from the run that made it."
                )
        return function(*args, **(kwargs or {}))


def build_within_limits(build: Callable[[], nn.Module], folder: Path) -> nn.Module:
    with _Budget(folder):
        return build()
