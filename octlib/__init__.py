"""A reproducible Jupyter companion to papers on deep learning for retinal OCT.

`load` opens a data set, `read_scan` a file and `load_model` a model. `predict` applies a model to files,
and `train` makes one from your own. Each imports what it needs on first use.
"""

from pkgutil import resolve_name
from typing import Any

_HOMES = {
    "load": "octlib.data.load",
    "load_model": "octlib.apply.reader",
    "predict": "octlib.apply.predict",
    "read_scan": "octlib.data.reading",
    "train": "octlib.trainer.train",
}
__all__ = ["load", "load_model", "predict", "read_scan", "train"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("octlib")
    if name not in _HOMES:
        raise AttributeError(f"module 'octlib' has no attribute '{name}'")
    return resolve_name(f"{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
