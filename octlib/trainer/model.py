"""A model that `train` has made, and its folder."""

import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from octlib.errors import OctlibError
from octlib.owned import files_in, replacing


@dataclass(frozen=True)
class OwnModel:
    """It predicts as the model that `octlib.load_model` opens from its folder does.

    Attributes:
        folder: its files, in the cache.
        scores: on the held-out patients, beside the starting model's.
    """

    opened: Any
    folder: Path
    scores: pd.DataFrame

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "opened"), name)

    def save(self, folder: str | Path) -> None:
        """Write a model folder, with its scores, split and history. An earlier model there is kept."""
        folder = Path(folder)
        check_destination(folder)
        _set_aside(folder, self.folder)
        with replacing(folder) as draft:
            for name in files_in(self.folder):
                shutil.copyfile(self.folder / name, draft / name)


def check_destination(folder: Path) -> None:
    if folder.is_file() or (
        folder.exists() and any(folder.iterdir()) and not (folder / "model.json").exists()
    ):
        raise OctlibError(f"{folder} exists and is not a model. Choose another --out.")


def _set_aside(folder: Path, new: Path) -> None:
    """Another model may have taken hours, and results may rest on it."""
    description = folder / "model.json"
    if description.exists() and description.read_bytes() != (new / "model.json").read_bytes():
        places = (folder.resolve().with_name(f"{folder.resolve().name}-earlier-{n}") for n in count(1))
        place = next(place for place in places if not place.exists())
        shutil.copytree(folder, place)
        print(f"{folder} held another model, which is kept as {place}.")
