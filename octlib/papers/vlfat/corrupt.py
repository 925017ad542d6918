"""The paper's five augmentations, each of one (slice, row, column) volume."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from octlib.prepare.augment import Augmentation


def _brightened(volume: Tensor, random: Generator) -> Tensor:
    gain, offset = random.uniform(-0.2, 0.2, 2).tolist()
    return volume * (1 + gain) + offset


def _smeared(volume: Tensor, random: Generator) -> Tensor:
    columns = volume.shape[-1]
    reach = max(1, columns // 64)
    padded = functional.pad(volume, (reach, reach), "replicate")
    return padded.unfold(-1, columns, 1).mean(dim=-2)


def _peppered(volume: Tensor, random: Generator) -> Tensor:
    pixels = volume.numel()
    dark, bright = torch.randint(pixels, (2, pixels // 200), device=volume.device)
    peppered = volume.flatten().index_fill(0, dark, -1.5)
    return peppered.index_fill_(0, bright, 3).view_as(volume)


def _rotated(volume: Tensor, random: Generator) -> Tensor:
    turned, _ = Augmentation(rotate=10)(volume[None], volume.new_zeros(1), random)
    return turned[0]


def _erased(volume: Tensor, random: Generator) -> Tensor:
    sides = np.array(volume.shape[1:])
    size = sides * random.uniform(0.1, 0.3, 2)
    top, left = ((sides - size) * random.random(2)).astype(int)
    height, width = size.astype(int)
    volume = volume.clone()
    volume[:, top : top + height, left : left + width].zero_()
    return volume


CORRUPTIONS: dict[str, Callable[[Tensor, Generator], Tensor]] = {
    "brightness": _brightened,
    "motion blur": _smeared,
    "salt and pepper": _peppered,
    "rotation": _rotated,
    "erasing": _erased,
}


@dataclass(frozen=True)
class OneCorruption:
    """One of `CORRUPTIONS` for each volume. With `mirror`, half are also mirrored."""

    mirror: bool = False

    def __call__(
        self, volumes: Tensor, targets: Tensor, random: Generator
    ) -> tuple[Tensor, Tensor]:
        kinds = list(CORRUPTIONS.values())
        changed = []
        for volume in volumes:
            if self.mirror and random.random() < 0.5:
                volume = volume.flip(-1)
            changed.append(kinds[random.integers(len(kinds))](volume, random))
        return torch.stack(changed), targets
