"""A grid of experiments is a list of jobs, each one cached training."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from octlib.data.splits import Split
from octlib.inference.saved import save
from octlib.inference.segmenter import Segmenter
from octlib.prepare.view import Preprocessing
from octlib.training.cache import Stopping, Training, train_cached
from octlib.training.examples import Examples, segmentation_examples
from octlib.training.recipe import Recipe
from octlib.training.windows import Windows


@dataclass(frozen=True)
class Task:
    """A split and its preprocessing. Jobs that share a task share its prepared examples.

    With `window`, training sees squares of that side, mostly around lesions, in place of whole images.
    """

    split: Split
    preprocessing: Preprocessing
    window: int | None = None

    @cached_property
    def examples(self) -> tuple[Examples, Examples]:
        train = segmentation_examples(self.split.train, self.preprocessing)
        validation = segmentation_examples(self.split.validation, self.preprocessing)
        return Windows(train, self.window) if self.window else train, validation

    def example_pixels(self) -> int:
        return (self.window or self.preprocessing.size) ** 2

    def segmenter(self, network: nn.Module) -> Segmenter:
        return Segmenter(network, self.preprocessing, self.split.train.classes)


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

    def network(self) -> nn.Module:
        network = self.build()
        if self.initialise:
            self.initialise(network)
        return network

    def keys(self) -> dict[str, Any]:
        """The columns that identify this job in a table of results."""
        split = self.task.split
        names = {"experiment": self.experiment, "data": split.train.name, "model": self.model}
        return {**names, "seed": self.recipe.seed, "fold": split.fold, "setting": self.setting}

    def pixels_per_epoch(self) -> int:
        """A rough measure of the work in an epoch."""
        pixels = (self.recipe.augmentation.crop or 0) ** 2 or self.task.example_pixels()
        return self.recipe.steps_per_epoch(len(self.task.split.train)) * self.recipe.batch_size * pixels


@dataclass(frozen=True, eq=False)
class Trained:
    job: Job
    training: Training

    def segmenter(self, stopping: Stopping) -> Segmenter:
        return self.job.task.segmenter(self.training.network(stopping))

    def save(self, folder: Path, stopping: Stopping) -> None:
        data = self.job.task.split.train
        about = {"synthetic": data.synthetic, "stopping": stopping, "key": self.training.folder.name}
        save(self.segmenter(stopping), self.job.build, folder, self.job.keys() | about)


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


def train_grid(jobs: Sequence[Job], report: Callable[[str], None] = print) -> Grid:
    """Train the jobs in turn, and report progress with an estimate of the time that remains."""
    began, left, done = time.monotonic(), [job.recipe.epochs * job.pixels_per_epoch() for job in jobs], 0

    def on_epoch(index: int, epoch: int) -> None:
        nonlocal done
        job = jobs[index]
        done += job.pixels_per_epoch()
        left[index] = (job.recipe.epochs - epoch) * job.pixels_per_epoch()
        minutes, seconds = divmod(round((time.monotonic() - began) * sum(left) / done), 60)
        report(
            f"training {index + 1}/{len(jobs)} ({job.experiment}, {job.model}), "
            f"epoch {epoch}/{job.recipe.epochs}, about {minutes}:{seconds:02} left"
        )

    runs = []
    for index, job in enumerate(jobs):
        runs.append(
            Trained(job, train_cached(job.network, *job.task.examples, job.recipe, partial(on_epoch, index)))
        )
        left[index] = 0
    report(f"{len(jobs)} trainings ready")
    return Grid(runs)
