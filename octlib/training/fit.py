"""The fit loop, for segmentation and classification alike."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from octlib.errors import DivergedError
from octlib.inference.device import place, training_precision
from octlib.training.checkpoint import State, snapshot
from octlib.training.examples import Batch, Examples
from octlib.training.recipe import Recipe
from octlib.training.tally import Tally

CHECKPOINT_SECONDS = 10.0


def fit(
    network: nn.Module,
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    device: torch.device,
    checkpoint: Path | None = None,
    on_epoch: Callable[[int], None] = lambda epoch: None,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> State:
    """Train `network` in place, carrying on from `checkpoint` if that file exists.

    Each epoch seeds its own random numbers, so a resumed training ends where an unbroken one does.
    """
    place(network, device)
    scaler = torch.amp.GradScaler(device.type, enabled=training_precision(device) == torch.float16)
    state = State(network, recipe.build_optimiser(network.parameters()), scaler)
    if checkpoint and checkpoint.exists():
        state.load(checkpoint)
    saved = time.monotonic()
    while len(state.history) < recipe.epochs and (recipe.train_on or state.stop_epoch is None):
        began = time.monotonic()
        epoch = len(state.history) + 1
        row = _train_epoch(state, train, recipe, device) | _validate(network, validation, recipe, device)
        if not math.isfinite(row["train_loss"] + row["validation_loss"]):
            raise DivergedError(
                f"The loss stopped being finite in epoch {epoch}. Lower the learning rate (now "
                f"{recipe.rate:g}), and check the scans for NaN or infinite pixels."
            )
        state.history.append({"epoch": epoch, **row, "seconds": time.monotonic() - began})
        _watch(state, recipe)
        if checkpoint and time.monotonic() - saved >= checkpoint_seconds:
            state.save(checkpoint)
            saved = time.monotonic()
        on_epoch(epoch)
    return state


def _forward(network: nn.Module, batch: Batch, recipe: Recipe, tally: Tally) -> Tensor:
    device = batch.images.device
    precision = training_precision(device)
    with torch.autocast(device.type, precision, enabled=precision != torch.float32):
        logits = network(batch.images) if batch.lengths is None else network(batch.images, batch.lengths)
    logits = logits.float().contiguous()
    # Under deep supervision a network stacks several outputs along a new first axis, the final one first.
    outputs = logits if logits.ndim > max(2, batch.targets.ndim) else logits[None]
    loss = torch.stack([recipe.loss(output, batch) for output in outputs]).mean()
    tally.add(loss, outputs[0], batch)
    return loss


def _train_epoch(state: State, train: Examples, recipe: Recipe, device: torch.device) -> dict[str, float]:
    done = len(state.history)
    steps = recipe.steps_per_epoch(len(train))
    random = np.random.default_rng([recipe.seed, done])
    torch.manual_seed(random.integers(2**63))
    draws = steps * recipe.batch_size
    order = np.concatenate([random.permutation(len(train)) for _ in range(math.ceil(draws / len(train)))])
    tally = Tally(device)
    state.network.train()
    for step, indices in enumerate(order[:draws].reshape(steps, -1)):
        rate, momentum = recipe.rate_and_momentum(done + (step + 0.5) / steps)
        for group in state.optimiser.param_groups:
            group.update(lr=rate, momentum=momentum)
        batch = train.batch(indices, device)
        batch = Batch(*recipe.augmentation(batch.images, batch.targets), batch.labelled, batch.lengths)
        state.optimiser.zero_grad()
        state.scaler.scale(_forward(state.network, batch, recipe, tally)).backward()
        state.scaler.step(state.optimiser)
        state.scaler.update()
    return tally.means("train")


@torch.no_grad()
def _validate(
    network: nn.Module, examples: Examples, recipe: Recipe, device: torch.device
) -> dict[str, float]:
    tally = Tally(device)
    network.eval()
    for start in range(0, len(examples), recipe.batch_size):
        indices = np.arange(start, min(start + recipe.batch_size, len(examples)))
        _forward(network, examples.batch(indices, device), recipe, tally)
    return tally.means("validation")


def _watch(state: State, recipe: Recipe) -> None:
    """Keep the best epoch's weights until early stopping triggers."""
    if state.stop_epoch is not None:
        return
    sign = 1 if recipe.monitor == "loss" else -1
    column = f"validation_{recipe.monitor}"
    epoch = len(state.history)
    if (
        not state.best
        or sign * state.history[-1][column] < sign * state.history[state.best_epoch - 1][column]
    ):
        state.best = snapshot(state.network.state_dict())
        state.best_epoch = epoch
    elif recipe.patience and epoch - state.best_epoch >= recipe.patience:
        state.stop_epoch = epoch
