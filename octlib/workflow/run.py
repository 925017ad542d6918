"""A notebook's link to its parameters, its trainings and its results."""

import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from IPython.core.getipython import get_ipython
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from octlib.data.load import PHANTOM, data_name, is_public, load
from octlib.data.named import SOURCES
from octlib.data.splits import at_most
from octlib.data.types import Dataset
from octlib.declaration import caption, paper
from octlib.errors import OctlibError, unknown
from octlib.files import write_json
from octlib.inference.device import device_name, pick_device
from octlib.owned import Keeper, replacing
from octlib.training.cache import Stopping, TrainedModel
from octlib.training.grid import Executor, Grid, attempt_grid, train_grid
from octlib.training.job import Job
from octlib.viz.style import stamp
from octlib.workflow.freshness import Freshness
from octlib.workflow.parameters import PLACE, Parameters
from octlib.workflow.plots import Stamp, drawn, write_figure
from octlib.workflow.progress import predict_command, status, tell
from octlib.workflow.provenance import provenance
from octlib.workflow.results import listed_files, results_folder, source_of
from octlib.workflow.stored_runs import PROVENANCE, record_of
from octlib.workflow.tables import read_table, write_table

_RUN = "_octlib_run"
_TABLE_DISPLAY = {"max_colwidth": 120, "max_rows": 99, "max_columns": 30, "precision": 4}


def start(notebook: str, namespace: dict[str, Any]) -> "Run":
    """The run of the notebook whose `globals()` these are. Calling it again loses nothing."""
    if _RUN not in namespace:
        namespace[_RUN] = Run(notebook, namespace)
    run: Run = namespace[_RUN]
    run.open()
    return run


