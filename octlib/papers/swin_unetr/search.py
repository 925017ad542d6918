"""A search over recipes in stages, each starting from the winner of the one before."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from octlib.errors import DivergedError, OctlibError
from octlib.training.cache import TrainedModel
from octlib.training.job import Job
from octlib.training.scoring import score

Stages = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""For each stage, the changes to the recipe that each named candidate makes."""
Attempt = Callable[[Sequence[Job]], Sequence[TrainedModel | Exception]]
_BEST = ["validation_loss", "validation_score", "epoch"]


@dataclass(frozen=True)
class Search:
    """The winning job, a row for each candidate, and the trained ones by name."""

    winner: Job
    table: pd.DataFrame
    trained: dict[str, TrainedModel]

    def schedules(self) -> pd.DataFrame:
        """The first stage's best candidate of each schedule, on the test scans."""
        first = self.table[self.table.stage == self.table.stage.iloc[0]]
        ranked = first.dropna(subset="validation_loss").sort_values("validation_loss")
        best: dict[str, TrainedModel] = {}
        for name in ranked.setting:
            best.setdefault(self.trained[name].job.recipe.schedule, self.trained[name])
        return pd.concat(score([m]).assign(schedule=name) for name, m in best.items())


def staged_search(job: Job, stages: Stages, attempt: Attempt) -> Search:
    """The lowest validation loss wins each stage. A candidate that diverges loses."""
    tables = []
    trained = {}
    for stage, candidates in stages.items():
        jobs = {
            name: replace(job, recipe=replace(job.recipe, **changes), setting=name)
            for name, changes in candidates.items()
        }
        found = pd.DataFrame(index=list(jobs), columns=_BEST, dtype=float)
        for name, outcome in zip(jobs, attempt(list(jobs.values())), strict=True):
            if isinstance(outcome, TrainedModel):
                trained[name] = outcome
                best = outcome.history.iloc[outcome.record["best_epoch"] - 1]
                found.loc[name] = best[_BEST]
            elif not isinstance(outcome, DivergedError):
                raise outcome
        if found.validation_loss.isna().all():
            raise OctlibError(
                f"Every candidate diverged in '{stage}'. Try lower rates."
            )
        job = jobs[found.validation_loss.idxmin()]
        table = found.rename_axis("setting").reset_index()
        table = table.assign(data=job.keys()["data"], model=job.model, stage=stage)
        tables.append(table.assign(chosen=table.setting == job.setting))
    return Search(job, pd.concat(tables, ignore_index=True), trained)
