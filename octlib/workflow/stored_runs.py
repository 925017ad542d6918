"""Finished runs on disk, in `figures/` or under a run's `--out`."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from octlib.analysis.overlap import dice
from octlib.data.load import PHANTOM
from octlib.data.named import SOURCES
from octlib.declaration import STUDY, papers
from octlib.errors import MissingTableError, OctlibError
from octlib.files import read_json
from octlib.workflow.tables import read_table

PROVENANCE = "provenance.json"
NOTEBOOK = "notebook.ipynb"
_REMEDY = "Restore it, or run its notebook again."


def record_of(folder: Path) -> dict[str, Any]:
    """A folder's provenance; empty if it has none."""
    try:
        return dict(read_json(folder / PROVENANCE)) if (folder / PROVENANCE).exists() else {}
    except (ValueError, TypeError):
        raise OctlibError(
            f"{folder / PROVENANCE} is damaged. Move it away, and run its notebook again."
        ) from None


@dataclass(frozen=True)
class StoredRun:
    """A results folder. Indexing it by a table's name reads that table."""

    folder: Path
    notebook: str
    data: str
    profile: str

    @property
    def place(self) -> str:
        return f"{self.notebook}/{self.data}/{self.profile}"

    @cached_property
    def record(self) -> dict[str, Any]:
        return record_of(self.folder)

    def __getitem__(self, table: str) -> pd.DataFrame:
        path = self.folder / f"{table}.csv"
        try:
            rows = read_table(path)
        except FileNotFoundError:
            raise MissingTableError(f"{path} is missing. {_REMEDY}") from None
        except ValueError as error:
            raise OctlibError(f"{path} is damaged ({str(error).strip()}). {_REMEDY}") from None
        return rows.assign(dice=dice) if "tp" in rows and "dice" not in rows else rows  # 0.2.0 stored no Dice

    def synthetic(self) -> set[str]:
        """The names of the phantoms among its data sets."""
        return {PHANTOM, *(used["name"] for used in self.record.get("data", ()) if used["synthetic"])}

    def files(self, suffix: str = "") -> list[str]:
        """In the order that the notebook made them."""
        names = (Path(name).name for name in self.record["files"])
        return [name for name in names if name.endswith(suffix) and (self.folder / name).is_file()]

    def missing(self) -> list[str]:
        """The files that its provenance lists, but its folder lacks."""
        return [name for name in self.record["files"] if name not in self.files()]

    def fetches(self) -> list[str]:
        """The commands that get its public data sets, or a comment where there is none."""
        names = dict.fromkeys(used["name"] for used in self.record.get("data", ()) if used["name"] in SOURCES)
        return [
            f"octlib fetch {name}" if SOURCES[name].url else f"# {name}: {SOURCES[name].by_hand}"
            for name in names
        ]

    def command(self) -> str:
        """The one that makes this run again. A user's own data was never recorded by its path."""
        words = ["octlib", "run", self.notebook, "--profile", self.profile]
        if self.data != PHANTOM:
            words += ["--data", self.data if self.data in SOURCES else "YOUR_DATA"]
        for name, value in self.record.get("overrides", {}).items():
            words += ["-p", name, ",".join(map(str, value)) if isinstance(value, list) else str(value)]
        return shlex.join(words)


def _every_run(root: str | Path, notebooks: Collection[str]) -> list[StoredRun]:
    folders = [path.parent for depth in range(4) for path in Path(root).glob("*/" * depth + PROVENANCE)]
    runs = [
        StoredRun(folder, *folder.resolve().parts[-3:])
        for folder in folders
        if len(folder.resolve().parts) > 3
    ]
    return [run for run in runs if run.notebook in notebooks]


def unfinished(root: str | Path) -> list[str]:
    """The places of the runs that were begun and never finished."""
    return sorted(run.place for run in _every_run(root, papers()) if not run.record.get("complete"))


def stored_runs(root: str | Path, studies: bool = False) -> list[StoredRun]:
    """The papers' finished runs at or below a folder, by paper, with real data ahead of phantoms."""
    notebooks = [*papers(), STUDY] if studies else list(papers())
    runs = [run for run in _every_run(root, notebooks) if run.record.get("complete")]
    if not runs:
        hint = f" A study's report is its {NOTEBOOK}." if _every_run(root, [STUDY]) else ""
        raise OctlibError(
            f"{root} holds no finished results. Make some with `octlib run`, and pass its --out.{hint}"
        )
    return sorted(runs, key=lambda run: (notebooks.index(run.notebook), run.data == PHANTOM, run.place))
