"""Trainings of a notebook's grid, one by one until a deadline, each scored as it finishes."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from octlib.errors import Report
from octlib.inference.device import pick_device
from octlib.training.cache import Stopping, TrainedModel
from octlib.training.executors import attempt
from octlib.training.grid import Grid
from octlib.training.job import Job
from octlib.training.scoring import Measures, score
from octlib.workflow.progress import status
from octlib.workflow.tables import write_table


class _TimeIsUpError(Exception):
    """Ends a training after an epoch."""


def _after_epoch(model: TrainedModel, deadline: float) -> None:
    epoch = model.epochs_done()
    status(f"{model.job.model}: epoch {epoch}/{model.job.recipe.epochs}")
    if time.time() > deadline and epoch < model.job.recipe.epochs:
        raise _TimeIsUpError


def train_until(
    deadline: float,
    jobs: Sequence[Job],
    stopping: Stopping,
    measures: Measures | None,
    folder: Path,
    report: Report,
) -> bool:
    """Returns whether every job had its turn by `deadline`. One that fails is reported and passed over.

    The deadline, a `time.time()`, is checked after each epoch. A later call goes on from the checkpoints.
    """
    finished = []
    tables = []
    for job in jobs:
        name = f"{job.model} on {job.data.split.train.name}, fold {job.data.split.fold}"
        model = TrainedModel.of(job, pick_device().type)
        if not model.done() and time.time() > deadline:
            return False
        error = attempt(model, partial(_after_epoch, model, deadline))
        if isinstance(error, _TimeIsUpError):
            return False
        if error:
            report(f"{name}: {type(error).__name__}: {error}")
            continue
        finished.append(model)
        tables.append(score([model], stopping, measures).drop(columns="lesions", errors="ignore"))
        write_table(pd.concat(tables), folder / "cases.csv")
        write_table(Grid(finished).histories(), folder / "histories.csv")
        print(f"\n{name}: mean Dice {tables[-1].dice.mean():.3f}")
    return True
