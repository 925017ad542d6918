"""From minutes to steps. The answer is cached, so that the same command resumes the same training."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import torch

from octlib import pool
from octlib.digest import digest
from octlib.files import cache_home, read_json, write_json
from octlib.inference.device import pick_device
from octlib.training.fit import fit
from octlib.training.job import Job
from octlib.training.task import Task

_EPOCH_SECONDS = 30
_LEAST_EPOCHS = 4
_LEAST_STEPS = 5
_FEW = 2
_MORE = 10


@dataclass(frozen=True)
class Budget:
    """A training's length, and the threads that it runs fastest on."""

    epochs: int
    steps: int
    threads: int

    def applied(self, job: Job) -> Job:
        return replace(job, recipe=replace(job.recipe, epochs=self.epochs, steps=self.steps))


def _epoch_seconds(job: Job, steps: int) -> float:
    recipe = replace(job.recipe, epochs=1, steps=steps)
    return float(fit(job.network(), *job.data.examples, recipe, pick_device()).history[0]["seconds"])


def _pace(job: Job, threads: int) -> tuple[float, float]:
    """The seconds of a step, and of the rest of an epoch."""
    torch.set_num_threads(threads)
    _epoch_seconds(job, 1)  # the first is slow
    few = _epoch_seconds(job, _FEW)
    more = _epoch_seconds(job, _MORE)
    step = max((more - few) / (_MORE - _FEW), more / _MORE / 4)
    return step, max(0, few - _FEW * step)


def budget(task: Task, minutes: float, seconds_left: Callable[[], float]) -> Budget:
    """Time a few steps, and fill the time that is left after that."""
    job = task.job
    key = digest(job.cache_key(job.network(), pick_device().type), float(minutes))
    path = cache_home() / "budgets" / f"{key}.json"
    with suppress(OSError, ValueError, TypeError):
        return Budget(**read_json(path))

    paces = {threads: _pace(job, threads) for threads in {1, min(8, pool.cores())}}
    threads = max(paces)
    if paces[threads][0] > 0.75 * paces[1][0]:  # threads that gain little lose much when other programs run
        threads = 1
    step, rest = paces[threads]
    seconds = 0.92 * seconds_left()
    epochs = max(_LEAST_EPOCHS, round(seconds / max(_EPOCH_SECONDS, 5 * rest)))
    enough = task.most_passes * len(job.data.examples[0]) / job.recipe.batch_size
    steps = min((seconds / epochs - rest) / step, enough / epochs)
    found = Budget(epochs, max(_LEAST_STEPS, int(steps)), threads)
    write_json(path, vars(found))
    return found
