"""A grid of experiments is a list of jobs, each one cached training."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from octlib.errors import OctlibError
from octlib.inference.classifier import Classifier
from octlib.inference.saved import save
from octlib.inference.segmenter import Segmenter
from octlib.training import executors
from octlib.training.cache import Order, Stopping, Training
from octlib.training.recipe import Recipe
from octlib.training.task import Task

__all__ = ["Grid", "Job", "Task", "Trained", "plan", "train_grid"]


def _initialised(build: Callable[[], nn.Module], initialise: Callable[[nn.Module], None] | None) -> nn.Module:
    network = build()
    if initialise:
        initialise(network)
    return network


@dataclass(frozen=True)
class Job:
    """A row of the grid.

    Attributes:
        build: makes the untrained network.
        setting: tells a model's jobs within an experiment apart.
        initialise: changes the untrained network's weights.
    """

    experiment: str
    model: str
    build: Callable[[], nn.Module]
    task: Task
    recipe: Recipe
    setting: str = ""
    initialise: Callable[[nn.Module], None] | None = None

    def order(self, device: str) -> Order:
        return Order.of(
            partial(_initialised, self.build, self.initialise), *self.task.examples, self.recipe, device
        )

    def keys(self) -> dict[str, Any]:
        """The columns that identify this job in a table of results."""
        split = self.task.split
        names = {"experiment": self.experiment, "data": split.train.name, "model": self.model}
        return {**names, "seed": self.recipe.seed, "fold": split.fold, "setting": self.setting}

    def batch_shape(self) -> tuple[int, ...]:
        *leading, rows, columns = self.task.example_shape()
        crop = getattr(self.recipe.augmentation, "crop", None)
        return self.recipe.batch_size, *leading, crop or rows, crop or columns

    def steps_per_epoch(self) -> int:
        return self.recipe.steps_per_epoch(len(self.task.split.train))


@dataclass(frozen=True, eq=False)
class Trained:
    job: Job
    training: Training

    def segmenter(self, stopping: Stopping) -> Segmenter:
        model = self.job.task.predictor(self.training.network(stopping))
        assert isinstance(model, Segmenter)
        return model

    def classifier(self) -> Classifier:
        """With the weights of the best validation epoch."""
        model = self.job.task.predictor(self.training.network("early stopping"))
        assert isinstance(model, Classifier)
        return model

    def save(self, folder: Path, stopping: Stopping) -> None:
        task = self.job.task
        about = {
            "synthetic": task.split.train.synthetic,
            "stopping": stopping,
            "key": self.training.folder.name,
        }
        save(task.predictor(self.training.network(stopping)), self.job.build, folder, self.job.keys() | about)


@dataclass(frozen=True)
class Grid:
    """Trained jobs."""

    runs: Sequence[Trained]

    def __iter__(self) -> Iterator[Trained]:
        return iter(self.runs)

    def where(self, **keys: Any) -> "Grid":
        return Grid([run for run in self if keys.items() <= run.job.keys().items()])

    def one(self, **keys: Any) -> Trained:
        (run,) = self.where(**keys)
        return run

    def histories(self) -> pd.DataFrame:
        """A row for each epoch of each job."""
        tables = []
        for run in self:
            marks = {"best_epoch": run.training.best_epoch, "stop_epoch": run.training.stop_epoch}
            tables.append(pd.DataFrame({**run.job.keys(), **run.training.history.to_dict("list"), **marks}))
        return pd.concat(tables, ignore_index=True).astype({"stop_epoch": float})


def plan(jobs: Iterable[Job]) -> pd.DataFrame:
    """What each experiment trains."""
    rows = pd.DataFrame(
        job.keys() | {"pixels": job.task.preprocessing.size, "epochs": job.recipe.epochs} for job in jobs
    )
    summary = {"trainings": ("model", "size"), "models": ("model", "nunique")}
    return rows.groupby(["experiment", "data", "pixels", "epochs"], sort=False).agg(**summary).reset_index()


def _progress(
    jobs: Sequence[Job], missing: Iterable[int], report: Callable[[str], None]
) -> Callable[[int, int], None]:
    """Reports an epoch of a job, with an estimate of the time that remains."""
    work = {index: jobs[index].steps_per_epoch() * math.prod(jobs[index].batch_shape()) for index in missing}
    began = time.monotonic()
    done = 0

    def on_epoch(index: int, epoch: int) -> None:
        nonlocal done
        job = jobs[index]
        done = done + work[index]
        left = sum(jobs[i].recipe.epochs * work[i] for i in work if i >= index) - epoch * work[index]
        minutes, seconds = divmod(round((time.monotonic() - began) * left / done), 60)
        report(
            f"training {index + 1}/{len(jobs)} ({job.experiment}, {job.model}), "
            f"epoch {epoch}/{job.recipe.epochs}, about {minutes}:{seconds:02} left"
        )

    return on_epoch


def train_grid(
    jobs: Sequence[Job], report: Callable[[str], None] = print, executor: executors.Executor = "serial"
) -> Grid:
    """Train the jobs that the cache lacks. If some fail, the others finish before the error is raised."""
    device = executors.device_kind(executor)
    orders = [job.order(device) for job in jobs]
    first = {order.folder: index for index, order in reversed(list(enumerate(orders)))}
    missing = {index: orders[index] for index in sorted(first.values()) if not orders[index].done()}
    if executor == "serial" or not missing:
        outcomes = executors.serially(missing, _progress(jobs, missing, report))
    else:
        outcomes = (executors.through_slurm if executor == "slurm" else executors.on_each_device)(missing)
    failures = {}
    for count, (index, error) in enumerate(outcomes, start=1):
        if error:
            failures[index] = error
        if executor != "serial":
            report(f"{count}/{len(missing)} trainings finished, {len(failures)} failed")
    if failures and len(jobs) == 1:
        raise failures[0]
    if failures:
        causes = (
            f"{jobs[i].experiment}, {jobs[i].model}: {type(e).__name__}: {e}" for i, e in failures.items()
        )
        raise OctlibError(
            f"{len(failures)} of {len(jobs)} trainings failed. The others are cached, so a rerun repeats "
            "only these:\n" + "\n".join(causes)
        ) from next(iter(failures.values()))
    report(f"{len(jobs)} trainings ready")
    return Grid([Trained(job, order.result()) for job, order in zip(jobs, orders, strict=True)])
