"""The five augmentations of Oghbaie et al. 2023, for batches of (volume, slice, row, column)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from octlib.prepare.augment import Augmentation


def _brightened(volume: Tensor) -> Tensor:
    gain, offset = (0.4 * torch.rand(2) - 0.2).tolist()
    return volume * (1 + gain) + offset


def _smeared(volume: Tensor) -> Tensor:
    reach = max(1, volume.shape[-1] // 64)
    shifts = functional.pad(volume, (reach, reach), "replicate").unfold(-1, volume.shape[-1], 1)
    return shifts.mean(dim=-2)


def _peppered(volume: Tensor) -> Tensor:
    places = torch.randint(volume.numel(), (2, volume.numel() // 200), device=volume.device)
    return volume.flatten().index_fill(0, places[0], -1.5).index_fill_(0, places[1], 3).view_as(volume)


def _rotated(volume: Tensor) -> Tensor:
    return Augmentation(rotate=10)(volume[None], volume.new_zeros(1))[0][0]


def _erased(volume: Tensor) -> Tensor:
    sides = torch.tensor(volume.shape[1:])
    size = sides * (0.1 + 0.2 * torch.rand(2))
    (top, left) = ((sides - size) * torch.rand(2)).int().tolist()
    (height, width) = size.int().tolist()
    volume = volume.clone()
    volume[:, top : top + height, left : left + width] = 0
    return volume


CORRUPTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "brightness": _brightened,
    "motion blur": _smeared,
    "salt and pepper": _peppered,
    "rotation": _rotated,
    "erasing": _erased,
}


@dataclass(frozen=True)
class OneCorruption:
    """Draws one of `CORRUPTIONS` for each volume. With `mirror`, half are also mirrored left to right."""

    mirror: bool = False

    def __call__(self, volumes: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        kinds = list(CORRUPTIONS.values())
        changed = []
        for volume, draw in zip(
            volumes, torch.randint(2 * len(kinds), (len(volumes),)).tolist(), strict=True
        ):
            changed.append(kinds[draw // 2](volume.flip(-1) if self.mirror and draw % 2 else volume))
        return torch.stack(changed), targets
