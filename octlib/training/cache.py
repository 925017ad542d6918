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
from octlib.errors import OctlibError
from octlib.files import atomic, cache_home, read_json, write_json
from octlib.inference.device import device_name, pick_device
from octlib.training.checkpoint import snapshot
from octlib.training.examples import Examples
from octlib.training.fit import fit
from octlib.training.recipe import Recipe

Stopping = Literal["early stopping", "fixed epochs"]
_FILES = {"early stopping": "best.safetensors", "fixed epochs": "last.safetensors"}
_RECORD = "training.json"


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

    def initialise(self, network: nn.Module) -> None:
        """Start another network from the best epoch's weights. It keeps its `head`, for its own classes."""
        weights = load_file(self.folder / _FILES["early stopping"])
        own = {name: value for name, value in network.state_dict().items() if name.startswith("head.")}
        network.load_state_dict(weights | own)


@dataclass(frozen=True)
class Order:
    """A training and its place in the cache. Any process that shares the cache can carry it out."""

    build: Callable[[], nn.Module]
    train: Examples
    validation: Examples
    recipe: Recipe
    folder: Path

    @classmethod
    def of(
        cls,
        build: Callable[[], nn.Module],
        train: Examples,
        validation: Examples,
        recipe: Recipe,
        device: str,
    ) -> "Order":
        """The key covers the network's code and initial weights, the examples' content, the recipe, the kind
        of device, and all the code that `fit` reaches.
        """
        torch.manual_seed(recipe.seed)
        key = digest(build(), train, validation, recipe, device, fit)
        return cls(build, train, validation, recipe, (cache_home() / "trainings" / key).absolute())

    def done(self) -> bool:
        return all((self.folder / name).exists() for name in (_RECORD, *_FILES.values()))

    def carry_out(self, on_epoch: Callable[[int], None] = lambda epoch: None) -> None:
        """Train, or finish a training that was cut short. If another process is at it, wait for that."""
        self.folder.mkdir(parents=True, exist_ok=True)
        device = pick_device()
        checkpoint = self.folder / "checkpoint.safetensors"
        with FileLock(self.folder / "lock"):
            if self.done():
                return
            torch.manual_seed(self.recipe.seed)
            network = self.build()
            try:
                state = fit(network, self.train, self.validation, self.recipe, device, checkpoint, on_epoch)
            except torch.OutOfMemoryError:
                raise OctlibError(
                    f"{device_name(device)} ran out of memory at {self.recipe.batch_size} examples a batch. "
                    "Lower the parameter batch_size, as in: -p batch_size 2"
                ) from None
            for name, weights in zip(
                _FILES.values(), (state.best, snapshot(network.state_dict())), strict=True
            ):
                with atomic(self.folder / name) as draft:
                    save_file(weights, draft)
            epochs = {"best_epoch": state.best_epoch, "stop_epoch": state.stop_epoch}
            write_json(
                self.folder / _RECORD, {**epochs, "device": device_name(device), "history": state.history}
            )
            checkpoint.unlink(missing_ok=True)

    def result(self) -> Training:
        stored = read_json(self.folder / _RECORD)
        return Training(self.build, self.folder, pd.DataFrame(stored.pop("history")), **stored)


def train_cached(
    build: Callable[[], nn.Module],
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    on_epoch: Callable[[int], None] = lambda epoch: None,
) -> Training:
    """Fetch a training from the cache, finish it if it was cut short, or run it."""
    order = Order.of(build, train, validation, recipe, pick_device().type)
    order.carry_out(on_epoch)
    return order.result()
