"""Slice features from a pretrained encoder that is never trained again.

They are worked out once, so a few hundred volumes can train every aggregator quickly.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import torch

from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.inference.device import pick_device
from octlib.models.cost import cost
from octlib.papers.vlfat.slices import SliceStack
from octlib.prepare.stored import quantised, scaled
from octlib.prepare.view import standardise

SIDE = 224
_AT_ONCE = 16
_TIMM = {"ViT": "vit_small_patch14_dinov2.lvd142m", "ResNet18": "resnet18.a1_in1k"}
_WIDTHS = {"ViT": 384, "ResNet18": 512}


def _encoder(name: str, size: int, pretrained: bool) -> Any:
    import timm

    sized: dict[str, Any] = {"img_size": size} if name == "ViT" else {}
    return timm.create_model(
        _TIMM[name], pretrained, in_chans=1, num_classes=0, **sized
    )


@cache
def _pretrained(name: str, size: int) -> Any:
    try:
        return _encoder(name, size, pretrained=True).eval().to(pick_device())
    except OSError as error:
        raise OctlibError(
            f"The weights of {_TIMM[name]} could not be fetched from Hugging Face "
            f"({error}). Connect to the internet for this one download."
        ) from None


@dataclass(frozen=True)
class SliceFeatures(SliceStack):
    """Each slice becomes two rows: its features' means over the image, and maxima.

    Attributes:
        encoder: DINOv2's small ViT, or ResNet-18 from ImageNet.
    """

    encoder: Literal["ViT", "ResNet18"] = "ViT"

    @property
    def shape(self) -> tuple[int, int]:
        return 2, _WIDTHS[self.encoder]

    def gmac(self) -> float:
        build = partial(_encoder, self.encoder, self.size, pretrained=False)
        return cost(build, (1, self.size, self.size)).gmac

    @torch.no_grad()
    def levels(self, scan: Scan) -> np.ndarray:
        network = _pretrained(self.encoder, self.size)
        images = torch.from_numpy(
            scaled(SliceStack(self.size, self.depth).levels(scan))
        )
        pooled: list[torch.Tensor] = []
        for part in images[:, None].split(_AT_ONCE):
            found = network.forward_features(part.to(pick_device()))
            places = found[:, 1:].mT if self.encoder == "ViT" else found.flatten(2)
            pooled += torch.stack([places.mean(dim=2), places.amax(dim=2)], dim=1).cpu()
        return quantised(
            np.array([[standardise(row) for row in s.numpy()] for s in pooled])
        )
