"""`octlib redraw`: plots from stored tables."""

import tempfile
from functools import partial
from pathlib import Path

from octlib.declaration import paper
from octlib.errors import OctlibError
from octlib.owned import Keeper
from octlib.pool import in_parallel
from octlib.workflow.plots import Stamp, drawn, same_picture, write_figure
from octlib.workflow.results import publish
from octlib.workflow.stored_runs import StoredRun, record_of, stored_runs


def _draw(out: Path, run: StoredRun) -> Path:
    folder = out / run.place
    if folder.resolve() != run.folder.resolve():
        publish(run.folder, folder)
    profile = run.profile if paper(run.notebook).claims else ""
    mark = Stamp(run.data, profile, run.synthetic(), bool(run.record.get("overrides")))
    files = run.files()
    keeper = Keeper(folder, unlisted=files)
    for plot in paper(run.notebook).plots:
        if plot.draw and f"{plot.name}.png" in files and (figure := drawn(plot, run, mark)):
            for name in (f"{plot.name}.png", f"{plot.name}.pdf"):
                with keeper.writing(name) as path:
                    write_figure(figure, path)
    return folder


def _is_a_run(folder: Path) -> bool:
    """Whether a notebook wrote this folder, and it is not a copy that `publish` made."""
    record = record_of(folder)
    if not record or record.get("copy"):
        return False
    return "source" in record or not record.get("complete") or (folder / "models").exists()


def redraw(source: str | Path, out: str | Path | None = None) -> None:
    """Draw every stored run's plots again from its tables, in place or in a copy under `out`."""
    runs = stored_runs(source, studies=True)
    root = Path(out or runs[0].folder.resolve().parents[2])
    for run in runs:
        if (root / run.place).resolve() != run.folder.resolve() and _is_a_run(root / run.place):
            raise OctlibError(
                f"{root / run.place} holds a run, which the copy would replace. Choose another --out."
            )
    for folder in in_parallel(partial(_draw, root), runs):
        print(f"Redrawn: {folder}")


def outdated(source: str | Path) -> list[Path]:
    """The plots that differ from what their tables give now."""
    with tempfile.TemporaryDirectory() as scratch:
        redraw(source, scratch)
        return [
            run.folder / plot.name
            for run in stored_runs(source, studies=True)
            for plot in sorted(Path(scratch, run.place).glob("*.png"))
            if not same_picture(plot, run.folder / plot.name)
        ]
