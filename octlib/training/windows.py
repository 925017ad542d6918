"""Training on squares cut around lesions, which spends no time on empty space."""

from dataclasses import dataclass

import numpy as np
import torch

from octlib.training.examples import Arrays, Batch, batch_random

NEAR_LESION = 0.7


@dataclass(frozen=True)
class Windows:
    """A random square of each image: most hold a lesion pixel, the others a pixel that is not black."""

    whole: Arrays
    side: int

    def __len__(self) -> int:
        return len(self.whole)

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch:
        random = batch_random()
        images = []
        targets = []
        for index in indices:
            image = self.whole.images[index]
            target = self.whole.targets[index]
            lesions = [pixels for plane in target if len(pixels := np.flatnonzero(plane))]
            if lesions and random.random() < NEAR_LESION:
                pixels = lesions[random.integers(len(lesions))]
            else:
                pixels = np.flatnonzero(image[0] != image[0].min())
            shape = np.array(image.shape[1:])
            centre = np.unravel_index(random.choice(pixels) if len(pixels) else 0, image.shape[1:])
            corner = np.array(centre) - self.side * random.uniform(0.3, 0.7, 2)
            top, left = corner.clip(0, (shape - self.side).clip(0)).astype(int)
            images.append(image[:, top : top + self.side, left : left + self.side])
            targets.append(target[:, top : top + self.side, left : left + self.side])
        labelled = None if self.whole.labelled is None else self.whole.labelled[indices]
        return Arrays(np.stack(images), np.stack(targets), labelled).batch(np.arange(len(indices)), device)
