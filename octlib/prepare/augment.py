"""Random changes to a whole batch, on the device that holds it."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from octlib.prepare.transfer import moved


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

    def __call__(self, images: Tensor, targets: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Change images, or all the slices of each volume alike. Targets that are maps move with them."""
        if self.flip_x or self.flip_y or self.rotate or self.zoom or self.shift or self.crop:
            grid = self._grid(images, random)
            images = _sampled(images, grid)
            targets = _sampled(targets, grid) if targets.ndim > 1 else targets
        if self.contrast:
            draws = random.uniform(-self.contrast, self.contrast, (2, len(images), *[1] * (images.ndim - 1)))
            gain, offset = moved(draws, images.device)
            images = images * (1 + gain) + offset
        return images, targets

    def _grid(self, images: Tensor, random: np.random.Generator) -> Tensor:
        """Where each output pixel looks. The map is built in pixels, so a rotation never shears."""
        count, *_, height, width = images.shape
        source = np.array([width, height])
        window = np.minimum(self.crop or source, source)
        warped = random.random((count, 1)) < self.warp_share
        angle = np.radians(random.uniform(-self.rotate, self.rotate, (count, 1))) * warped
        scale = 1 + random.uniform(-self.zoom, self.zoom, (count, 1)) * warped
        shift = random.uniform(-self.shift, self.shift, (count, 2)) * warped
        flips = np.where((random.random((count, 2)) < 0.5) & [self.flip_x, self.flip_y], -1, 1)
        corner = np.floor(random.random((count, 2)) * (source - window + 1))

        turn = np.hstack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)]).reshape(count, 2, 2)
        matrix = turn * (scale * flips * window)[:, None, :] / source[:, None]
        centre = (2 * corner + window) / source - 1 + 2 * shift
        theta = moved(np.dstack([matrix, centre]), images.device)
        return functional.affine_grid(theta, [count, 1, int(window[1]), int(window[0])], align_corners=False)


def _sampled(planes: Tensor, grid: Tensor) -> Tensor:
    found = functional.grid_sample(
        planes.flatten(1, -3), grid, padding_mode="reflection", align_corners=False
    )
    return found.unflatten(1, planes.shape[1:-2])
