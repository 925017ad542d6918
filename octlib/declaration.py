"""What a paper declares about itself in `papers/<name>/paper.py`, and how the declarations are found."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from octlib.errors import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from octlib.analysis.claims import Claim, Rows, Tables
    from octlib.data.types import Dataset
    from octlib.workflow.settings import Checked

FOLDER = Path(__file__).with_name("papers")
STUDY = "study"
"""The notebook for a user's own study. It is declared as a paper is, but is none of `papers()`."""


@dataclass(frozen=True)
class Plot:
    """One of a run's pictures.

    Attributes:
        about: what it stands for in the paper.
        draw: makes it from `rows`. None for a picture of scans, which only the notebook can make.
        rows: a selection from a stored table for each argument of `draw`.
        also: other tables that belong with it.
    """

    name: str
    about: str = ""
    draw: Callable[..., Figure] | None = None
    rows: Sequence[Rows] = ()
    also: Sequence[str] = ()

    def tables(self) -> list[str]:
        """The files behind it."""
        names = [*(rows.table for rows in self.rows), *self.also]
        return [f"{name}.csv" for name in dict.fromkeys(names)]


@dataclass(frozen=True, kw_only=True)
class Paper:
    """All that the runner, saved models and the report know of a paper. Declaring one imports no torch.

    Attributes:
        citation: in Markdown.
        order: its place in lists of papers.
        accepts: returns the cases of a data set that the notebook can use, or raises `UnsuitableDataError`.
            None if the notebook opens its `data` itself.
        diagnoses: it reads a set's diagnoses, not its masks.
        headlines: a run's main results, as text for people.
        scores: each main model's chief `score`, as an `interval_table` by `model`.
        networks, preprocessing: by their names in a model folder, as "module:name".
        predictor: applies a network under that preprocessing, as "module:name". By default, a `Segmenter`.
        diagnosis_task: makes `octlib train`'s `Task` for data with diagnoses, as "module:name".
    """

    title: str
    citation: str
    settings: type[Checked]
    accepts: Callable[[Dataset], Dataset] | None
    claims: Sequence[Claim]
    plots: Sequence[Plot]
    order: int = 99
    diagnoses: bool = False
    headlines: Callable[[Tables], list[DataFrame]] = lambda tables: []
    scores: Callable[[Tables], DataFrame] | None = None
    colours: Mapping[str, str] = field(default_factory=dict)
    networks: Mapping[str, str] = field(default_factory=dict)
    preprocessing: Mapping[str, str] = field(default_factory=dict)
    predictor: str | None = None
    diagnosis_task: str | None = None

    def plot(self, name: str) -> Plot:
        """One that is not declared, such as a reader's own, has only its name."""
        return next((plot for plot in self.plots if plot.name == name), Plot(name))


def caption(name: str, plot: str) -> str:
    """What one of a paper's pictures shows and how to read it, in Markdown, from its `captions.toml`."""
    return _captions(name).get(plot, "").strip()


@cache
def _captions(name: str) -> dict[str, str]:
    path = (FOLDER.parent if name == STUDY else FOLDER) / name / "captions.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


@cache
def papers() -> dict[str, Paper]:
    """Every paper, by the name of its folder and its notebook."""
    names = sorted(path.parent.name for path in FOLDER.glob("*/paper.py"))
    return {name: paper(name) for name in sorted(names, key=lambda name: paper(name).order)}


def paper(name: str) -> Paper:
    if name != STUDY and not (name.isidentifier() and (FOLDER / name / "paper.py").is_file()):
        raise unknown("notebook", name, [*papers(), STUDY])
    package = "octlib" if name == STUDY else "octlib.papers"
    found: Paper = resolve_name(f"{package}.{name}.paper:PAPER")
    return found
