"""How a run's results were made. It names no path, host or user."""

import platform
import subprocess
import time
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from octlib.data.survey import survey
from octlib.data.types import Dataset
from octlib.digest import digest
from octlib.inference.device import device_name, pick_device
from octlib.training.grid import Grid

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
    pairs = zip(data, survey(data), strict=True)
    return digest([(case.name, case.group, case.diagnosis, facts.key) for case, facts in pairs])


def provenance(data: Iterable[Dataset], grid: Grid, began: float) -> dict[str, Any]:
    """`began` is a `time.time()`. Training time counts each training once, cached or not."""
    models = {model.folder: model for model in grid}.values()
    return {
        "commit": _commit(),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        "device": device_name(pick_device()),
        "trained_on": sorted({model.record["device"] for model in models}),
        "data": [
            {"name": d.name, "scans": len(d), "synthetic": d.synthetic, "hash": data_hash(d)} for d in data
        ],
        "wall_seconds": round(time.time() - began, 1),
        "training_seconds": round(sum(float(model.history.seconds.sum()) for model in models), 1),
    }