class Run:
    """Results gather in a draft, and replace those in `folder` all at once in `finish`.

    Indexing a run by a table's name reads that table as it is stored.
    """

    def __init__(self, notebook: str, namespace: dict[str, Any]) -> None:
        self.notebook = notebook
        self.paper = paper(notebook)
        self.fresh = Freshness(lambda name: self.cfg.now(name))
        self.cfg: Parameters = Parameters(self.paper.settings, namespace, self.fresh.note_read)
        self.place: list[str] = []
        if shell := get_ipython():
            self._follow(shell, namespace)
        torch.set_num_threads(1)  # as in the workers, so that no table depends on the number of cores
        for option, value in _TABLE_DISPLAY.items():
            pd.set_option(f"display.{option}", value)

    def _follow(self, shell: Any, namespace: dict[str, Any]) -> None:
        def after(result: Any) -> None:
            if result.info.store_history:
                self.cfg.after_cell(shell.transform_cell(result.info.raw_cell))
            self.fresh.after_cell(namespace, result.success)

        shell.events.register(
            "pre_run_cell", lambda info: self.fresh.before_cell(shell.transform_cell(info.raw_cell))
        )
        shell.events.register("post_run_cell", after)

    def open(self) -> None:
        """Check the parameters, and begin a draft if they call for another folder."""
        place = self._place()
        if place == self.place:
            return
        if self.paper.claims:
            tell(f"The device is {device_name(pick_device())}.")
        self.profile, self.data, out = place
        self.folder = results_folder(out, self.notebook, self.data, self.profile)
        self.scratch = tempfile.TemporaryDirectory(prefix="octlib-")
        self.draft = Path(self.scratch.name)
        self.files: dict[str, str] = {}
        self.tables: dict[str, pd.DataFrame] = {}
        self.notes: dict[str, str] = {}
        self.synthetic = {PHANTOM}
        self.began = time.time()
        self.place = place
        if not record_of(self.folder):
            with Keeper(self.folder).writing(PROVENANCE) as path:
                write_json(path, {"complete": False, "source": source_of(self.data)})

    def _place(self) -> list[str]:
        settings = self.cfg.settings()
        profile, data, out = (getattr(self.cfg, name) for name in PLACE)
        return [profile, settings.source(data), out]

    def _check(self, files: Iterable[str] = ()) -> None:
        for name, value, now in zip(PLACE, self.place, self._place(), strict=True):
            if now != value:
                raise OctlibError(f"Parameter '{name}' has changed. Run all cells again.")
        self.fresh.check(files)

    def note(self, key: str, text: str) -> None:
        """Tell the reader, and keep it for the results. An empty text takes the note back."""
        self.notes[key] = text
        if text:
            tell(text)

    def load(self, phantom: Callable[[], Dataset]) -> Dataset:
        """The cases of `data` that this notebook can use."""
        self._check()
        every = phantom() if self.data == PHANTOM else load(self.data, self.paper.diagnoses)
        usable = self.paper.accepts(every) if self.paper.accepts else every
        self.note("classes", SOURCES[self.data].note if self.data in SOURCES else "")
        lacking = f"{len(every) - len(usable)} of the {len(every)} cases lack labels, and are left out."
        self.note("labels", lacking if len(usable) < len(every) else "")
        return usable

    def limit(self, data: Dataset, parameter: str) -> Dataset:
        """All of the data. In `quick`, or if you set that parameter, a sample of that size."""
        size = getattr(self.cfg, parameter)
        used = at_most(data, size) if self.profile == "quick" or parameter in self.cfg.overrides() else data
        text = f"This run samples {len(used)} of the {len(data)} cases of {data.name} ({parameter} = {size})."
        self.note(parameter, text if len(used) < len(data) else "")
        return used

    def train(self, jobs: Sequence[Job]) -> Grid:
        """Train the jobs that the cache lacks."""
        return train_grid(jobs, status, self._executor_for(jobs))

    def attempt(self, jobs: Sequence[Job]) -> list[TrainedModel | Exception]:
        """As `train`, but a job that fails gives its error in place of its model."""
        return attempt_grid(jobs, status, self._executor_for(jobs))

    def _executor_for(self, jobs: Sequence[Job]) -> Executor:
        self._check()
        self.synthetic |= {job.data.split.train.name for job in jobs if job.data.split.train.synthetic}
        self.cfg.settings().check_device(self.profile)
        executor: Executor = self.cfg.now("executor")
        return executor

    def _path(self, name: str, public: bool = True) -> Path:
        self._check()
        self.files[name] = "public" if public else "private"
        self.fresh.note_written(name)
        return self.draft / name

    def save(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Store a table, and return it as it will be read."""
        self.fresh.used.discard(f"{name}.csv")
        path = self._path(f"{name}.csv")
        write_table(table, path)
        self.tables[name] = read_table(path)
        return self[name]

    def write(self, name: str, markdown: str) -> None:
        """Store a text, and show it."""
        self._path(f"{name}.md").write_text(markdown, encoding="utf-8")
        display(Markdown(markdown.replace("<", "&lt;")))

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise OctlibError(f"This run has no table '{name}' yet. Run the cells above.")
        self.fresh.used.add(f"{name}.csv")
        return self.tables[name].copy()

    def _stamp(self) -> Stamp:
        changed = bool(self.cfg.settings().differences(self.profile))
        return Stamp(data_name(self.data), self.profile if self.paper.claims else "", self.synthetic, changed)

    def plot(self, name: str) -> None:
        """Draw one of the paper's plots from the stored tables, then store and show it."""
        if not self.paper.plot(name).draw:
            raise unknown("plot", name, [plot.name for plot in self.paper.plots if plot.draw])
        if figure := drawn(self.paper.plot(name), self, self._stamp()):
            self._show(figure, self._path(f"{name}.png"))
            write_figure(figure, self._path(f"{name}.pdf"))
        else:
            print("This run has nothing to plot here.")

    def picture(self, name: str, figure: Figure, data: Dataset) -> None:
        """Store and show a picture of scans. It may be published only if they are synthetic."""
        self.synthetic |= {data.name} if data.synthetic else set()
        stamp(figure, self._stamp().text([data.name]))
        self._show(figure, self._path(f"sample-{name}.png", public=data.synthetic))

    def diagram(self, figure: Figure) -> None:
        """Show a figure that is no result."""
        self._show(figure, self.draft / "diagram.png")

    def _show(self, figure: Figure, path: Path) -> None:
        write_figure(figure, path)
        display(Image(path.read_bytes(), width=round(90 * figure.get_figwidth())))
        if text := caption(self.notebook, path.stem):
            display(Markdown(text))

    def claims(self) -> pd.DataFrame:
        """The paper's claims and their rules."""
        return pd.DataFrame([claim.stated(data_name(self.data)) for claim in self.paper.claims])

    def verdicts(self) -> pd.DataFrame:
        """Judge every claim on the stored tables, and store that as `claims.csv`."""
        rows = pd.DataFrame(
            [claim.judge(self, data_name(self.data), self.synthetic) for claim in self.paper.claims]
        )
        rows.insert(2, "profile", self.profile)
        return self.save("claims", rows)

    def finish(
        self,
        grid: Grid,
        data: Iterable[Dataset],
        keep: TrainedModel,
        stopping: Stopping = "early stopping",
        name: str | None = None,
    ) -> None:
        """Replace the folder's results with this run's, and a record of how they were made.

        Args:
            keep, stopping: the model to save, and which of its weights.
            name: of that model's folder, if not the model's own.
        """
        self["claims"]  # only a run that got as far as its verdicts may replace another
        model = Path("models", re.sub(r"[^\w+.-]+", "-", name or keep.job.model).strip("-"))
        with self._storing(provenance(data, grid, self.began)) as draft:
            keep.save(draft / model, stopping, profile=self.profile)
        print(f"To apply {keep.job.model} to your own scans:\n{predict_command(self.folder / model)}")

    def finish_untrained(self, data: Iterable[Dataset]) -> None:
        """As `finish`, for a notebook that trains nothing."""
        with self._storing(provenance(data, Grid([]), self.began)):
            print(f"Tables and figures are in {self.folder}.")

    @contextmanager
    def _storing(self, made: dict[str, Any]) -> Iterator[Path]:
        self._check(self.files)
        settings = self.cfg.settings()
        record = {
            "format": 1,
            "parameters": settings.model_dump(mode="json"),
            **made,
            "source": source_of(self.data),
            "notes": [text for text in self.notes.values() if text],
            "overrides": settings.differences(self.profile),
            "files": self.files,
            "complete": True,
        }
        # A user's earlier results that name no source may be another study's, so they are kept.
        with replacing(self.folder, listed_files(self.folder) if is_public(self.data) else ()) as draft:
            for name in self.files:
                shutil.copyfile(self.draft / name, draft / name)
            yield draft
            write_json(draft / PROVENANCE, record)
