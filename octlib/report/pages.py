"""`papers.md` and `figures/README.md`, generated from the published tables."""

import re
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from octlib.declaration import FOLDER, papers
from octlib.files import atomic
from octlib.report import summaries
from octlib.workflow import runner
from octlib.workflow.stored_runs import StoredRun, stored_runs


def _markdown(table: pd.DataFrame) -> str:
    def row(cells: object) -> str:
        escaped = (re.sub(r"([|<>\[\]`*\\])", r"\\\1", " ".join(str(cell).split())) for cell in cells)  # type: ignore[attr-defined]
        return f"| {' | '.join(escaped)} |"

    return "\n".join([row(table.columns), "|---" * table.shape[1] + "|", *map(row, table.to_numpy())])


def _results(run: StoredRun) -> str:
    heading = "the phantom (synthetic)" if run.data == "phantom" else f"`{run.data}`"
    tables = map(_markdown, [*summaries.headlines(run), summaries.claims(run)])
    made = f"`{run.command()}` made [these results](figures/{run.place})."
    return "\n\n".join([f"### On {heading}", made, *tables])


def texts() -> dict[Path, str]:
    runs = stored_runs(runner.FIGURES)
    templates = Environment(
        loader=FileSystemLoader([FOLDER, Path(__file__).with_name("templates")]),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    of = {name: [run for run in runs if run.notebook == name] for name in papers()}
    names = {"of": of, "results": _results, "plots": summaries.plots, "papers": papers()}
    pages = {runner.FIGURES.parent / "papers.md": "papers.md", runner.FIGURES / "README.md": "gallery.md"}
    return {path: templates.get_template(template).render(names) for path, template in pages.items()}


def update() -> None:
    """Outside a checkout there is no `papers.md` of ours to keep up."""
    for path, text in texts().items() if runner.IN_CHECKOUT else ():
        with atomic(path) as draft:
            draft.write_text(text, encoding="utf-8")


def outdated() -> list[Path]:
    pages = texts().items() if runner.IN_CHECKOUT else ()
    return [path for path, text in pages if not path.exists() or path.read_text(encoding="utf-8") != text]
