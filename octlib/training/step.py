"""One step of a training."""

import torch
from torch import Tensor, nn

from octlib.inference.device import mixed_precision
from octlib.training.checkpoint import State
from octlib.training.examples import Batch
from octlib.training.losses import Loss


def training_step(state: State, batch: Batch, loss_of: Loss) -> tuple[Tensor, Tensor]:
    """Move the weights a little way down the slope of one batch's loss."""
    logits = logits_of(state.network, batch)
    if logits.ndim > max(2, batch.targets.ndim):  # deep supervision stacks outputs
        loss = torch.stack([loss_of(output, batch) for output in logits]).mean()
        logits = logits[0]
    else:
        loss = loss_of(logits, batch)

    state.optimiser.zero_grad()
    state.scaler.scale(loss).backward()  # the gradient of the loss in every weight
    state.scaler.step(state.optimiser)
    state.scaler.update()
    return loss, logits


def logits_of(network: nn.Module, batch: Batch) -> Tensor:
    with mixed_precision(batch.images.device):
        logits: Tensor = network(*batch.inputs())
    return logits.float().contiguous()
