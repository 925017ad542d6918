"""SegNet (Badrinarayanan et al. 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.models.blocks import at_any_size, double_conv, he_normal


class SegNet(nn.Module):
    """The decoder gets where each pooled maximum was, and not the features."""

    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 256, 512, 512),
        inputs: int = 1,
        outputs: int = 4,
    ) -> None:
        super().__init__()
        falling = [*reversed(widths), widths[0]]
        self.encoder = nn.ModuleList(map(double_conv, [inputs, *widths], widths))
        self.decoder = nn.ModuleList(map(double_conv, falling, falling[1:]))
        self.head = nn.Conv2d(widths[0], outputs, 3, padding=1)
        he_normal(self)

    def forward(self, x: Tensor) -> Tensor:
        return at_any_size(self.down_and_up, x, multiple=2 ** len(self.encoder))

    def down_and_up(self, x: Tensor) -> Tensor:
        places = []
        for block in self.encoder:
            x, where = functional.max_pool2d(block(x), 2, return_indices=True)
            places.append(where)
        for block in self.decoder:
            x = block(unpool(x, places.pop()))
        return self.head(x)


def unpool(x: Tensor, places: Tensor) -> Tensor:
    """Twice as large: each value goes back to its place, and the rest are 0."""
    if not torch.onnx.is_in_onnx_export():
        return functional.max_unpool2d(x, places, (2, 2))
    canvas = functional.interpolate(torch.zeros_like(x), scale_factor=2)
    return canvas.flatten(2).scatter(2, places.flatten(2), x.flatten(2)).view_as(canvas)


def blocks_of(levels: int) -> dict[str, str]:
    """The parts that its diagram shows."""
    down = {f"encoder {level + 1}": f"encoder.{level}" for level in range(levels)}
    up = {f"decoder {levels - level}": f"decoder.{level}" for level in range(levels)}
    return {**down, **up, "logits": "head"}
