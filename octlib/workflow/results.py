"""A run's folder: `<out>/<notebook>/<data>/<profile>/`."""

import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from octlib.data.load import data_name
from octlib.data.types import Dataset
from octlib.errors import OctlibError
from octlib.files import atomic, read_json, write_json
from octlib.viz.style import stamp
from octlib.workflow.progress import predict_command
from octlib.workflow.stored_runs import PROVENANCE
from octlib.workflow.tables import read_table, write_table


class Results:
    """Writes and reads a run's tables and figures. Figures see tables only as they are stored."""

    def __init__(self, out: str | Path, notebook: str, data: str, profile: str) -> None:
        self.data = data_name(str(data))
        self.profile = profile
        self.folder = Path(out) / notebook / self.data / profile
        path = self.folder / PROVENANCE
        self.record: dict[str, Any] = read_json(path) if path.exists() else {}

    def begin(self, overrides: dict[str, Any]) -> None:
        """Start a run. An earlier run's files stay until this one replaces them or finishes."""
        earlier = {*self.record.get("files", {}), *self.record.get("earlier", [])}
        self.record = {"complete": False, "overrides": overrides, "files": {}, "earlier": sorted(earlier)}
        write_json(self.folder / PROVENANCE, self.record)

    def finish(self, provenance: dict[str, Any]) -> None:
        """Record how the results were made, and remove an earlier run's files that this one did not make."""
        for name in set(self.record.pop("earlier", [])) - self.record["files"].keys():
            (self.folder / Path(name).name).unlink(missing_ok=True)
        self.record = {"format": 1, **provenance, **self.record, "complete": True}
        write_json(self.folder / PROVENANCE, self.record)

    def _path(self, name: str, publish: bool = True) -> Path:
        self.record["files"][name] = "public" if publish else "private"
        return self.folder / name

    def save(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Store a table, and return it as it will be read."""
        write_table(table, self._path(f"{name}.csv"))
        return self[name]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return read_table(self.folder / f"{name}.csv")

    def figure(self, name: str, figure: Figure, data: Iterable[str] | None = None) -> None:
        """Stamp, store and show a plot. `data` names its data sets, if they are not the run's."""
        self._show(figure, self._path(f"{name}.png"), [self.data] if data is None else data)
        figure.set_layout_engine(None)  # the PDF reuses the PNG's layout
        with atomic(self._path(f"{name}.pdf")) as draft:
            figure.savefig(draft, metadata={"CreationDate": None})

    def sample(self, name: str, figure: Figure, data: Dataset) -> None:
        """Stamp, store and show a picture of scans. It may be published only if they are synthetic."""
        self._show(figure, self._path(f"sample-{name}.png", publish=data.synthetic), [data.name])

    def keep(self, model: str, save: Callable[[Path], None]) -> None:
        """Have `save` write a model's folder, and print the command that applies it."""
        folder = self.folder / "models" / re.sub(r"[^\w+.-]+", "-", model).strip("-")
        save(folder)
        print(f"To apply {model} to your own scans:")
        print(predict_command(folder))

    def _show(self, figure: Figure, path: Path, data: Iterable[str]) -> None:
        names = [f"{name} (synthetic)" if name.endswith("phantom") else name for name in dict.fromkeys(data)]
        changed = ", with changed parameters" if self.record.get("overrides") else ""
        stamp(figure, f"data: {', '.join(names)} | profile: {self.profile}{changed}")
        with atomic(path) as draft:
            figure.savefig(draft, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        display(Image(path.read_bytes(), width=round(90 * figure.get_figwidth())))


def publish(folder: Path, destination: Path) -> None:
    """Replace `destination` with a finished run's tables, plots, phantom pictures and provenance."""
    record = read_json(folder / PROVENANCE)
    if not record["complete"]:
        raise OctlibError(f"The run in {folder} did not finish. Run it again.")
    record["files"] = {Path(name).name: kind for name, kind in record["files"].items() if kind == "public"}
    with atomic(destination) as draft:
        write_json(draft / PROVENANCE, record)
        for name in record["files"]:
            shutil.copyfile(folder / name, draft / name)
