"""An epoch's mean loss and score, summed on the device."""

import torch
from torch import Tensor

from octlib.inference.logits import with_background
from octlib.training.examples import Batch


class Tally:
    """The score is Dice pooled over pixels, or recall for whole-image classes, averaged over classes."""

    def __init__(self, device: torch.device) -> None:
        self.images = 0
        self.loss = self.hits = self.chances = torch.zeros((), device=device)

    @torch.no_grad()
    def add(self, loss: Tensor, logits: Tensor, batch: Batch) -> None:
        self.images += len(logits)
        self.loss = self.loss + loss * len(logits)
        logits = with_background(logits)
        called = logits.max(dim=1, keepdim=True).indices
        classes = torch.arange(logits.shape[1], device=loss.device)
        if batch.targets.ndim == 1:
            truth = batch.targets[:, None] == classes
            hits = truth & (called == classes)
            chances = truth
        else:
            marked = called.flatten(2) == classes[1:, None]
            truth = batch.targets.flatten(2) > 0.5
            hits = 2 * (marked & truth).sum(dim=2)
            chances = marked.sum(dim=2) + truth.sum(dim=2)
            if batch.labelled is not None:
                chances = chances * batch.labelled
        self.hits = self.hits + hits.sum(dim=0)
        self.chances = self.chances + chances.sum(dim=0)

    def means(self, prefix: str) -> dict[str, float]:
        score = (self.hits / self.chances).nanmean()
        return {f"{prefix}_loss": float(self.loss) / self.images, f"{prefix}_score": float(score)}
