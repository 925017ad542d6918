"""Trainings of a notebook's grid, one by one until a deadline, each scored as it finishes."""

import time
from pathlib import Path

import pandas as pd

from octlib.analysis.overlap import dice
from octlib.inference.device import pick_device
from octlib.training.cache import Stopping
from octlib.training.grid import Grid, Trained
from octlib.training.scoring import score
from octlib.workflow.declared import declared
from octlib.workflow.progress import status
from octlib.workflow.runner import NOTEBOOK_FOLDER
from octlib.workflow.tables import write_table


class _TimeIsUpError(Exception):
    pass


def train_until(
    deadline: float,
    notebook: str,
    data: str,
    profile: str,
    stopping: Stopping,
    out: Path,
    model: str | None = None,
) -> bool:
    """Train the main comparison, or one `model` of it. Returns whether all finished by `deadline`.

    The deadline, a `time.time()`, is checked after each epoch. A later call goes on from the checkpoints.
    """
    names = declared(NOTEBOOK_FOLDER / f"{notebook}.ipynb", {"profile": profile, "data": data})
    jobs = [job for job in names["jobs"] if job.experiment == "main" and model in (None, job.model)]
    folder = out / f"{notebook}-{data}-{profile}"
    runs = []
    tables = []
    for job in jobs:

        def on_epoch(epoch: int, name: str = job.model, epochs: int = job.recipe.epochs) -> None:
            status(f"{name} on {data}: epoch {epoch}/{epochs}")
            if time.time() > deadline and epoch < epochs:
                raise _TimeIsUpError

        order = job.order(pick_device().type)
        if not order.done() and time.time() > deadline:
            return False
        try:
            order.carry_out(on_epoch)
        except _TimeIsUpError:
            return False
        runs.append(Trained(job, order.result()))
        tables.append(score(runs[-1:], stopping, names["measures"]).drop(columns="lesions", errors="ignore"))
        write_table(pd.concat(tables), folder / "cases.csv")
        write_table(Grid(runs).histories(), folder / "histories.csv")
        print(f"\n{job.model} on {data}, fold {job.task.split.fold}: mean Dice {dice(tables[-1]).mean():.3f}")
    return True
