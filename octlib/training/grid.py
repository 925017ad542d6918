"""A grid of experiments is a list of jobs, each one cached training."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd
import torch

from octlib.errors import OctlibError
from octlib.inference.device import pick_device
from octlib.training import executors, slurm
from octlib.training.cache import TrainedModel
from octlib.training.job import Job

Executor = Literal["pool", "serial", "gpus", "slurm"]
_EXECUTORS = {
    "pool": executors.in_pool,
    "serial": executors.serially,
    "gpus": executors.on_each_device,
    "slurm": slurm.through_slurm,
}


@dataclass(frozen=True)
class Grid:
    """Trained models, which can be picked by the columns that identify their jobs."""

    models: Sequence[TrainedModel]

    def __iter__(self) -> Iterator[TrainedModel]:
        return iter(self.models)

    def __add__(self, other: "Grid") -> "Grid":
        return Grid([*self, *other])

    def where(self, **keys: Any) -> "Grid":
        """A tuple stands for any of its values."""
        wanted = {name: value if isinstance(value, tuple) else (value,) for name, value in keys.items()}
        return Grid([m for m in self if all(m.job.keys()[name] in values for name, values in wanted.items())])

    def one(self, **keys: Any) -> TrainedModel:
        found = self.where(**keys).models
        if len(found) != 1:
            raise OctlibError(f"{len(found)} of the grid's models have {keys}, where one should.")
        return found[0]

    def testing(self, case: str) -> TrainedModel:
        """The first model that has this case in its test set."""
        return next(m for m in self if any(case == tested.name for tested in m.job.data.split.test))

    def histories(self) -> pd.DataFrame:
        """A row for each epoch of each job."""
        rows = []
        for model in self:
            marks = {name: model.record[name] for name in ("best_epoch", "stop_epoch")}
            marks["pixels"] = model.job.data.preprocessing.size
            rows += [model.job.keys() | epoch | marks for epoch in model.record["history"]]
        return pd.DataFrame(rows).astype({"stop_epoch": float})


def reseeded(jobs: Sequence[Job], seeds: int) -> list[Job]:
    """The jobs, then again with each of the next seeds, to that many trainings of each."""
    return [
        replace(job, recipe=replace(job.recipe, seed=job.recipe.seed + repeat))
        for repeat in range(seeds)
        for job in jobs
    ]


def plan(jobs: Iterable[Job]) -> pd.DataFrame:
    """What each experiment trains."""
    rows = pd.DataFrame(
        job.keys() | {"pixels": job.data.preprocessing.size, "epochs": job.recipe.epochs} for job in jobs
    )
    summary = {"trainings": ("model", "size"), "models": ("model", "nunique")}
    return rows.groupby(["experiment", "data", "pixels", "epochs"], sort=False).agg(**summary).reset_index()


class _Progress:
    """Reports how many trainings are ready, and guesses the time left from the pixels trained on so far."""

    def __init__(self, models: Sequence[TrainedModel], report: Callable[[str], None]) -> None:
        self.report = report
        self.total = len(models)
        self.waiting = {model: model.job.epoch_pixels() for model in models}
        self.work = self._left()
        self.began = self.reported = time.monotonic()

    def _left(self) -> int:
        return sum(size * (m.job.recipe.epochs - m.epochs_done()) for m, size in self.waiting.items())

    def tick(self) -> None:
        if time.monotonic() - self.reported < 1:
            return
        self.reported = time.monotonic()
        text = f"training, {self.total - len(self.waiting)} of {self.total} done"
        if (left := self._left()) < self.work:
            minutes, seconds = divmod(round((self.reported - self.began) * left / (self.work - left)), 60)
            text += f", about {minutes}:{seconds:02} left"
        self.report(text)


def device_kind(executor: Executor) -> str:
    """The kind of device that the trainings will run on."""
    if executor == "gpus":
        return torch.device(executors.devices()[0]).type
    return slurm.device_kind() if executor == "slurm" else pick_device().type


def attempt_grid(
    jobs: Sequence[Job], report: Callable[[str], None] = print, executor: Executor = "pool"
) -> list[TrainedModel | Exception]:
    """Train the jobs that the cache lacks. Returns each one's model, or the error that it met."""
    kind = device_kind(executor)
    models = [TrainedModel.of(job, kind) for job in jobs]
    missing = [model for model in {model.folder: model for model in models}.values() if not model.done()]
    for model in missing:
        model.job.data.restore()
    progress = _Progress(missing, report)
    errors = {}
    for model, error in _EXECUTORS[executor](missing, progress.tick) if missing else ():
        del progress.waiting[model]
        errors[model.folder] = error
    report(f"{len(jobs)} trainings: {len(missing)} run now, the others were cached")
    return [errors.get(model.folder) or model for model in models]


def train_grid(
    jobs: Sequence[Job], report: Callable[[str], None] = print, executor: Executor = "pool"
) -> Grid:
    """Train the jobs that the cache lacks. If some fail, the others finish before the error is raised."""
    names = [(*job.keys().values(), job.data.split.test.cases[0].name) for job in jobs]
    if twice := [job for job, name in zip(jobs, names, strict=True) if names.count(name) > 1]:
        raise OctlibError(
            f"Two jobs are '{twice[0].model}' in '{twice[0].experiment}', so their results would be pooled. "
            "Drop one, or give it another name, setting or seed."
        )
    outcomes = attempt_grid(jobs, report, executor)
    failures = [(job, e) for job, e in zip(jobs, outcomes, strict=True) if isinstance(e, Exception)]
    if len({job.model for job, _ in failures}) == 1 and isinstance(failures[0][1], OctlibError):
        job, error = failures[0]
        raise type(error)(f"{job.model}: {error}")
    if failures:
        causes = [f"{job.experiment}, {job.model}: {type(e).__name__}: {e}" for job, e in failures]
        heading = f"{len(failures)} of {len(jobs)} trainings failed. A rerun repeats only these:"
        raise OctlibError("\n".join([heading, *causes, *getattr(failures[0][1], "__notes__", [])]))
    return Grid([model for model in outcomes if isinstance(model, TrainedModel)])
