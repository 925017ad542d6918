"""An epoch's mean loss and score, summed on the device."""

import torch
from torch import Tensor

from octlib.analysis.overlap import dice_of
from octlib.inference.logits import with_background
from octlib.training.examples import Batch


class Tally:
    """The score is Dice pooled over pixels, or recall for whole-image classes, averaged over classes."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.losses: list[Tensor] = []
        self.counts: list[Tensor] = []
        self.by_pixel = False

    @torch.no_grad()
    def add(self, loss: Tensor, logits: Tensor, batch: Batch) -> None:
        self.sizes.append(len(logits))
        self.losses.append(loss.detach())
        self.by_pixel = batch.targets.ndim > 1
        logits = with_background(logits)
        if self.by_pixel:
            called = logits[:, 1:] >= logits.amax(dim=1, keepdim=True)
            truth = batch.targets > 0.5
        else:
            classes = torch.arange(logits.shape[1], device=logits.device)
            called = logits.argmax(dim=1, keepdim=True) == classes
            truth = batch.targets[:, None] == classes
        found = torch.stack([called & truth, called, truth]).view(3, *truth.shape[:2], -1)
        counts = found.sum(dim=3, dtype=torch.float32)
        self.counts.append((counts if batch.labelled is None else counts * batch.labelled).sum(dim=1))

    def means(self, prefix: str) -> dict[str, float]:
        """The only place where an epoch waits for the device."""
        sizes = torch.tensor(self.sizes)
        loss = (torch.stack(self.losses).cpu() * sizes).sum() / sizes.sum()
        both, called, truth = torch.stack(self.counts).sum(dim=0).cpu()
        scores = dice_of(both, called - both, truth - both) if self.by_pixel else both / truth
        return {f"{prefix}_loss": float(loss), f"{prefix}_score": float(scores.nanmean())}
