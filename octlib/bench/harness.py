"""`octlib bench`: each fast path against its baseline, in turns, with a check that their outputs agree."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

from octlib.errors import unknown

ROWS = {
    "unet3plus": "networks",
    "lwbna": "networks",
    "swin": "networks",
    "windows": "pipelines",
    "epoch": "trainings",
    "grid": "trainings",
    "bm3d": "denoising",
    "sweep": "pipelines",
}
"""The module that has each row's function. It yields one or more contests."""


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Two ways to do the same work.

    Attributes:
        baseline, ours: do the work, and return its result on the CPU, so that a GPU has finished.
        agreement: a number from the two results, with its `meaning`. It must lie within `limits`.
        turns: timed calls of each side, after one to warm up. With 0, that one call is timed.
    """

    name: str
    baseline: Callable[[], Any]
    ours: Callable[[], Any]
    agreement: Callable[[Any, Any], float]
    meaning: str
    limits: tuple[float, float]
    turns: int = 3


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that it took, and its result."""
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


@contextmanager
def empty_home(variable: str) -> Iterator[Path]:
    """For the length of the block, `OCTLIB_CACHE` or `OCTLIB_DATA` names an empty folder."""
    before = os.environ.get(variable)
    with tempfile.TemporaryDirectory() as folder:
        os.environ[variable] = folder
        try:
            yield Path(folder)
        finally:
            if before is None:
                del os.environ[variable]
            else:
                os.environ[variable] = before


def measure(contest: Contest) -> dict[str, Any]:
    baseline_times = []
    our_times = []
    for _ in range(1 + contest.turns):
        seconds, theirs = timed(contest.baseline)
        baseline_times.append(seconds)
        seconds, ours = timed(contest.ours)
        our_times.append(seconds)
    baseline_s = median(baseline_times[1:] or baseline_times)
    ours_s = median(our_times[1:] or our_times)
    agreement = float(contest.agreement(theirs, ours))
    return {
        "name": contest.name,
        "baseline_s": baseline_s,
        "ours_s": ours_s,
        "ratio": baseline_s / ours_s,
        "agreement": agreement,
        "meaning": contest.meaning,
        "agrees": contest.limits[0] <= agreement <= contest.limits[1],
    }


def bench(names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in set(names) - ROWS.keys():
        raise unknown("benchmark", name, ROWS)
    for name in names or ROWS:
        contests = getattr(import_module(f"octlib.bench.{ROWS[name]}"), name)
        yield from map(measure, contests())
