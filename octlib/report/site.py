"""`octlib report`: one static site from a folder of results."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError

from octlib.data.load import PHANTOM
from octlib.declaration import caption, paper
from octlib.errors import MissingColumnError, OctlibError
from octlib.owned import LEDGER, replacing
from octlib.report import notebook_page, summaries, tables
from octlib.report.compare import against
from octlib.report.evidence import Evidence, by_verdict, evidence
from octlib.workflow.results import listed_files
from octlib.workflow.stored_runs import NOTEBOOK, PROVENANCE, StoredRun, stored_runs, unfinished

_MARKER = ".octlib-report"
_TEMPLATES = Environment(loader=PackageLoader("octlib.report"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.globals.update(
    title_of=lambda notebook: paper(notebook).title,
    citation=lambda notebook: notebook_page.markdown(paper(notebook).citation),
    markdown=cache(notebook_page.markdown),
    caption=caption,
    meaning=tables.meaning,
    by_verdict=by_verdict,
    about_data=summaries.about_data,
    caveats_of=summaries.caveats,
    departures=summaries.departures,
    headlines=summaries.headlines,
    plots=summaries.plots,
)


def _write(path: Path, template: str, **names: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_TEMPLATES.get_template(template).render(names), encoding="utf-8")


@contextmanager
def _reading(*runs: StoredRun) -> Iterator[None]:
    """A table can be well-formed and still lack a column, or hold text for a number."""
    try:
        yield
    except (MissingColumnError, LookupError, AttributeError, TypeError, ValueError, UndefinedError) as error:
        folders = " or ".join(str(run.folder) for run in runs)
        raise OctlibError(
            f"A table in {folders} is damaged ({error}). Restore it, or run its notebook again."
        ) from None


def _run_pages(run: StoredRun, claims: list[Evidence], site: Path) -> None:
    folder = site / run.place
    notebook = run.folder / NOTEBOOK
    shared = {"run": run, "root": "../../../"}
    _write(folder / "index.html", "run.html", **shared, claims=claims, has_notebook=notebook.exists())
    for each in claims:
        _write(folder / each.page, "claim.html", **shared, each=each)
    for name in [*run.files(), PROVENANCE]:
        shutil.copyfile(run.folder / name, folder / name)
    for name in run.files(".csv"):
        table = run[name.removesuffix(".csv")]
        shown = tables.preview(table)
        _write(folder / f"{name}.html", "table.html", **shared, name=name, rows=shown, total=len(table))
    _write(folder / "provenance.html", "provenance.html", **shared, text=json.dumps(run.record, indent=2))
    if notebook.exists():
        _write(
            folder / "notebook.html", "notebook.html", **shared, cells=notebook_page.cells(notebook, folder)
        )


def _scoreboard(runs: list[StoredRun], claims: dict[str, list[Evidence]], site: Path, **names: Any) -> None:
    real: dict[str, list[Evidence]] = {run.notebook: [] for run in runs}
    for run in runs:
        real[run.notebook] += claims[run.place] if run.data != PHANTOM else []
    phantoms_last = sorted(runs, key=lambda run: run.data == PHANTOM)
    _write(
        site / "index.html", "scoreboard.html", runs=phantoms_last, real=real, claims=claims, root="", **names
    )


def _comparison(runs: list[StoredRun], references: list[StoredRun], site: Path) -> None:
    comparisons = []
    for run in runs:
        with _reading(run, *(other for other in references if other.place == run.place)):
            found = against(run, references)
        print(f"{run.place}: {found if isinstance(found, str) else found.summary()}")
        comparisons.append((run, found))
    _write(site / "comparison.html", "comparison.html", comparisons=comparisons, root="")


def _unlisted(out: Path) -> list[str]:
    """Of a report that has no ledger: the pages, and the files that its copies of the runs list."""
    if (out / LEDGER).exists():
        return []
    names = [_MARKER, "index.html", "comparison.html"]
    for folder in (path.parent for path in out.glob(f"*/*/*/{PROVENANCE}")):
        copied = listed_files(folder)
        pages = [f"{name}.html" for name in ("index", "provenance", "notebook", *copied)]
        names += [(folder / name).relative_to(out).as_posix() for name in copied + pages]
    return names


def build(results: str | Path, out: str | Path, reference: str | Path | None = None) -> Path:
    """Write the site to `out`, which must be new, empty or an earlier report. Returns the first page."""
    out = Path(out)
    runs = stored_runs(results)
    references = stored_runs(reference) if reference else []
    taken = out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir()))
    if taken or any(
        Path(path).resolve().is_relative_to(out.resolve()) for path in (".", results, reference or ".")
    ):
        raise OctlibError(
            f"{out} holds other files than a report, and would be replaced. Choose a new --out."
        )
    with replacing(out, _unlisted(out)) as site:
        claims = {}
        for run in runs:
            with _reading(run):
                claims[run.place] = evidence(run)
                _run_pages(run, claims[run.place], site)
        _scoreboard(runs, claims, site, unfinished=unfinished(results), compared=bool(reference))
        if reference:
            _comparison(runs, references, site)
        (site / _MARKER).touch()
    return out / "index.html"
