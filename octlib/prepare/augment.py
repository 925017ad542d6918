"""Random changes to a whole batch, on the device that holds it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Augmentation:
    """The limits of each change. The defaults change nothing.

    Attributes:
        flip_x, flip_y: mirror half of the images left to right, or top to bottom.
        rotate: the largest rotation, in degrees.
        zoom, shift: the largest change of scale, and the largest shift, as shares of the side.
        warp_share: the share of images that are rotated, zoomed and shifted.
        contrast: the largest change of gain and of offset, in standard deviations.
        crop: the side of a random square to keep, in pixels.
    """

    flip_x: bool = False
    flip_y: bool = False
    rotate: float = 0
    zoom: float = 0
    shift: float = 0
    warp_share: float = 1
    contrast: float = 0
    crop: int | None = None

    def __call__(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Change images, or all the slices of each volume alike. Targets that are maps move with them."""
        if self.flip_x or self.flip_y or self.rotate or self.zoom or self.shift or self.crop:
            grid = self._grid(images)
            images = _sampled(images, grid)
            targets = _sampled(targets, grid) if targets.ndim > 1 else targets
        if self.contrast:
            draws = torch.rand(2, len(images), *[1] * (images.ndim - 1), device=images.device)
            gain, offset = self.contrast * (2 * draws - 1)
            images = images * (1 + gain) + offset
        return images, targets

    def _grid(self, images: Tensor) -> Tensor:
        """Where each output pixel looks. The map is built in pixels, so a rotation never shears."""
        count, *_, height, width = images.shape
        source = images.new_tensor([width, height])
        columns = min(self.crop or width, width)
        rows = min(self.crop or height, height)
        window = images.new_tensor([columns, rows])

        def uniform(*shape: int) -> Tensor:
            return 2 * torch.rand(count, *shape, device=images.device) - 1

        warped = (uniform() + 1) / 2 < self.warp_share
        angle = uniform() * math.radians(self.rotate) * warped
        scale = 1 + uniform() * self.zoom * warped
        flips = torch.where((uniform(2) < 0) & images.new_tensor([self.flip_x, self.flip_y]).bool(), -1, 1)
        turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(count, 2, 2)
        matrix = turn * (scale[:, None] * flips * window)[:, None, :] / source[:, None]
        corner = ((uniform(2) + 1) / 2 * (source - window + 1)).floor()
        centre = (2 * corner + window) / source - 1 + 2 * self.shift * uniform(2) * warped[:, None]
        theta = torch.cat([matrix, centre[:, :, None]], dim=2)
        return functional.affine_grid(theta, [count, 1, rows, columns], align_corners=False)


def _sampled(planes: Tensor, grid: Tensor) -> Tensor:
    moved = functional.grid_sample(
        planes.flatten(1, -3), grid, padding_mode="reflection", align_corners=False
    )
    return moved.unflatten(1, planes.shape[1:-2])
