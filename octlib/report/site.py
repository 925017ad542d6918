"""`octlib report`: one static site from a folder of results."""

import json
import shutil
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from octlib.declaration import paper
from octlib.errors import OctlibError
from octlib.owned import LEDGER, replacing
from octlib.report import notebook_page, summaries
from octlib.report.compare import compare, counterpart
from octlib.workflow.results import listed_files
from octlib.workflow.stored_runs import PROVENANCE, StoredRun, stored_runs

_MARKER = ".octlib-report"
MOST_ROWS = 500
_TEMPLATES = Environment(loader=PackageLoader("octlib.report"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.globals.update(
    title_of=lambda notebook: paper(notebook).title,
    citation=lambda notebook: notebook_page.markdown(paper(notebook).citation),
    claims=summaries.claims,
    headlines=summaries.headlines,
    plots=summaries.plots,
)


def _write(path: Path, template: str, **names: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_TEMPLATES.get_template(template).render(names), encoding="utf-8")


def _run_pages(run: StoredRun, site: Path) -> None:
    folder = site / run.place
    notebook = run.folder / "notebook.ipynb"
    shared = {"run": run, "root": "../../../"}
    _write(folder / "index.html", "run.html", **shared, has_notebook=notebook.exists())
    for name in [*run.files(), PROVENANCE]:
        shutil.copyfile(run.folder / name, folder / name)
    for name in run.files(".csv"):
        table = run[name.removesuffix(".csv")]
        shown = table.head(MOST_ROWS).astype(object).fillna("")
        _write(folder / f"{name}.html", "table.html", **shared, name=name, rows=shown, total=len(table))
    _write(folder / "provenance.html", "provenance.html", **shared, text=json.dumps(run.record, indent=2))
    if notebook.exists():
        _write(folder / "notebook.html", "notebook.html", **shared, cells=notebook_page.cells(notebook))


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
        try:
            for run in runs:
                _run_pages(run, site)
        except (FileNotFoundError, KeyError, AttributeError) as error:
            raise OctlibError(f"{run.folder} is not a whole run ({error}). Run its notebook again.") from None
        _write(site / "index.html", "scoreboard.html", runs=runs, root="", compared=bool(reference))
        if reference:
            pairs = [(run, counterpart(run, references)) for run in runs]
            rows = [(run, other, compare(run, other) if other else None) for run, other in pairs]
            _write(site / "comparison.html", "comparison.html", rows=rows, root="")
        (site / _MARKER).touch()
    return out / "index.html"
