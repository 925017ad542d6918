"""Figures as files, each stamped with its data and profile."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from octlib.analysis.claims import Tables
from octlib.declaration import Plot
from octlib.viz.style import stamp


@dataclass(frozen=True)
class Stamp:
    """What a run writes under its figures.

    Attributes:
        data: the run's own data set.
        profile: empty where it plays no part.
        synthetic: the names of the phantoms.
        changed: whether any parameter departs from the profile.
    """

    data: str
    profile: str
    synthetic: Collection[str]
    changed: bool

    def text(self, data: Iterable[str]) -> str:
        names = [f"{name} (synthetic)" if name in self.synthetic else name for name in dict.fromkeys(data)]
        changed = ", with changed parameters" if self.changed else ""
        profile = f" | profile: {self.profile}{changed}" if self.profile else ""
        return f"data: {', '.join(names) or 'none, a diagram'}{profile}"


def drawn(plot: Plot, tables: Tables, mark: Stamp) -> Figure | None:
    """None if the run has no rows for it."""
    assert plot.draw
    arguments = [rows.of(tables) for rows in plot.rows]
    if arguments and arguments[0].empty:
        return None
    figure = plot.draw(*arguments)
    stamp(figure, mark.text(arguments[0].get("data", [mark.data]) if arguments else []))
    return figure


def write_figure(figure: Figure, path: Path) -> None:
    """As PNG or PDF, with no date in it. A second file reuses the layout of the first."""
    if path.suffix == ".pdf":
        figure.savefig(path, metadata={"CreationDate": None})
    else:
        figure.savefig(path, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    figure.set_layout_engine(None)


def same_picture(first: Path, second: Path) -> bool:
    """To within another processor's rounding."""
    if not second.exists():
        return False
    one, other = (np.asarray(Image.open(path), np.int16) for path in (first, second))
    return one.shape == other.shape and bool(np.abs(one - other).max() <= 32)
