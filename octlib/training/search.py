"""A search over recipes in stages, each starting from the winner of the one before."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from octlib.errors import DivergedError, OctlibError
from octlib.training.executors import Executor
from octlib.training.grid import Job, Trained, train_grid

Stages = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""For each stage, the changes to the recipe that each named candidate makes."""


@dataclass(frozen=True)
class Search:
    """The winning job, a row for each candidate, and the finished trainings by candidate."""

    winner: Job
    table: pd.DataFrame
    runs: dict[str, Trained]


def staged_search(
    job: Job, stages: Stages, report: Callable[[str], None], executor: Executor = "serial"
) -> Search:
    """The lowest validation loss wins each stage. A candidate whose loss stops being finite loses."""
    rows = []
    runs = {}

    def report_as(candidate: str, text: str) -> None:
        report(f"search, {candidate}: {text}")

    for stage, candidates in stages.items():
        jobs = {
            name: replace(job, recipe=replace(job.recipe, **c), setting=name)
            for name, c in candidates.items()
        }
        found = pd.DataFrame(math.nan, list(jobs), ["validation_loss", "validation_score", "epoch"])
        for name, candidate in jobs.items():
            try:
                runs[name] = train_grid([candidate], partial(report_as, name), executor).one()
            except DivergedError:
                continue
            training = runs[name].training
            found.loc[name] = training.history.iloc[training.best_epoch - 1][found.columns]
        if found.validation_loss.isna().all():
            raise OctlibError(f"Every candidate diverged in the search's stage '{stage}'. Try lower rates.")
        job = jobs[found.validation_loss.idxmin()]
        keys = {"data": job.keys()["data"], "model": job.model, "stage": stage}
        rows.append(
            found.rename_axis("setting").reset_index().assign(**keys, chosen=found.index == job.setting)
        )
    return Search(job, pd.concat(rows, ignore_index=True), runs)
