"""What is written about each paper, in `papers/<notebook>.md`, which also maps its figures to ours."""

import re
from dataclasses import dataclass
from pathlib import Path

from octlib.workflow.stored_runs import StoredRun

FOLDER = Path(__file__).with_name("papers")


@dataclass(frozen=True)
class Plot:
    """Attributes:
    about: what it stands for in the paper.
    tables: the files that it is drawn from.
    """

    name: str
    about: str
    tables: list[str]


def source(notebook: str) -> str:
    path = FOLDER / f"{notebook}.md"
    return path.read_text(encoding="utf-8") if path.exists() else f"## {notebook}\n\n"


def title(notebook: str) -> str:
    return source(notebook).partition("\n")[0].lstrip("# ")


def citation(notebook: str) -> str:
    """In Markdown."""
    return source(notebook).split("\n\n")[1]


def plots(run: StoredRun) -> list[Plot]:
    """A run's pictures, each with its row of the paper's table of `paper | ours | table`."""
    rows = re.findall(r"^\| (.+?) \|(.*?)\|(.*?)\|$", source(run.notebook), re.MULTILINE)
    mapped = {
        name: Plot(name, about, [file for file in re.findall(r"`(.+?)`", tables) if file in run.files()])
        for about, ours, tables in rows
        for name in re.findall(r"`(.+?)`", ours)
    }
    names = (file.removesuffix(".png") for file in run.files(".png"))
    return [mapped.get(name) or Plot(name, "", []) for name in names]
