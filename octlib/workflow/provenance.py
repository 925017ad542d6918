"""How a run's results were made. It names no path, host or user."""

import platform
import subprocess
import time
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from octlib.data.types import Dataset
from octlib.digest import digest
from octlib.inference.device import device_name, pick_device
from octlib.training.grid import Grid
from octlib.workflow.settings import Settings

_PACKAGES = (
    "octlib",
    "torch",
    "monai",
    "timm",
    "numba",
    "numpy",
    "pandas",
    "opencv-python-headless",
    "statsmodels",
)


def _commit() -> str | None:
    """The checkout's commit, marked if the code differs from it. None for an installed package."""
    root = Path(__file__).parents[2]

    def git(*words: str) -> str:
        return subprocess.run(
            ["git", *words], cwd=root, capture_output=True, text=True, check=True
        ).stdout.strip()

    try:
        changed = git("status", "--porcelain", "octlib", "notebooks")
        return (
            git("rev-parse", "HEAD") + ("-modified" if changed else "") if (root / ".git").exists() else None
        )
    except (OSError, subprocess.CalledProcessError):
        return None


def data_hash(data: Dataset) -> str:
    return digest([(case.name, case.group, case.diagnosis, digest(vars(case.read()))) for case in data])


def provenance(settings: Settings, data: Iterable[Dataset], grid: Grid, began: float) -> dict[str, Any]:
    """`began` is a `time.time()`. Training time counts each training once, cached or not."""
    trainings = {run.training.folder: run.training for run in grid}.values()
    return {
        "parameters": settings.model_dump(mode="json"),
        "commit": _commit(),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        "device": device_name(pick_device()),
        "trained_on": sorted({training.device for training in trainings}),
        "data": [
            {"name": d.name, "scans": len(d), "synthetic": d.synthetic, "hash": data_hash(d)} for d in data
        ],
        "wall_seconds": round(time.time() - began, 1),
        "training_seconds": round(sum(float(training.history["seconds"].sum()) for training in trainings), 1),
    }
