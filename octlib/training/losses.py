"""Losses: logits and a batch in, one number out.

A class that is not labelled in an image may hide in its background. Its probability is therefore added
to the background's (the marginal loss of Shi et al. 2021), and its Dice is left out.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from octlib.inference.logits import with_background
from octlib.prepare.transfer import moved
from octlib.training.examples import Batch

Loss = Callable[[Tensor, Batch], Tensor]


def _labelled(batch: Batch) -> Tensor:
    if batch.labelled is None:
        return batch.targets.new_ones(batch.targets.shape[:2])
    return batch.labelled.float()


def _foreground(logits: Tensor) -> Tensor:
    """Probabilities of the classes, background left out: (batch, class, pixel)."""
    return (logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(dim=1)[:, 1:]).flatten(2)


def dice(logits: Tensor, batch: Batch, pooled: bool = False) -> Tensor:
    """1 - (2 sum(pt) + 1) / (sum(p) + sum(t) + 1) by class, for each image or `pooled` over the batch."""
    labelled = _labelled(batch)
    p = _foreground(logits)
    t = batch.targets.flatten(2)
    overlap = (p * t).sum(dim=2) * labelled
    total = (p + t).sum(dim=2) * labelled
    if pooled:
        overlap = overlap.sum(dim=0)
        total = total.sum(dim=0)
        labelled = labelled.amax(dim=0)
    return (1 - (2 * overlap + 1) / (total + 1)).sum() / labelled.sum().clamp(min=1)


def mean_squared_error(logits: Tensor, batch: Batch) -> Tensor:
    """The mean of (p - t)^2 over pixels and labelled classes."""
    labelled = _labelled(batch)
    return (
        (_foreground(logits) - batch.targets.flatten(2)).square().mean(dim=2) * labelled
    ).sum() / labelled.sum()


def cross_entropy(logits: Tensor, batch: Batch, weights: Sequence[float] | None = None) -> Tensor:
    """-sum(t log p), for pixels or whole images, with optional class weights (background first)."""
    logits = with_background(logits)
    weight = moved(np.ones(logits.shape[1]) if weights is None else np.array(weights, float), logits.device)
    if batch.targets.ndim == 1:
        return functional.cross_entropy(logits, batch.targets, weight)
    log_p = logits.log_softmax(dim=1).flatten(2)
    t = batch.targets.flatten(2)
    background = log_p[:, :1]
    if batch.labelled is not None:
        known = functional.pad(batch.labelled, (1, 0))[:, :, None]
        background = log_p.masked_fill(known, -torch.inf).logsumexp(dim=1, keepdim=True)
    t = torch.cat([1 - t.sum(dim=1, keepdim=True), t], dim=1) * weight[:, None]
    return -(t * torch.cat([background, log_p[:, 1:]], dim=1)).sum() / t.sum()


def half_and_half(logits: Tensor, batch: Batch) -> Tensor:
    """Half cross-entropy and half Dice, pooled over the batch since most images lack some class.

    Dice leaves out a class that the whole batch lacks. It would reward probabilities of exactly 0, from
    which a rare class does not recover.
    """
    counted = _labelled(batch) * (batch.targets.flatten(2).sum(dim=(0, 2)) > 0)
    overlap = dice(logits, batch._replace(labelled=counted), pooled=True)
    return (cross_entropy(logits, batch) + overlap) / 2
