"""`octlib bench`: each fast path against its baseline, in turns, with a check that their outputs agree."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from statistics import median
from typing import Any

from octlib.errors import unknown

ROWS = {
    "unet3plus": "networks",
    "lwbna": "networks",
    "swin": "networks",
    "windows": "pipelines",
    "epoch": "pipelines",
    "bm3d": "pipelines",
    "sweep": "pipelines",
}
"""The module that has each row's function. It yields one or more contests."""


@dataclass(frozen=True)
class Contest:
    """Attributes:
    baseline, ours: do the work, and return its result on the CPU, so that a GPU has finished.
    agreement: a number from the two results, whose `meaning` is given, and which must lie within `limits`.
    turns: timed calls of each side, after one to warm up. With 0, that one call is timed.
    """

    name: str
    baseline: Callable[[], Any]
    ours: Callable[[], Any]
    agreement: Callable[[Any, Any], float]
    meaning: str
    limits: tuple[float, float]
    turns: int = 3


def measure(contest: Contest) -> dict[str, Any]:
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(1 + contest.turns):
        results = []
        for side, taken in zip((contest.baseline, contest.ours), seconds, strict=True):
            began = time.perf_counter()
            results.append(side())
            taken.append(time.perf_counter() - began)
    baseline, ours = (median(taken[1:] or taken) for taken in seconds)
    agreement = float(contest.agreement(*results))
    times = {"name": contest.name, "baseline_s": baseline, "ours_s": ours, "ratio": baseline / ours}
    agrees = contest.limits[0] <= agreement <= contest.limits[1]
    return {**times, "agreement": agreement, "meaning": contest.meaning, "agrees": agrees}


def bench(names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in set(names) - ROWS.keys():
        raise unknown("benchmark", name, ROWS)
    for name in names or ROWS:
        yield from map(measure, getattr(import_module(f"octlib.bench.{ROWS[name]}"), name)())
