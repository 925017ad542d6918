"""Train once: a job's result is filed under a hash of everything that decides it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from octlib.analysis.quality import kind_of
from octlib.errors import OctlibError, OutOfMemoryError, unknown
from octlib.files import atomic, cache_home, read_json, write_json
from octlib.inference.device import device_name, pick_device
from octlib.inference.saved import save
from octlib.pool import DifferentCodeError
from octlib.training.checkpoint import snapshot
from octlib.training.examples import OnDisk
from octlib.training.fit import fit
from octlib.training.job import Job

Stopping = Literal["early stopping", "fixed epochs"]
_FILES = {"early stopping": "best.safetensors", "fixed epochs": "last.safetensors"}
_RECORD = "training.json"


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A job and its folder in the cache. Any process that shares the cache can `train` it."""

    job: Job
    folder: Path

    @classmethod
    def of(cls, job: Job, device_kind: str) -> "TrainedModel":
        return cls(job, (cache_home() / "trainings" / job.cache_key(job.network(), device_kind)).absolute())

    def done(self) -> bool:
        """False also if a file has been lost or cut short."""
        try:
            read_json(self.folder / _RECORD)
            for name in _FILES.values():
                safe_open(self.folder / name, "pt")
        except (FileNotFoundError, ValueError, SafetensorError):
            return False
        return True

    def epochs_done(self) -> int:
        """So far, in whichever process is training it."""
        path = self.folder / "epoch"
        return int(path.read_text() or 0) if path.exists() else 0

    def train(self, on_epoch: Callable[[int], None] = lambda epoch: None) -> None:
        """Train, or finish a training that was cut short. If another process is at it, wait for that."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            if not self.done():
                self._train(on_epoch)

    def _train(self, on_epoch: Callable[[int], None]) -> None:
        job = self.job
        device = pick_device()
        network = job.network()
        if job.cache_key(network, device.type) != self.folder.name:
            raise DifferentCodeError(
                f"This is not the same job on {device_name(device)} as where it was declared. Use "
                "the same Python environment in both places, and a builder whose only chance is torch's."
            )

        def after_epoch(epoch: int) -> None:
            (self.folder / "epoch").write_text(str(epoch))
            on_epoch(epoch)

        checkpoint = self.folder / "checkpoint.safetensors"
        try:
            _check_output(job, network.to(device), device)
            state = fit(network, *job.data.examples, job.recipe, device, checkpoint, after_epoch)
        except torch.OutOfMemoryError:
            remedy = "batch_size" if job.recipe.batch_size > 1 else "that sets the size of the input"
            raise OutOfMemoryError(
                f"{device_name(device)} ran out of memory on batches of {job.batch_shape()}. "
                f"Lower the parameter {remedy}."
            ) from None
        for name, weights in zip(_FILES.values(), (state.best, snapshot(network.state_dict())), strict=True):
            with atomic(self.folder / name) as draft:
                save_file(weights, draft)
        epochs = {"best_epoch": state.best_epoch, "stop_epoch": state.stop_epoch}
        write_json(self.folder / _RECORD, {**epochs, "device": device_name(device), "history": state.history})
        checkpoint.unlink(missing_ok=True)

    @cached_property
    def record(self) -> dict[str, Any]:
        """`best_epoch` is the best up to `stop_epoch`, where early stopping triggered, if it did."""
        return dict(read_json(self.folder / _RECORD))

    @property
    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.record["history"])

    def network(self, stopping: Stopping = "early stopping") -> nn.Module:
        """With the weights of the best epoch, or of the last."""
        if stopping not in _FILES:
            raise unknown("stopping rule", stopping, _FILES)
        network = self.job.build()
        network.load_state_dict(load_file(self.folder / _FILES[stopping]))
        return network.eval()

    def predictor(self, stopping: Stopping = "early stopping") -> Any:
        """The network with its preprocessing: a segmenter or a classifier."""
        return self.job.data.predictor(self.network(stopping))

    def initialise(self, network: nn.Module) -> None:
        """Start another network from the best epoch's weights. It keeps its `head`, for its own classes."""
        weights = load_file(self.folder / _FILES["early stopping"])
        own = {name: value for name, value in network.state_dict().items() if name.startswith("head.")}
        network.load_state_dict(weights | own)

    def save(self, folder: str | Path, stopping: Stopping = "early stopping", **more: Any) -> None:
        """Write a model folder, with `more` in its record of the training."""
        save(self.predictor(stopping), self.job.build, folder, self.about() | {"stopping": stopping} | more)

    def about(self) -> dict[str, Any]:
        """What a model folder records of this training."""
        train = self.job.data.split.train
        return self.job.keys() | {
            "synthetic": train.synthetic,
            "scans": kind_of(train),
            "key": self.folder.name,
        }


@torch.no_grad()
def _check_output(job: Job, network: nn.Module, device: torch.device) -> None:
    """A wrong shape would otherwise be broadcast in the loss, or fail deep inside it."""
    examples = job.data.examples[0]
    batches = examples.batches(OnDisk(examples.stored), [np.zeros(1, int)], np.random.default_rng(0))
    batch = next(batches).to(device)
    output = network.eval()(*batch.inputs())
    found = tuple(output.shape) if isinstance(output, torch.Tensor) else f"a {type(output).__name__}"
    wanted = job.data.output_shapes(batch)
    if found not in wanted:
        raise OctlibError(
            f"The network maps {tuple(batch.images.shape)} to {found}, but must return logits of shape "
            f"{' or '.join(map(str, wanted))}."
        )
