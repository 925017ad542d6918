"""`papers.md`, `figures/README.md` and the README's picture, generated from the published tables."""

import re
import tempfile
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from octlib.declaration import caption, papers
from octlib.files import atomic
from octlib.report import summaries
from octlib.report.overview import overview
from octlib.workflow import runner
from octlib.workflow.plots import same_picture, write_figure
from octlib.workflow.stored_runs import StoredRun, stored_runs

_OVERVIEW = "overview.png"


def _markdown(table: pd.DataFrame) -> str:
    def row(cells: object) -> str:
        escaped = (re.sub(r"([|<>\[\]`*\\])", r"\\\1", " ".join(str(cell).split())) for cell in cells)  # type: ignore[attr-defined]
        return f"| {' | '.join(escaped)} |"

    return "\n".join([row(table.columns), "|---" * table.shape[1] + "|", *map(row, table.to_numpy())])


def _results(run: StoredRun) -> str:
    heading = "the phantom (synthetic)" if run.data == "phantom" else f"`{run.data}`"
    tables = map(_markdown, [*summaries.headlines(run), summaries.claims(run).drop(columns="profile")])
    made = f"`{run.command()}` made [these results](figures/{run.place})."
    return "\n\n".join([f"### On {heading}", made, *tables])


def texts() -> dict[Path, str]:
    runs = stored_runs(runner.FIGURES)
    templates = Environment(
        loader=PackageLoader("octlib.report"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    of = {name: [run for run in runs if run.notebook == name] for name in papers()}
    names = {"of": of, "results": _results, "plots": summaries.plots, "papers": papers()}
    names |= {"caveats": summaries.caveats, "departures": summaries.departures, "caption": caption}
    pages = {runner.FIGURES.parent / "papers.md": "papers.md", runner.FIGURES / "README.md": "gallery.md"}
    return {path: templates.get_template(template).render(names) for path, template in pages.items()}


def update() -> None:
    """Outside a checkout there is no `papers.md` of ours to keep up."""
    if not runner.IN_CHECKOUT:
        return
    for path, text in texts().items():
        with atomic(path) as draft:
            draft.write_text(text, encoding="utf-8")
    with atomic(runner.FIGURES / _OVERVIEW) as draft:
        write_figure(overview(stored_runs(runner.FIGURES)), draft)


def outdated() -> list[Path]:
    if not runner.IN_CHECKOUT:
        return []
    stale = [path for path, text in texts().items() if not path.exists() or path.read_text("utf-8") != text]
    with tempfile.TemporaryDirectory() as scratch:
        write_figure(overview(stored_runs(runner.FIGURES)), fresh := Path(scratch, _OVERVIEW))
        return (
            stale if same_picture(fresh, runner.FIGURES / _OVERVIEW) else [*stale, runner.FIGURES / _OVERVIEW]
        )
