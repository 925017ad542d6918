"""A training's whole state, in one safetensors file: nothing is ever unpickled."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from octlib.files import atomic

Weights = dict[str, Tensor]


def snapshot(tensors: Weights) -> Weights:
    return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}


@dataclass
class State:
    """A training in progress.

    Attributes:
        scaler: keeps float16 gradients from vanishing. In any other precision it does nothing.
        history: a row for each finished epoch.
        best: the weights of `best_epoch`, the best one until early stopping triggered at `stop_epoch`.
    """

    network: nn.Module
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    history: list[dict[str, float]] = field(default_factory=list)
    best: Weights = field(default_factory=dict)
    best_epoch: int = 0
    stop_epoch: int | None = None

    def seconds_between_saves(self) -> float:
        """Saving is to take about a twentieth of the time, at 200 MB a second."""
        size = 4 * sum(weight.nbytes for weight in self.network.parameters())  # also `best`, and two moments
        return max(10, 20 * size / 200e6)

    def save(self, path: Path) -> None:
        parts = {
            "network": self.network.state_dict(),
            "best": self.best,
            **self.optimiser.state_dict()["state"],
        }
        tensors = {
            f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()
        }
        notes = [self.history, self.best_epoch, self.stop_epoch, self.scaler.state_dict()]
        with atomic(path) as draft:
            save_file(snapshot(tensors), draft, {"notes": json.dumps(notes)})

    def load(self, path: Path) -> None:
        parts: dict[str, Weights] = {}
        with safe_open(path, "pt") as file:
            self.history, self.best_epoch, self.stop_epoch, scaler = json.loads(file.metadata()["notes"])
            for key in file.keys():  # noqa: SIM118
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        self.network.load_state_dict(parts.pop("network"))
        self.best = parts.pop("best")
        if scaler:  # there is none from a card that trained in bfloat16
            self.scaler.load_state_dict(scaler)
        # Fused optimisers walk memory in order, so each moment needs its parameter's layout back.
        weights = list(self.network.parameters())
        moments = {
            int(index): {
                name: torch.empty_like(weights[int(index)]).copy_(value) if value.ndim else value
                for name, value in values.items()
            }
            for index, values in parts.items()
        }
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})
