"""A builder is a class or a function that makes an untrained network."""

from functools import partial
from typing import Any

from torch import nn

from octlib.errors import OctlibError


def check_builder(name: str, build: Any) -> None:
    inside = partial(build).func if callable(build) else build
    if isinstance(inside, nn.Module) or not callable(inside):
        raise OctlibError(
            f"'{name}' needs a builder, not a finished {type(inside).__name__}: "
            "write `Mine` or `partial(Mine, ...)`, not `Mine()`."
        )
