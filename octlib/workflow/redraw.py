"""`octlib redraw`: plots from stored tables."""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

from octlib.workflow.execute import execute
from octlib.workflow.results import publish
from octlib.workflow.runner import sources_of
from octlib.workflow.stored_runs import StoredRun, stored_runs


def _draw(out: Path, run: StoredRun) -> Path:
    if (out / run.place).resolve() != run.folder.resolve():
        publish(run.folder, out / run.place)
    parameters = {"profile": run.profile, "data": run.data, "out": str(out)}
    with tempfile.TemporaryDirectory() as scratch:
        source = sources_of([run.notebook])[run.notebook]
        execute(source, Path(scratch, source.name), parameters, only_tag="figure")
    return out / run.place


def redraw(source: Path, out: Path | None = None) -> None:
    """Draw every stored run's plots again from its tables, in place or in a copy under `out`."""
    runs = stored_runs(source)
    draw = partial(_draw, out or runs[0].folder.parents[2])
    with ProcessPoolExecutor(min(len(runs), os.cpu_count() or 1), get_context("spawn")) as pool:
        for folder in (pool.map if len(runs) > 1 else map)(draw, runs):
            print(f"Redrawn: {folder}")


def outdated(source: Path) -> list[Path]:
    """The plots that differ from what their tables give now, by more than another processor's rounding."""

    def same(first: Path, second: Path) -> bool:
        if not second.exists():
            return False
        one, other = (np.asarray(Image.open(path), np.int16) for path in (first, second))
        return one.shape == other.shape and bool(np.abs(one - other).max() <= 32)

    with tempfile.TemporaryDirectory() as scratch:
        redraw(source, Path(scratch))
        return [
            run.folder / plot.name
            for run in stored_runs(source)
            for plot in sorted(Path(scratch, run.place).glob("*.png"))
            if not same(plot, run.folder / plot.name)
        ]
