"""The fit loop, for segmentation and classification alike."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from octlib.errors import DivergedError
from octlib.inference.device import place, training_precision
from octlib.training.checkpoint import State, snapshot
from octlib.training.examples import Examples, resident
from octlib.training.recipe import Recipe
from octlib.training.small_inputs import suit_small_inputs
from octlib.training.step import logits_of, training_step
from octlib.training.tally import Tally


def fit(
    network: nn.Module,
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    device: torch.device,
    checkpoint: Path | None = None,
    on_epoch: Callable[[int], None] = lambda epoch: None,
    checkpoint_seconds: float | None = None,
) -> State:
    """Train `network` in place, carrying on from `checkpoint` if that file exists.

    Each epoch seeds its own random numbers, so a resumed training ends where an unbroken one does.
    """
    suit_small_inputs(place(network, device))
    scaler = torch.amp.GradScaler(device.type, enabled=training_precision(device) == torch.float16)
    state = State(network, recipe.build_optimiser(network.parameters()), scaler)
    if checkpoint and checkpoint.exists():
        with suppress(SafetensorError):  # a file that was cut short: the training starts over
            state.load(checkpoint)
    if checkpoint_seconds is None:
        checkpoint_seconds = state.seconds_between_saves()
    train_arrays = resident(train.stored, device)
    validation_arrays = resident(validation.stored, device)
    saved = time.monotonic()
    while len(state.history) < recipe.epochs and (recipe.train_on or state.stop_epoch is None):
        began = time.monotonic()
        epoch = len(state.history) + 1
        row = _train_epoch(state, train, train_arrays, recipe, device)
        row |= _validate(network, validation, validation_arrays, recipe, device)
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


def _train_epoch(
    state: State, train: Examples, arrays: Sequence[Tensor], recipe: Recipe, device: torch.device
) -> dict[str, float]:
    done = len(state.history)
    steps = recipe.steps_per_epoch(len(train))
    random = np.random.default_rng([recipe.seed, done])
    torch.manual_seed(random.integers(2**63))
    draws = steps * recipe.batch_size
    order = np.concatenate([random.permutation(len(train)) for _ in range(math.ceil(draws / len(train)))])
    tally = Tally()
    state.network.train()
    for step, batch in enumerate(train.batches(arrays, order[:draws].reshape(steps, -1), random)):
        rate, momentum = recipe.rate_and_momentum(done + (step + 0.5) / steps)
        for group in state.optimiser.param_groups:
            group.update(lr=rate, momentum=momentum)
        batch = batch.to(device)
        images, targets = recipe.augmentation(batch.images, batch.targets, random)
        batch = batch._replace(images=images, targets=targets)
        tally.add(*training_step(state, batch, recipe.loss), batch)
    return tally.means("train")


@torch.no_grad()
def _validate(
    network: nn.Module, examples: Examples, arrays: Sequence[Tensor], recipe: Recipe, device: torch.device
) -> dict[str, float]:
    order = np.split(np.arange(len(examples)), range(recipe.batch_size, len(examples), recipe.batch_size))
    tally = Tally()
    network.eval()
    for batch in examples.batches(arrays, order, np.random.default_rng(0)):
        batch = batch.to(device)
        logits = logits_of(network, batch)
        tally.add(recipe.loss(logits, batch), logits, batch)
    return tally.means("validation")


def _watch(state: State, recipe: Recipe) -> None:
    """Keep the best epoch's weights until early stopping triggers."""
    if state.stop_epoch is not None:
        return
    sign = 1 if recipe.monitor == "loss" else -1
    column = f"validation_{recipe.monitor}"
    epoch = len(state.history)
    if (
        not (state.best and recipe.monitor)
        or sign * state.history[-1][column] < sign * state.history[state.best_epoch - 1][column]
    ):
        state.best = snapshot(state.network.state_dict())
        state.best_epoch = epoch
    elif recipe.patience and epoch - state.best_epoch >= recipe.patience:
        state.stop_epoch = epoch
