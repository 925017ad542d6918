"""Train once: a training is filed under a hash of everything that decides its result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
import torch
from filelock import FileLock
from safetensors.torch import load_file, save_file
from torch import nn

from octlib.digest import digest
from octlib.files import atomic, cache_home, read_json, write_json
from octlib.inference.device import device_name, pick_device
from octlib.training.checkpoint import snapshot
from octlib.training.examples import Examples
from octlib.training.fit import fit
from octlib.training.recipe import Recipe

Stopping = Literal["early stopping", "fixed epochs"]
_FILES = {"early stopping": "best.safetensors", "fixed epochs": "last.safetensors"}


@dataclass(frozen=True)
class Training:
    """A finished training in the cache.

    Attributes:
        best_epoch: the best epoch up to `stop_epoch`, where early stopping triggered, if it did.
    """

    build: Callable[[], nn.Module]
    folder: Path
    history: pd.DataFrame
    best_epoch: int
    stop_epoch: int | None
    device: str

    def network(self, stopping: Stopping) -> nn.Module:
        """With the weights of the best epoch, or of the last."""
        network = self.build()
        network.load_state_dict(load_file(self.folder / _FILES[stopping]))
        return network.eval()


def train_cached(
    build: Callable[[], nn.Module],
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    on_epoch: Callable[[int], None] = lambda epoch: None,
) -> Training:
    """Fetch a training from the cache, finish it if it was cut short, or run it.

    The key covers the network's code and initial weights, the examples' content, the recipe, the kind of
    device, and all the code that `fit` reaches.
    """
    device = pick_device()
    torch.manual_seed(recipe.seed)
    network = build()
    folder = cache_home() / "trainings" / digest(network, train, validation, recipe, device.type, fit)
    folder.mkdir(parents=True, exist_ok=True)
    record, checkpoint = folder / "training.json", folder / "checkpoint.safetensors"
    with FileLock(folder / "lock"):
        if not all(path.exists() for path in (record, *(folder / name for name in _FILES.values()))):
            state = fit(network, train, validation, recipe, device, checkpoint, on_epoch)
            for name, weights in zip(
                _FILES.values(), (state.best, snapshot(network.state_dict())), strict=True
            ):
                with atomic(folder / name) as draft:
                    save_file(weights, draft)
            epochs = {"best_epoch": state.best_epoch, "stop_epoch": state.stop_epoch}
            write_json(record, {**epochs, "device": device_name(device), "history": state.history})
            checkpoint.unlink(missing_ok=True)
    stored = read_json(record)
    return Training(build, folder, pd.DataFrame(stored.pop("history")), **stored)
