"""SegNet (Badrinarayanan et al. 2017): the decoder gets where each maximum was, and not the features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.models.blocks import at_any_size, double_conv, he_normal


class SegNet(nn.Module):
    def __init__(
        self, widths: Sequence[int] = (64, 128, 256, 512, 512), inputs: int = 1, outputs: int = 4
    ) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(map(double_conv, [inputs, *widths], widths))
        self.decoder = nn.ModuleList(map(double_conv, widths[::-1], [*widths[-2::-1], widths[0]]))
        self.head = nn.Conv2d(widths[0], outputs, 3, padding=1)
        he_normal(self)

    def forward(self, x: Tensor) -> Tensor:
        return at_any_size(self._levels, x, 2 ** len(self.encoder))

    def _levels(self, x: Tensor) -> Tensor:
        places = []
        for block in self.encoder:
            x, where = functional.max_pool2d(block(x), 2, return_indices=True)
            places.append(where)
        for block in self.decoder:
            x = block(_unpooled(x, places.pop()))
        return self.head(x)


def _unpooled(x: Tensor, places: Tensor) -> Tensor:
    if not torch.onnx.is_in_onnx_export():
        return functional.max_unpool2d(x, places, (2, 2))
    canvas = functional.interpolate(torch.zeros_like(x), scale_factor=2)  # the exporter cannot unpool
    return canvas.flatten(2).scatter(2, places.flatten(2), x.flatten(2)).view_as(canvas)
