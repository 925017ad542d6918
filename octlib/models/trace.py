"""The shapes that flow through a network, for its diagram."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn


@torch.no_grad()
def trace(
    network: nn.Module, shape: tuple[int, ...], blocks: Mapping[str, str]
) -> pd.DataFrame:
    """A row for the input, and for each block's output in the order that they run.

    Args:
        shape: of one input.
        blocks: each block's name in the diagram, and its path in the network.
    """
    shapes = {"input": (1, *shape)}

    def note(name: str, layer: nn.Module, inputs: Any, output: Tensor) -> None:
        shapes[name] = tuple(output.shape)

    for name, path in blocks.items():
        network.get_submodule(path).register_forward_hook(partial(note, name))
    network.eval()(torch.zeros(1, *shape))
    sides = (found[1:] if found[0] == 1 else found for found in shapes.values())
    texts = [" x ".join(map(str, found)) for found in sides]
    return pd.DataFrame({"block": list(shapes), "shape": texts})
